"""A file as text: unpacked, decoded and bounded."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, TextIO

import chardet

from waitlens.files.unpacking import Unpacked, unpacked_name
from waitlens.model import ceilings

HEAD_BYTES = 256 * 1024
_SAMPLE_BYTES = 1024
_ASCII = bytes(range(128))

# With every code page to choose from, UTF-8 with one stray byte is taken for Greek.
_ENCODINGS = (
    "ascii",
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "utf-32",
    "gb18030",
    "big5hkscs",
    "cp1252",
)


@dataclass
class TextFile:
    path: Path
    label: str  # what messages call it

    @property
    def name(self) -> str:
        """The file's own name, without `.gz` or the like."""
        return unpacked_name(Path(self.label).name)

    def open_bytes(self, in_lines: bool = False) -> BinaryIO:
        return io.BufferedReader(Unpacked(self.path, self.label, in_lines), HEAD_BYTES)

    def open_text(self, in_lines: bool = False) -> TextIO:
        # A lone CR ends a line only in a file that has no other ending: elsewhere it redraws a progress bar.
        newline = "\n" if b"\n" in self.head_bytes.rstrip(b"\r\n\0") else None
        return io.TextIOWrapper(self.open_bytes(in_lines), self.encoding, "replace", newline)

    def whole_bytes(self) -> bytes:
        self._check_fits_in_memory()
        with self.open_bytes() as file:
            return file.read()

    def whole_text(self) -> str:
        self._check_fits_in_memory()
        with self.open_text() as file:
            return _plain_line_ends(file.read())

    @cached_property
    def head_bytes(self) -> bytes:
        with self.open_bytes() as file:
            return file.read(HEAD_BYTES)

    @cached_property
    def encoding(self) -> str:
        found = chardet.detect(self._sample(), include_encodings=_ENCODINGS, no_match_encoding="utf-8")
        return found["encoding"] or "utf-8"

    @cached_property
    def head(self) -> str:
        """The start of the text. Its last line may be cut."""
        text = self.head_bytes.decode(self.encoding, "replace")
        return (
            _plain_line_ends(text)
            if "\n" in text.rstrip()
            else text.replace("\r\n", "\n").replace("\r", "\n")
        )

    def first_lines(self, most: int) -> list[str]:
        """Of the head."""
        return self.head.split("\n", most)[:most]

    def count_lines(self) -> int:
        return sum(block.removesuffix("\n").count("\n") + 1 for _, block in self.blocks())

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line with its number, from 1, and without its ending."""
        for first, block in self.blocks(HEAD_BYTES):
            yield from enumerate(block.removesuffix("\n").split("\n"), first)

    def blocks(self, size: int = 16 * ceilings.MIB) -> Iterator[tuple[int, str]]:
        """Runs of whole lines, each with its first line's number: for readers that parse in columns."""
        number = 1
        with self.open_text(in_lines=True) as file:
            while block := file.read(size):
                block = _plain_line_ends(block + file.readline())
                yield number, block
                number += block.count("\n")

    def _sample(self) -> bytes:
        """Around the first foreign name, which may come late. A stray byte in the sample would decide it all."""
        with self.open_bytes() as file:
            while chunk := file.read(HEAD_BYTES):
                if not chunk.isascii():
                    start = (len(chunk) - len(chunk.lstrip(_ASCII))) // _SAMPLE_BYTES * _SAMPLE_BYTES
                    return (chunk + file.read(_SAMPLE_BYTES))[start : start + 2 * _SAMPLE_BYTES]
        return self.head_bytes[:_SAMPLE_BYTES]

    def _check_fits_in_memory(self) -> None:
        """Before any of it is held."""
        with Unpacked(self.path, self.label) as file:
            size = 0 if file.compression else self.path.stat().st_size
            while file.compression and size <= ceilings.DOCUMENT.most and (chunk := file.read(ceilings.MIB)):
                size += len(chunk)
        ceilings.DOCUMENT.check(size, self.label)


def _plain_line_ends(text: str) -> str:
    """Also drops the byte-order marks that joining files leaves behind."""
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").removesuffix("\r")
    return text.replace("\ufeff", "")
