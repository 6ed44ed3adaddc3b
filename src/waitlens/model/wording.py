"""Numbers and lists as they read in a sentence. explain/amounts.py translates them; errors stay English."""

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
    return " ".join(f"{many}{unit}" for many, unit in largest_units(seconds))


def number(value: float) -> str:
    return f"{round(value, 2):,.10g}"


def count(value: float, noun: str) -> str:
    """ "1 GPU", "1,024 GPUs"."""
    return f"{number(value)} {noun}{'' if value == 1 else 's'}"


def listing(
    words: Sequence[str],
    most: int = 4,
    *,
    of: int = 0,
    more: str = "{number} more",
    ending: str = "{others} and {last}",
    comma: str = ", ",
) -> str:
    """ "a, b and c", or "a, b, c and 5 more". `of` is how many there are, where `words` has only the first."""
    if (total := max(of, len(words))) > min(most, len(words)):
        named = words[: most - 1]
        words = [*named, more.format(number=number(total - len(named)))]
    return ending.format(others=comma.join(words[:-1]), last=words[-1]) if len(words) > 1 else "".join(words)
