"""A byte stream that refuses, in a sentence, what is damaged or too large to read."""

import gzip
import io
import zlib
from pathlib import Path
from typing import Any

from waitlens.model.errors import WaitlensError

MIB = 2**20
MAX_LINE_BYTES = 32 * MIB  # in a format that is read line by line
MAX_DOCUMENT_BYTES = 1024 * MIB  # of a file that must be read whole, such as one JSON document
MAX_UNPACKED_BYTES = 32 * 1024 * MIB
MAX_PACKING_RATIO = 400  # logs pack 10 to 100 times, and gzip reaches 1,000 only on filler
_RATIO_APPLIES_FROM = 32 * MIB


class BoundedBytes(io.RawIOBase):
    """A file's bytes, unpacked if it is gzipped."""

    def __init__(self, path: Path, label: str, longest_line: int) -> None:
        self._label, self._longest_line = label, longest_line
        self._given = self._line_length = 0
        try:
            self._file = path.open("rb")
        except OSError as error:
            raise WaitlensError(f"{label} cannot be opened: {error.strerror}.") from error
        self.packed = self._file.peek(2)[:2] == b"\x1f\x8b"
        self._stream = gzip.GzipFile(fileobj=self._file) if self.packed else self._file

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        chunk = self._next_chunk(min(len(buffer), MIB))
        self._given += len(chunk)
        self._check_line(chunk)
        if self.packed:
            self._check_unpacked_size()
        buffer[: len(chunk)] = chunk
        return len(chunk)

    def close(self) -> None:
        if file := getattr(self, "_file", None):
            file.close()
        super().close()

    def _next_chunk(self, size: int) -> bytes:
        try:
            return self._stream.read(size)
        except EOFError as error:
            raise self._damaged("is cut short") from error
        except (gzip.BadGzipFile, zlib.error) as error:
            raise self._damaged("is corrupt") from error
        except OSError as error:
            raise WaitlensError(f"{self._label} cannot be read: {error.strerror}.") from error

    def _damaged(self, how: str) -> WaitlensError:
        return WaitlensError(
            f"{self._label} {how} as a gzip file. Copy it again, or save what `gzip -dc` can still "
            "unpack and load that."
        )

    def _check_line(self, chunk: bytes) -> None:
        last_end = max(chunk.rfind(b"\n"), chunk.rfind(b"\r"))
        self._line_length = len(chunk) - last_end - 1 + (self._line_length if last_end < 0 else 0)
        if self._line_length > self._longest_line:
            raise WaitlensError(
                f"{self._label} has a line of more than {self._longest_line // MIB:,} MiB, which is the "
                "limit. Remove that line, or export a shorter period."
            )

    def _check_unpacked_size(self) -> None:
        if self._given > MAX_UNPACKED_BYTES:
            excess = f"{MAX_UNPACKED_BYTES // MIB // 1024} GiB"
        elif self._given > max(_RATIO_APPLIES_FROM, MAX_PACKING_RATIO * self._file.tell()):
            excess = f"{MAX_PACKING_RATIO} times its size"
        else:
            return
        raise WaitlensError(
            f"{self._label} unpacks to more than {excess}, which is the limit. "
            "If it really is a log, unpack it and load the result."
        )
