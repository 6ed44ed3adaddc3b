"""Slurm's ways of writing a length of time."""

import re

_NO_LIMIT = frozenset(
    {"", "unlimited", "infinite", "partition_limit", "invalid", "none", "n/a", "not_set", "-1"}
)
_DURATION = re.compile(r"(?:([0-9]{1,9})-)?([0-9]{1,10}(?::[0-9]{1,9}){0,2})(?:\.[0-9]+)?")


def seconds(text: str) -> int | None:
    """Reads M, M:S, H:M:S, D-H, D-H:M and D-H:M:S. None if there is no limit. Raises ValueError."""
    text = text.strip()
    if text.lower() in _NO_LIMIT:
        return None
    match = _DURATION.fullmatch(text)
    if not match:
        raise ValueError("a duration is not like 30, 04:00:00 or 2-00:00:00")
    days, numbers = match[1], [int(number) for number in match[2].split(":")]
    units = (3600, 60, 1) if days or len(numbers) == 3 else (60, 1)
    return int(days or 0) * 86_400 + sum(number * unit for number, unit in zip(numbers, units, strict=False))
