"""Finds the files that the user means, and the reader of each."""

import errno
import os
import shutil
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

from waitlens.files import archives, privacy
from waitlens.files.text import TextFile
from waitlens.ingest import joined
from waitlens.ingest.families import recognise
from waitlens.ingest.manifest import Stamp, stamp_of
from waitlens.ingest.reader import Family, Reader
from waitlens.ingest.source import Options, Source
from waitlens.model import ceilings
from waitlens.model.errors import WaitlensError
from waitlens.model.wording import listing

_WAY_OUT = (
    "`waitlens collect` makes exports that can be read, and `sacct` output without a header needs --columns. "
    "For a job table with other column names, give --map FILE."
)


@dataclass(frozen=True)
class Place:
    """Where a file lies for the user. One inside an archive lies below it, as in a folder."""

    label: str
    origin: Path | None  # None for a pipe
    readers: int  # the permission bits that it allows the store
    named: bool = True  # outright, rather than found in a folder
    archives: int = 0  # around it


@dataclass
class Input:
    source: Source
    place: Place
    family: Family
    reader: Reader
    digest: str
    lines: int
    lines_before: int  # in a file of joined exports
    stamp: Stamp | None  # what `collect` noted about it

    @property
    def folder(self) -> Path:
        return Path(self.source.label).absolute().parent

    @property
    def size(self) -> int:
        return self.source.path.stat().st_size


@dataclass
class Found:
    inputs: list[Input] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)  # files inside folders, of no known format
    faults: list[WaitlensError] = field(default_factory=list)  # of those that could not be opened


def find_inputs(paths: Sequence[Path], options: Options, scratch: Path, store: Path) -> Found:
    """Each path must give something. Equal files in one folder count once."""
    found = Found()
    for path in paths:
        here = _Search(options, scratch, store).of(path)
        if not here.inputs:
            raise here.faults[0] if here.faults else _nothing_in(path, here.unknown)
        found = Found(found.inputs + here.inputs, found.unknown + here.unknown, found.faults + here.faults)
    once = {(each.digest, each.folder): each for each in found.inputs}
    return replace(found, inputs=list(once.values()))


class _Search:
    def __init__(self, options: Options, scratch: Path, store: Path) -> None:
        self._options, self._scratch, self._store = options, scratch, store
        self._found = Found()

    def of(self, path: Path) -> Found:
        if str(path) == "-":
            self._pipe(sys.stdin.buffer, "standard input")
        elif path.is_dir():
            self._folder(path, None)
        elif path.is_file():
            self._file(path, self._place(path))
        else:
            try:
                pipe = path.open("rb")
            except OSError as error:
                raise WaitlensError(
                    f"Cannot read {_label(path)}: {error.strerror}. Check the path."
                ) from None
            with pipe:
                self._pipe(pipe, _label(path))
        return self._found

    def _place(self, path: Path) -> Place:
        return Place(_label(path), path.resolve(), privacy.allowed(path, self._store))

    def _pipe(self, stream: BinaryIO, label: str) -> None:
        """Readers pass over a file more than once, which a pipe does not allow. Nobody else could read it."""
        path = self._scratch / str(uuid4())
        with path.open("wb") as file:
            shutil.copyfileobj(stream, file)
        self._file(path, Place(label, None, privacy.OWNER))

    def _folder(self, folder: Path, archive: Place | None) -> None:
        for path in self._files_in(folder):
            inner = path.relative_to(folder)
            place = (
                replace(
                    archive,
                    label=f"{archive.label}/{_label(inner)}",
                    origin=archive.origin and archive.origin / inner,
                )
                if archive
                else self._place(path)
            )
            self._file(path, replace(place, named=False))

    def _file(self, path: Path, place: Place) -> None:
        source = Source(path, place.label, self._options)
        try:
            with reading(source):
                if archives.is_archive(source):
                    ceilings.ARCHIVES.check(place.archives + 1, place.label)
                    archives.unpack(source, folder := self._scratch / str(uuid4()))
                    self._folder(folder, replace(place, archives=place.archives + 1))
                elif source.head_bytes and (claimed := recognise(source)):
                    self._found.inputs += self._exports_in(source, place, claimed)
                else:
                    self._found.unknown.append(source.label)
        except WaitlensError as fault:
            self._found.faults.append(fault)

    def _exports_in(self, source: Source, place: Place, claimed: tuple[Family, Reader]) -> list[Input]:
        header = claimed[1].header and claimed[1].header(source)
        found = []
        for before, part in joined.parts(source, header, self._scratch) if header else [(0, source)]:
            if not (known := claimed if part is source else recognise(part)):
                raise WaitlensError(
                    f"{source.label}, line {before + 1}: another export begins here, whose columns cannot be used. "
                    "Remove it, or export it again like the first."
                )
            digest, lines = digest_of(part, part.name if known[1].uses_name else "")
            found.append(
                Input(part.under(self._options), place, *known, digest, lines, before, stamp_of(source.path))
            )
        return found

    def _files_in(self, folder: Path) -> Iterator[Path]:
        """Every file below the folder, except hidden ones, stores and the --map file."""

        def refuse(error: OSError) -> None:
            self._found.faults.append(WaitlensError(f"Cannot read {error.filename}: {error.strerror}."))

        visited = set()
        mapping = self._options.map_file and self._options.map_file.resolve()
        for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
            if (real := Path(parent).resolve()) in visited:
                folders.clear()
                continue
            visited.add(real)
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            for path in (Path(parent, name) for name in sorted(files) if not name.startswith(".")):
                try:
                    if (
                        stat.S_ISREG(path.stat().st_mode)
                        and path.suffix != ".duckdb"
                        and path.resolve() != mapping
                    ):
                        yield path
                except OSError as error:  # a link to nothing
                    refuse(error)


@contextmanager
def reading(source: Source) -> Iterator[None]:
    """Whatever goes wrong inside becomes an error that names the file."""
    try:
        with ceilings.totalling(source.label):
            yield
    except (WaitlensError, MemoryError):
        raise
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.ENOMEM):
            raise  # no fault of this file: there is no room for its records
        raise WaitlensError(f"Cannot read {source.label}: {error.strerror or error}.") from error
    except Exception as error:
        raise WaitlensError(
            f"{source.label} is not laid out as its beginning suggests ({type(error).__name__}), and was not "
            "loaded. Export it again, or leave it out; if it is a sound export, please report this."
        ) from error


def digest_of(file: TextFile, prefix: str) -> tuple[str, int]:
    """Of the unpacked content, with the number of its lines."""
    digest, lines = sha256(prefix.encode()), 1
    with file.open_bytes() as stream:
        while chunk := stream.read(ceilings.MIB):
            digest.update(chunk)
            lines += chunk.count(b"\n")
    return digest.hexdigest(), lines


def _nothing_in(path: Path, files: list[str]) -> WaitlensError:
    if not files or (path.is_file() and not path.stat().st_size):
        return WaitlensError(f"{path} is empty. If a command wrote it, check that the command succeeded.")
    is_itself = str(path) == "-" or files == [_label(path)]
    what = files[0] if is_itself else f"{path} ({listing([Path(file).name for file in files])})"
    return WaitlensError(f"Nothing in {what} is in a format that waitlens knows. {_WAY_OUT}")


def _label(path: Path) -> str:
    """A file's name need not be valid text."""
    return os.fsencode(path).decode(errors="backslashreplace")
