"""Numbers as they read in a sentence."""

from collections.abc import Sequence
from itertools import pairwise

from waitlens.model.units import DAY, HOUR, MINUTE

_UNITS = (("d", DAY), ("h", HOUR), ("m", MINUTE), ("s", 1))


def largest_units(seconds: float) -> list[tuple[int, str]]:
    """The two largest, or one if the second would be 0. The first number has the sign."""
    left, sign = round(abs(seconds)), -1 if seconds < 0 else 1
    for (unit, size), (next_unit, next_size) in pairwise(_UNITS):
        if left >= size:
            larger, rest = (sign * (left // size), unit), left % size // next_size
            return [larger, (rest, next_unit)] if rest else [larger]
    return [(sign * left, "s")]


def duration(seconds: float) -> str:
    """ "1m 29s", "3d 4h"."""
    return " ".join(f"{number}{unit}" for number, unit in largest_units(seconds))


def count(number: float, noun: str) -> str:
    """ "1 GPU", "1,024 GPUs"."""
    return f"{round(number, 2):,.10g} {noun}{'' if number == 1 else 's'}"


def listing(words: Sequence[str], most: int = 4) -> str:
    """ "a, b and c", or "a, b, c and 5 more"."""
    if len(words) > most:
        return f"{', '.join(words[: most - 1])} and {len(words) - most + 1:,} more"
    return " and ".join([", ".join(words[:-1]), words[-1]] if len(words) > 1 else words)
