"""Unpacks tar and zip archives. Only plain files are written, and only inside the given folder."""

import os
import tarfile
import zipfile
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import IO

from waitlens.files.text import TextFile
from waitlens.files.unpacking import DAMAGE, check_unpacked
from waitlens.model import ceilings
from waitlens.model.errors import WaitlensError

ZIP = b"PK\x03\x04"  # how one begins
_Member = tuple[str, float, IO[bytes]]  # its name, when it was last changed, and its content
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, NotImplementedError, RuntimeError, ValueError, *DAMAGE)


def is_archive(file: TextFile) -> bool:
    """A workbook is a zip file too, and is read as a table."""
    head = file.head_bytes
    return head[257:262] == b"ustar" or (head.startswith(ZIP) and not is_workbook(file))


def is_workbook(file: TextFile) -> bool:
    if not file.head_bytes.startswith(ZIP):
        return False
    try:
        with zipfile.ZipFile(file.path) as archive:
            return "xl/workbook.xml" in archive.namelist()
    except zipfile.BadZipFile:  # cut short, or compressed once more
        return b"xl/" in file.head_bytes or b"[Content_Types].xml" in file.head_bytes


def unpack(file: TextFile, folder: Path) -> None:
    size, packed_size = 0, file.path.stat().st_size
    folder.mkdir()
    members = _of_zip(file) if file.head_bytes.startswith(ZIP) else _of_tar(file)
    try:
        for number, (name, changed_at, content) in enumerate(members, 1):
            ceilings.MEMBERS.check(number, file.label)
            path = _free_path(folder, name)
            with path.open("wb") as copy:
                while chunk := content.read(ceilings.MIB):
                    check_unpacked(size := size + copy.write(chunk), packed_size, file.label)
            os.utime(path, (changed_at, changed_at))
    except _DAMAGE as error:
        raise WaitlensError(
            f"{file.label} cannot be unpacked: it is cut short, corrupt or encrypted. Copy it again, or unpack "
            "what you can and load that."
        ) from error


def _free_path(folder: Path, name: str) -> Path:
    """An archive that was appended to may hold one name twice."""
    parts = [part for part in PurePosixPath(name.replace("\\", "/")).parts if part.strip("./")]
    path = wanted = folder.joinpath(*parts or ["unnamed"])
    path.parent.mkdir(parents=True, exist_ok=True)
    copies = 0
    while path.exists():
        path = wanted.with_name(f"{wanted.name}.{(copies := copies + 1)}")
    return path


def _of_tar(file: TextFile) -> Iterator[_Member]:
    with file.open_bytes() as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
        for member in archive:
            if member.isfile() and (content := archive.extractfile(member)):
                yield member.name, min(max(member.mtime, 0), 2**32), content


def _of_zip(file: TextFile) -> Iterator[_Member]:
    with zipfile.ZipFile(file.path) as archive:
        for member in archive.infolist():
            if not member.is_dir():
                year, month, day, *clock = member.date_time
                changed_at = datetime(year, month or 1, day or 1, clock[0], clock[1]).timestamp()
                with archive.open(member) as content:
                    yield member.filename, changed_at, content
