"""An input file as readers see it: unpacked, decoded and bounded."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, TextIO

from waitlens.ingest.bounded import MAX_DOCUMENT_BYTES, MAX_LINE_BYTES, MIB, BoundedBytes
from waitlens.ingest.encoding import evident_encoding, likely_encoding
from waitlens.model.errors import WaitlensError

HEAD_BYTES = 256 * 1024


@dataclass(frozen=True)
class Options:
    """What the user said about the files."""

    zone: tzinfo = UTC  # of times that carry none
    as_of: int | None = None
    columns: tuple[str, ...] | None = None
    map_file: Path | None = None
    date_order: str | None = None  # dmy or mdy
    step_patterns: tuple[str, ...] = ()


@dataclass
class Source:
    path: Path  # where the bytes are; standard input is spooled to a file
    label: str  # what messages call it
    options: Options = field(default_factory=Options)

    @property
    def name(self) -> str:
        """The file's own name, without `.gz`."""
        return Path(self.label).name.removesuffix(".gz")

    def open_bytes(self, longest_line: int = MAX_DOCUMENT_BYTES) -> BinaryIO:
        return io.BufferedReader(BoundedBytes(self.path, self.label, longest_line), HEAD_BYTES)

    def check_fits_in_memory(self) -> None:
        """Refuse a file that is too large to be read whole, before any of it is held."""
        with BoundedBytes(self.path, self.label, MAX_DOCUMENT_BYTES) as file:
            size = 0 if file.packed else self.path.stat().st_size
            while file.packed and size <= MAX_DOCUMENT_BYTES and (chunk := file.read(MIB)):
                size += len(chunk)
        if size > MAX_DOCUMENT_BYTES:
            raise WaitlensError(
                f"{self.label} is one document of more than {MAX_DOCUMENT_BYTES // MIB:,} MiB, which is the "
                "limit. Export it as several shorter periods."
            )

    @cached_property
    def head_bytes(self) -> bytes:
        with self.open_bytes() as file:
            return file.read(HEAD_BYTES)

    @cached_property
    def encoding(self) -> str:
        return evident_encoding(self.head_bytes) or likely_encoding(self._first_beyond_ascii())

    @cached_property
    def head(self) -> str:
        """The start of the text. Its last line may be cut."""
        encoding = evident_encoding(self.head_bytes) or likely_encoding(self.head_bytes)
        text = self.head_bytes.decode(encoding, "replace")
        return (
            _plain_line_ends(text)
            if "\n" in text.rstrip()
            else text.replace("\r\n", "\n").replace("\r", "\n")
        )

    def open_text(self, longest_line: int = MAX_DOCUMENT_BYTES) -> TextIO:
        # A lone CR ends a line only in a file that has no other ending: elsewhere it redraws a progress bar.
        newline = "\n" if b"\n" in self.head_bytes.rstrip(b"\r\n\0") else None
        encoding = self.encoding
        text = _Text(self.open_bytes(longest_line), encoding, "replace", newline)
        text.before_reading_all = self.check_fits_in_memory
        return text

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line with its number, from 1, and without its ending."""
        for first, block in self.blocks(HEAD_BYTES):
            yield from enumerate(block.removesuffix("\n").split("\n"), first)

    def blocks(self, size: int = 16 * MIB) -> Iterator[tuple[int, str]]:
        """Runs of whole lines, each with its first line's number: for readers that parse in columns."""
        number = 1
        with self.open_text(MAX_LINE_BYTES) as file:
            while block := file.read(size):
                block = _plain_line_ends(block + file.readline())
                yield number, block
                number += block.count("\n")

    def _first_beyond_ascii(self) -> bytes:
        """A sample that can tell encodings apart. The first foreign name may come late in a file."""
        with self.open_bytes() as file:
            while chunk := file.read(HEAD_BYTES):
                if not chunk.isascii():
                    return chunk + file.read(HEAD_BYTES)
        return b""


class _Text(io.TextIOWrapper):
    before_reading_all: Callable[[], None]

    def read(self, size: int | None = -1, /) -> str:
        if size is None or size < 0:
            self.before_reading_all()
        return super().read(size)


def _plain_line_ends(text: str) -> str:
    """Also drops what joining files leaves behind: byte-order marks, and the end mark of DOS."""
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").removesuffix("\r")
    return text.replace("\ufeff", "").removesuffix("\x1a")
