"""Numbers as they read in a sentence."""

from collections.abc import Sequence
from itertools import pairwise

_UNITS = (("d", 86_400), ("h", 3_600), ("m", 60), ("s", 1))


def duration(seconds: float) -> str:
    """The two largest units: "1m 29s", "3d 4h"."""
    left = round(abs(seconds))
    sign = "-" if seconds < 0 and left else ""
    for (unit, size), (next_unit, next_size) in pairwise(_UNITS):
        if left >= size:
            rest = left % size // next_size
            return f"{sign}{left // size}{unit}" + (f" {rest}{next_unit}" if rest else "")
    return f"{sign}{left}s"


def count(number: float, noun: str) -> str:
    """ "1 GPU", "1,024 GPUs"."""
    return f"{round(number, 2):,.10g} {noun}{'' if number == 1 else 's'}"


def listing(words: Sequence[str], most: int = 4) -> str:
    """ "a, b and c", or "a, b, c and 5 more"."""
    if len(words) > most:
        return f"{', '.join(words[: most - 1])} and {len(words) - most + 1:,} more"
    return " and ".join([", ".join(words[:-1]), words[-1]] if len(words) > 1 else words)
