"""A file's bytes, decompressed. What is damaged or too large is refused in a sentence."""

import bz2
import gzip
import io
import lzma
import re
import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

from waitlens.model import ceilings
from waitlens.model.errors import WaitlensError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_COMPRESSIONS: dict[bytes, tuple[str, Callable[[BinaryIO], Any]]] = {
    rb"\x1f\x8b": ("gzip", gzip.open),
    rb"\xfd7zXZ\0": ("xz", lzma.open),
    rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)": ("bzip2", bz2.open),
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": ("zstd", zstd.open),
}
DAMAGE = (EOFError, gzip.BadGzipFile, zlib.error, lzma.LZMAError, zstd.ZstdError)


def unpacked_name(name: str) -> str:
    return re.sub(r"\.(?:gz|xz|bz2|zst)$", "", name)


def check_unpacked(size: int, packed_size: int, label: str) -> None:
    ceilings.UNPACKED.check(size, label)
    if size > ceilings.PACKING_FROM:
        ceilings.PACKING.check(size / max(packed_size, 1), label)


class Unpacked(io.RawIOBase):
    def __init__(self, path: Path, label: str, in_lines: bool = False) -> None:
        self._label, self._in_lines = label, in_lines
        self._given = self._line_length = 0
        try:
            self._file = path.open("rb")
        except OSError as error:
            raise WaitlensError(f"{label} cannot be opened: {error.strerror}.") from error
        start = self._file.peek(10)
        known = [entry for magic, entry in _COMPRESSIONS.items() if re.match(magic, start)]
        self.compression = known[0][0] if known else None
        self._stream = known[0][1](self._file) if known else self._file

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        chunk = self._next_chunk(min(len(buffer), ceilings.MIB))
        self._given += len(chunk)
        if self._in_lines:
            self._check_line(chunk)
        if self.compression:
            check_unpacked(self._given, self._file.tell(), self._label)
        buffer[: len(chunk)] = chunk
        return len(chunk)

    def close(self) -> None:
        if file := getattr(self, "_file", None):
            file.close()
        super().close()

    def _next_chunk(self, size: int) -> bytes:
        try:
            return self._stream.read(size)
        except (*DAMAGE, OSError) as error:
            if isinstance(error, OSError) and error.errno:
                raise WaitlensError(f"{self._label} cannot be read: {error.strerror}.") from error
            raise WaitlensError(
                f"{self._label} is {'cut short' if isinstance(error, EOFError) else 'corrupt'} as "
                f"{self.compression}. Copy it again, or save what `{self.compression} -dc` can still unpack and "
                "load that."
            ) from error

    def _check_line(self, chunk: bytes) -> None:
        last_end = max(chunk.rfind(b"\n"), chunk.rfind(b"\r"))
        self._line_length = len(chunk) - last_end - 1 + (self._line_length if last_end < 0 else 0)
        ceilings.LINE.check(self._line_length, self._label)
