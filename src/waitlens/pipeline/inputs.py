"""Finds the files that the user means, and the reader of each."""

import errno
import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

from waitlens.ingest.families import recognise
from waitlens.ingest.manifest import Stamp, stamp_of
from waitlens.ingest.reader import Family, Reader
from waitlens.ingest.source import Options, Source
from waitlens.model.errors import WaitlensError
from waitlens.model.wording import listing

_WAY_OUT = (
    "`waitlens collect` makes exports that can be read, and `sacct` output without a header needs --columns. "
    "For a job table with other column names, give --map FILE."
)


@dataclass
class Input:
    source: Source
    family: Family
    reader: Reader
    digest: str
    size: int
    lines: int
    named: bool  # outright, rather than found in a folder
    stamp: Stamp | None  # what `collect` noted about it


@dataclass
class Found:
    inputs: list[Input] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)  # files inside folders, of no known format
    faults: list[WaitlensError] = field(default_factory=list)  # of those that could not be opened


def find_inputs(paths: Sequence[Path], options: Options, scratch: Path) -> Found:
    """Each path must give something. Equal files in one folder count once."""
    found = Found()
    for path in paths:
        named = str(path) == "-" or not path.is_dir()
        here = _sort([_named(path, options, scratch)] if named else _inside(path, options), named)
        if not here.inputs:
            raise here.faults[0] if here.faults else _nothing_in(path, named, here.unknown)
        found = Found(found.inputs + here.inputs, found.unknown + here.unknown, found.faults + here.faults)
    once = {(each.digest, each.source.path.absolute().parent): each for each in found.inputs}
    return replace(found, inputs=list(once.values()))


def _sort(sources: Iterable[Source], named: bool) -> Found:
    found = Found()
    for source in sources:
        try:
            if known := _identify(source, named):
                found.inputs.append(known)
            else:
                found.unknown.append(source.label)
        except WaitlensError as fault:
            found.faults.append(fault)
    return found


@contextmanager
def reading(source: Source) -> Iterator[None]:
    """Whatever goes wrong inside becomes an error that names the file."""
    try:
        yield
    except (WaitlensError, MemoryError):
        raise
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise  # no fault of this file: there is no room for its records
        raise WaitlensError(f"Cannot read {source.label}: {error.strerror or error}.") from error
    except Exception as error:
        raise WaitlensError(
            f"{source.label} is not laid out as its beginning suggests ({type(error).__name__}). Nothing was "
            "loaded. Export it again, or leave it out; if it is a sound export, please report this."
        ) from error


def _identify(source: Source, named: bool) -> Input | None:
    with reading(source):
        if not source.head_bytes or not (claimed := recognise(source)):
            return None
        family, reader = claimed
        digest, lines = _digest(source, source.name if reader.uses_name else "")
        # A new Source, so that a folder of many files does not keep every head in memory.
        fresh = Source(source.path, source.label, source.options)
        size = source.path.stat().st_size
        return Input(fresh, family, reader, digest, size, lines, named, stamp_of(source.path))


def _digest(source: Source, prefix: str) -> tuple[str, int]:
    """Of the unpacked content, with the number of its lines."""
    digest, lines = sha256(prefix.encode()), 1
    with source.open_bytes() as file:
        while chunk := file.read(2**20):
            digest.update(chunk)
            lines += chunk.count(b"\n")
    return digest.hexdigest(), lines


def _nothing_in(path: Path, named: bool, files: list[str]) -> WaitlensError:
    if not files or (named and path.is_file() and not path.stat().st_size):
        return WaitlensError(f"{path} is empty. If a command wrote it, check that the command succeeded.")
    what = files[0] if named else f"{path} ({listing([Path(file).name for file in files])})"
    return WaitlensError(f"Nothing in {what} is in a format that waitlens knows. {_WAY_OUT}")


def _label(path: Path) -> str:
    """A file's name need not be valid text."""
    return os.fsencode(path).decode(errors="backslashreplace")


def _named(path: Path, options: Options, scratch: Path) -> Source:
    if str(path) == "-":
        return Source(_spooled(sys.stdin.buffer, scratch), "standard input", options)
    if path.is_file():
        return Source(path, _label(path), options)
    try:
        pipe = path.open("rb")
    except OSError as error:
        raise WaitlensError(f"Cannot read {_label(path)}: {error.strerror}. Check the path.") from None
    with pipe:
        return Source(_spooled(pipe, scratch), _label(path), options)


def _spooled(stream: BinaryIO, scratch: Path) -> Path:
    """Readers pass over a file more than once, which a pipe does not allow."""
    path = scratch / str(uuid4())
    with path.open("wb") as file:
        shutil.copyfileobj(stream, file)
    return path


def _inside(folder: Path, options: Options) -> Iterator[Source]:
    """Every file below the folder, except hidden ones, stores and the --map file."""

    def refuse(error: OSError) -> None:
        raise WaitlensError(f"Cannot read {error.filename}: {error.strerror}.")

    visited = set()
    mapping = options.map_file and options.map_file.resolve()
    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := Path(parent).resolve()) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for path in (Path(parent, name) for name in sorted(files) if not name.startswith(".")):
            if path.is_file() and path.suffix != ".duckdb" and path.resolve() != mapping:
                yield Source(path, _label(path), options)
