"""Changes a store by writing a copy and renaming it, so that readers and crashes only meet whole stores."""

import errno
import fcntl
import os
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import duckdb
from filelock import FileLock, Timeout

from waitlens.files import privacy
from waitlens.model.errors import WaitlensError
from waitlens.store import schema
from waitlens.store.comments import write_views
from waitlens.store.open import (
    CONFIG,
    check_is_duckdb,
    closing_at_once,
    held_for_writing,
    quoted,
    why_unopened,
)

_FOR_WRITING = {
    **CONFIG,
    "memory_limit": "700MB",  # beyond this DuckDB works on disk
    "threads": 1,  # more add a tenth to the work, and most of a load cannot use them
    "write_buffer_row_group_count": 1,  # wide rows take far more room before they are compressed
    "disabled_compression_methods": "fsst,alprd",  # trying them costs a sixth of the writing, and saves little
    "checkpoint_threshold": "1TB",  # once, at the end
}
_OLD_CLIENTS = "storage_version 'v1.0.0'"  # the file keeps it
_WRITABLE = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


@dataclass
class Draft:
    db: duckdb.DuckDBPyConnection
    scratch: Path  # a private folder, removed with the draft
    was_migrated: bool  # all that is derived is still to be rebuilt
    readers: int = privacy.ANYONE  # the permission bits that it may keep
    compacts: bool = True  # the gaps that deleted rows leave are closed, by writing their neighbours again
    scrubs: bool = False  # nothing that was deleted may linger in the file's free blocks


@contextmanager
def draft(path: Path, waiting: Callable[[], None] = lambda: None) -> Iterator[Draft]:
    """A writable copy of the store, or a new one, that replaces it if the block ends without an error."""
    target = Path(os.path.realpath(path))
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with _turn(target, waiting), _scratch(target) as scratch, _unchanging(path) as current:
            copy = scratch / "store.duckdb"
            if current:
                _copy(current, target, copy)
            with closing_at_once(_connect(copy, path)) as db:
                yield (made := Draft(db, scratch, _prepare(db, path, is_new=not current)))
                db.execute(
                    "checkpoint store" if made.compacts else "set max_vacuum_tasks = 0; checkpoint store"
                )
                if made.scrubs:
                    copy = scratch / "scrubbed.duckdb"
                    db.execute(f"attach {quoted(str(copy))} as scrubbed ({_OLD_CLIENTS})")
                    db.execute("copy from database store to scrubbed; use scrubbed")
                    write_views(db)
                    db.execute("checkpoint scrubbed")
            _replace(target, copy, made.readers)
    except OSError as error:
        if error.errno == errno.ENOMEM:
            raise MemoryError from None
        raise _not_written(path, error.strerror or str(error)) from None
    except duckdb.OutOfMemoryException:
        raise MemoryError from None
    except (duckdb.IOException, duckdb.FatalException, duckdb.TransactionException) as error:
        if "Failed to allocate" in str(error):
            raise MemoryError from None
        raise _not_written(path, str(error).splitlines()[0].rsplit(": ", 1)[-1]) from None


def _connect(copy: Path, path: Path) -> duckdb.DuckDBPyConnection:
    is_new = not copy.exists()
    db = duckdb.connect(config={**_FOR_WRITING, "temp_directory": str(copy.with_name("spilled"))})
    options = "recovery_mode 'no_wal_writes'"  # a crash throws the draft away, so it needs no log
    options += f", {_OLD_CLIENTS}" if is_new else ""
    try:
        return db.execute(f"attach {quoted(str(copy))} as store ({options}); use store")
    except duckdb.Error as error:
        db.close()
        if is_new:
            raise
        raise why_unopened(path, error) from None


def _prepare(db: duckdb.DuckDBPyConnection, path: Path, is_new: bool) -> bool:
    db.begin()
    if is_new:
        schema.create(db)
    was_migrated = schema.migrate(db, path)
    write_views(db)
    db.commit()
    return was_migrated


def _not_written(path: Path, why: str) -> WaitlensError:
    return WaitlensError(
        f"Cannot write {path}: {why}. The store is as it was. A load needs a writable folder with room for "
        "a second copy of the store; make room, or name another place with --db."
    )


@contextmanager
def _turn(target: Path, waiting: Callable[[], None]) -> Iterator[None]:
    """One load at a time. The system frees the lock of a load that was killed."""
    lock = FileLock(target.with_name(f".{target.name}.lock"), mode=0o666)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        waiting()
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _scratch(target: Path) -> Iterator[Path]:
    folder = target.with_name(f".{target.name}.loading")
    shutil.rmtree(folder, ignore_errors=True)  # what a killed load left
    folder.mkdir(mode=0o700)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _unchanging(path: Path) -> Iterator[BinaryIO | None]:
    """The store under the lock that DuckDB's readers take, so that nobody writes what the copy would lose."""
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        yield None
        return
    check_is_duckdb(path)
    with path.open("rb") as file:
        try:
            fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            if error.errno in (errno.EAGAIN, errno.EACCES):
                raise held_for_writing(path) from None
            raise
        yield file


def _log_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.wal")


def _copy(current: BinaryIO, target: Path, copy: Path) -> None:
    # Through the open file: closing a second descriptor of it would drop the lock.
    with copy.open("wb") as file:
        shutil.copyfileobj(current, file, 2**20)
    if _log_of(target).exists():  # an analyst's client died with changes not yet in the file
        shutil.copyfile(_log_of(target), _log_of(copy))


def _replace(target: Path, copy: Path, readers: int) -> None:
    # Read-only, so that a client's default of opening for writing cannot lock everybody else out.
    privacy.restrict(copy, target, readers & ~_WRITABLE)
    _sync(copy)
    copy.replace(target)
    _log_of(target).unlink(missing_ok=True)
    with suppress(OSError):  # not every file system can sync a folder
        _sync(target.parent)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
