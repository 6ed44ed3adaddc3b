"""Slurm's short lists of node names: `gpu[01-04,07],login1`."""

import re
from functools import lru_cache
from itertools import product
from math import prod

MOST_NAMES = 200_000  # beyond any cluster; a longer list is a typing mistake
_NO_NODES = frozenset({"", "(null)", "None", "None assigned", "n/a", "N/A"})
_ENTRY = re.compile(r"(?:[^,\[\]\s]|\[[^\[\]]*\])+")
_BRACKETS = re.compile(r"\[([^\[\]]*)\]")
_RANGE = re.compile(r"([0-9]{1,18})(?:-([0-9]{1,18}))?")


def expand(text: str) -> list[str]:
    """The names in order. Raises ValueError if the list is malformed or has more than MOST_NAMES."""
    text = text.strip()
    if text in _NO_NODES:
        return []
    if _ENTRY.sub("", text).strip(", \t"):
        raise ValueError("the node list has an unmatched bracket, so it was probably cut short")
    names: list[str] = []
    for entry in _ENTRY.findall(text):
        pieces = _BRACKETS.split(entry)  # text, numbers, text, ...
        brackets = [_ranges(numbers) for numbers in pieces[1::2]]
        if len(names) + prod(sum(len(span) for span, _ in ranges) for ranges in brackets) > MOST_NAMES:
            raise ValueError(f"the node list names more than {MOST_NAMES:,} nodes; check its ranges")
        choices = [[piece] for piece in pieces]
        choices[1::2] = [[str(n).zfill(width) for span, width in ranges for n in span] for ranges in brackets]
        names.extend(map("".join, product(*choices)))
    return names


def _ranges(numbers: str) -> list[tuple[range, int]]:
    return list(map(_range, numbers.split(",")))


@lru_cache(maxsize=2**14)
def _range(text: str) -> tuple[range, int]:
    """With the width that its numbers are padded to."""
    match = _RANGE.fullmatch(text.strip())
    if not match or int(match[2] or match[1]) < int(match[1]):
        raise ValueError("the node list has a range that is not like [01-04,07]")
    return range(int(match[1]), int(match[2] or match[1]) + 1), len(match[1])
