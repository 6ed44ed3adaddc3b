"""Cuts a file in which exports with different columns were joined, so that each is read under its own header."""

import re
from collections.abc import Iterator
from pathlib import Path
from uuid import uuid4

from waitlens.ingest.source import Source
from waitlens.model import ceilings

# Rows have years or ids. Looking for lines without them is a hundred times quicker than reading every line.
_MAYBE_HEADER = re.compile(r"\n((?:[^\d\n]++|\d{1,3}+(?!\d))++)(?=\n)")
_ROW_SIGN = re.compile(r"[,;\t|]\d*[,;\t|]")  # an empty cell, or a number
_MOST_WORDS = 2_000


def parts(source: Source, header: str, scratch: Path) -> list[tuple[int, Source]]:
    """Each export with the number of lines before it. A file with one layout is its own only part."""
    starts = list(_further_headers(source, header))
    if not starts:
        return [(0, source)]
    ceilings.EXPORTS.check(len(starts), source.label)
    lines, found = source.lines(), []
    for before, last in zip(
        [0, *(start - 1 for start in starts)], [*(start - 1 for start in starts), -1], strict=True
    ):
        path = scratch / str(uuid4())
        with path.open("w", encoding="utf-8", newline="\n") as copy:
            for number, line in lines:
                print(line, file=copy)
                if number == last:
                    break
        found.append((before, Source(path, source.label, source.options)))
    return found


def _further_headers(source: Source, header: str) -> Iterator[int]:
    """The lines that name much the same columns as the header before them, but not in the same way."""
    has_begun = False
    for number, block in source.blocks(2 * ceilings.MIB):
        block, counted = f"\n{block}\n", 0
        for found in _MAYBE_HEADER.finditer(block):
            line = found[1]
            if line.strip() == header.strip():
                has_begun = True
            elif has_begun and _are_alike(line, header):
                number, counted = number + block.count("\n", counted, found.start()), found.start()
                header = line
                yield number


def _are_alike(line: str, header: str) -> bool:
    if _ROW_SIGN.search(line.rstrip(",;\t| ")):
        return False
    one, other = (
        set(re.findall(r"\w+", text.lower().replace("_", ""))[:_MOST_WORDS]) for text in (line, header)
    )
    return len(one & other) >= max(3, min(len(one), len(other)) / 2)
