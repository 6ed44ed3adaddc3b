"""What is made from a private file is as private."""

import os
import stat
from pathlib import Path

OWNER, _GROUP, _OTHERS = stat.S_IRWXU, stat.S_IRWXG, stat.S_IRWXO
ANYONE = OWNER | _GROUP | _OTHERS


def allowed(source: Path, output: Path) -> int:
    """The permission bits that `output` may have, if nobody is to read it who cannot read `source`."""
    group = _group_of(output)
    # A closed folder hides the source, but needs no copying where the output's own folders are as closed.
    return _granted(source, stat.S_IROTH, group) & (_reach(source, group) | ANYONE & ~_reach(output, group))


def restrict(made: Path, replaced: Path, bits: int) -> None:
    """Gives a new file the group and mode of the one that it is to replace, within `bits`."""
    before = (replaced if replaced.exists() else made).stat()
    try:
        os.chown(made, -1, before.st_gid)
    except PermissionError:
        bits &= ~_GROUP  # the bits were meant for another group
    made.chmod(stat.S_IMODE(before.st_mode) & bits)


def _granted(path: Path, to_others: int, group: int) -> int:
    status = path.stat()
    if status.st_mode & to_others:
        return ANYONE
    return OWNER | _GROUP if status.st_gid == group and status.st_mode & to_others << 3 else OWNER


def _reach(path: Path, group: int) -> int:
    bits = ANYONE
    for folder in filter(Path.exists, path.resolve().parents):
        bits &= _granted(folder, stat.S_IXOTH, group)
    return bits


def _group_of(output: Path) -> int:
    """Its group, or the one that it will get."""
    nearest = next(path for path in (output, *output.absolute().parents) if path.exists())
    status = nearest.stat()
    return status.st_gid if nearest.is_file() or status.st_mode & stat.S_ISGID else os.getegid()
