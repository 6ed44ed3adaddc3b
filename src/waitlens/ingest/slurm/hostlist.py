"""Slurm's short lists of node names: `gpu[01-04,07],login1`."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from itertools import product
from math import prod

from waitlens.ingest.slurm.tres import NOTHING
from waitlens.model import ceilings

_Entry = tuple[list[str], list[list[tuple[range, int]]]]

NO_NODES = "None assigned"

_EMPTY = NOTHING | {NO_NODES}
_ENTRY = re.compile(r"(?:[^,\[\]\s]|\[[^\[\]]*\])+")
_BRACKETS = re.compile(r"\[([^\[\]]*)\]")
_RANGE = re.compile(r"([0-9]{1,18})(?:-([0-9]{1,18}))?")


def expand(text: str) -> list[str]:
    """The names in order. Raises ValueError if the list is malformed or names more nodes than any cluster has."""
    entries = _entries(text)
    ceilings.spend(ceilings.NODE_NAMES, _size(entries))
    names: list[str] = []
    for pieces, brackets in entries:
        choices = [[piece] for piece in pieces]
        choices[1::2] = [[str(n).zfill(width) for span, width in ranges for n in span] for ranges in brackets]
        names.extend(map("".join, product(*choices)))
    ceilings.meet_nodes(names)
    return names


def spend_on_repeats(lists: Iterable[tuple[str | None, int]]) -> None:
    """For a column, of which each distinct list is expanded once and then copied to as many rows as have it."""
    for text, rows in lists:
        if text and rows > 1 and "[" in text:
            with suppress(ValueError):
                ceilings.spend(ceilings.NODE_NAMES, (rows - 1) * _size(_entries(text)))


def _entries(text: str) -> list[_Entry]:
    text = text.strip()
    if text in _EMPTY:
        return []
    if _ENTRY.sub("", text).strip(", \t"):
        raise ValueError("the node list has an unmatched bracket, so it was probably cut short")
    split = map(_BRACKETS.split, _ENTRY.findall(text))  # text, numbers, text, ...
    return [(pieces, [_ranges(numbers) for numbers in pieces[1::2]]) for pieces in split]


def _size(entries: list[_Entry]) -> int:
    size = sum(prod(sum(len(span) for span, _ in ranges) for ranges in brackets) for _, brackets in entries)
    if size > ceilings.NODES.most:
        raise ValueError(ceilings.NODES.refusal("the row").removesuffix("."))
    return size


def _ranges(numbers: str) -> list[tuple[range, int]]:
    return list(map(_range, numbers.split(",")))


@lru_cache(maxsize=2**14)
def _range(text: str) -> tuple[range, int]:
    """With the width that its numbers are padded to."""
    match = _RANGE.fullmatch(text.strip())
    if not match or int(match[2] or match[1]) < int(match[1]):
        raise ValueError("the node list has a range that is not like [01-04,07]")
    return range(int(match[1]), int(match[2] or match[1]) + 1), len(match[1])
