"""An input file as readers see it: unpacked, decoded and bounded."""

import codecs
import gzip
import io
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, TextIO, cast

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

    def open_bytes(self) -> BinaryIO:
        with self.path.open("rb") as file:
            packed = file.read(2) == b"\x1f\x8b"
        return cast(BinaryIO, gzip.open(self.path)) if packed else self.path.open("rb")

    @cached_property
    def head_bytes(self) -> bytes:
        with self.open_bytes() as file:
            return file.read(HEAD_BYTES)

    @cached_property
    def encoding(self) -> str:
        if self.head_bytes.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return "utf-16"
        return "utf-8-sig"

    @cached_property
    def head(self) -> str:
        """The start of the text. Its last line may be cut."""
        return self.head_bytes.decode(self.encoding, "replace").replace("\r\n", "\n")

    def open_text(self) -> TextIO:
        return io.TextIOWrapper(self.open_bytes(), self.encoding, "replace", newline="\n")

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line with its number, from 1, and without its ending."""
        with self.open_text() as file:
            for number, line in enumerate(file, 1):
                yield number, line.rstrip("\r\n")

    def blocks(self, size: int = 16 * 2**20) -> Iterator[tuple[int, str]]:
        """Runs of whole lines, each with its first line's number: for readers that parse in columns."""
        number = 1
        with self.open_text() as file:
            while block := file.read(size):
                block = (block + file.readline()).replace("\r\n", "\n")
                yield number, block
                number += block.count("\n")
