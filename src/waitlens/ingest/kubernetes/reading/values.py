"""The API's scalars. What is not of the expected type raises ValueError, with no text of the input."""

import re
from collections.abc import Mapping
from datetime import UTC
from functools import lru_cache
from typing import Any

from waitlens.model.units import iso_time

Json = Mapping[str, Any]

MALFORMED = (ValueError, TypeError, AttributeError, LookupError, ArithmeticError)  # from a wrong structure
_LONGEST_MESSAGE = 400
_LARGEST = 2**62

_QUANTITY = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)([numkKMGTPE]|[KMGTPE]i|)")
_FACTORS: dict[str, float] = {
    "": 1.0,
    "n": 1e-9,
    "u": 1e-6,
    "m": 1e-3,
    "k": 1e3,
    **{letter: 1000.0**power for power, letter in enumerate("KMGTPE", 1)},
    **{f"{letter}i": 1024.0**power for power, letter in enumerate("KMGTPE", 1)},
}
_GPU = re.compile(
    r"[\w.-]+/gpu|gpu\.intel\.com/(?:i915|xe)|habana\.ai/gaudi|google\.com/tpu|aws\.amazon\.com/neuron"
    r"|huawei\.com/Ascend\w+"
)
# From these words on, a message may quote a command or an environment value.
_QUOTING = re.compile(r"\n|exec: |Invalid value|Mounting (?:command|arguments)")


class Unreadable(ValueError):
    """Its message may be shown."""


def dig(item: Any, *path: str) -> Any:
    """The value at a path, or an empty mapping where some step is missing."""
    for key in path:
        if (item := item.get(key)) is None:
            return {}
    return item


def text(value: object) -> str | None:
    if type(value) is str:
        return (value if value.isascii() else value.encode(errors="replace").decode()) or None
    if value is None or value == {}:
        return None
    if isinstance(value, int):  # YAML leaves some names unquoted
        return str(value).lower()
    raise Unreadable("a name is not text")


def whole(value: Any, default: int | None = None) -> int | None:
    if value is None:
        return default
    if abs(number := int(value)) >= 2**32:
        raise Unreadable("a count is too large")
    return number


def message(value: object) -> str:
    return _QUOTING.split((text(value) or "")[:_LONGEST_MESSAGE], maxsplit=1)[0].rstrip(" :")


def is_true(value: object) -> bool:
    return value is True or value == "True"


@lru_cache(maxsize=2**16)
def moment(value: str | None) -> int | None:
    if not value:
        return None
    try:
        return max(iso_time(value, UTC), 0) or None  # Go writes year 1 for "no time"
    except (ValueError, TypeError):
        raise Unreadable("a time is not RFC 3339") from None


@lru_cache(maxsize=2**12)
def quantity(value: str | float) -> float:
    match = _QUANTITY.fullmatch(str(value).strip())
    if not match or not 0 <= (number := float(match[1]) * _FACTORS[match[2]]) < _LARGEST:
        raise Unreadable("a quantity is not a number with a suffix such as m, k or Gi")
    return number


@lru_cache(maxsize=2**10)
def resource(name: str) -> str | None:
    """The neutral name of a resource that waitlens counts."""
    return "gpus" if _GPU.fullmatch(name) else {"cpu": "cpus", "memory": "memory_mb"}.get(name)


def amount(kind: str, value: str | float) -> float:
    return quantity(value) / (2**20 if kind == "memory_mb" else 1)


def amounts(listed: Json) -> dict[str, float]:
    found: dict[str, float] = {}
    for name, value in listed.items():
        if kind := resource(name):
            found[kind] = found.get(kind, 0) + amount(kind, value)
    return found
