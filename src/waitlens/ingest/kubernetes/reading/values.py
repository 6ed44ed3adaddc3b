"""The API's scalars. What is not of the expected type raises ValueError, with no text of the input."""

import re
from collections.abc import Mapping
from datetime import UTC
from functools import lru_cache
from sys import intern
from typing import Any

from waitlens.model.units import iso_time

Json = Mapping[str, Any]

MALFORMED = (ValueError, TypeError, AttributeError, LookupError, ArithmeticError)  # from a wrong structure
_LONGEST_MESSAGE = 1024  # as much as an Event holds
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
# Whole devices. Some clusters name the resource after the model, as in nvidia.com/a100.
_ACCELERATOR = re.compile(
    r"[\w.-]+/(?:gpu|[ntx]pu|gcu|dcu|mlu\d*)|gpu\.intel\.com/(?:i915|xe)|habana\.ai/gaudi|huawei\.com/Ascend\w+"
    r"|aws\.amazon\.com/neuron(?:device)?|volcano\.sh/gpu-number"
    r"|nvidia\.com/(?i:[rg]tx|tesla|[a-z]{1,2}\d)[\w-]*"
)
_IN_BYTES = re.compile(r"memory|ephemeral-storage|hugepages-.*")
_PREEMPTION_NOTES = re.compile(r" (?:no new claims to deallocate,|still not schedulable,|preemption: )")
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
    said = _QUOTING.split((text(value) or "")[:_LONGEST_MESSAGE], maxsplit=1)[0]
    return (_PREEMPTION_NOTES.split(said)[0] if "nodes are available" in said else said).rstrip(" :")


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


def labels_of(listed: Json) -> dict[str, str]:
    return {intern(text(key) or ""): intern(text(value) or "") for key, value in listed.items()}


@lru_cache(maxsize=2**10)
def resource(name: str) -> str:
    """Any but CPUs and memory keeps its own name."""
    name = text(name) or ""
    return "cpus" if name == "cpu" else f"{name}_mb" if _IN_BYTES.fullmatch(name) else name


def amount(name: str, value: str | float) -> float:
    return quantity(value) / (2**20 if name.endswith("_mb") else 1)


def amounts(listed: Json) -> dict[str, float]:
    return {(kind := resource(name)): amount(kind, value) for name, value in listed.items()}


@lru_cache(maxsize=2**10)
def is_accelerator(name: str) -> bool:
    return bool(_ACCELERATOR.fullmatch(name))


def accelerator_in(listed: Mapping[str, float]) -> str | None:
    """Of several, such as NVIDIA's beside the processor's own graphics, the one that the work is for."""
    names = [name for name, number in listed.items() if number and is_accelerator(name)]
    return max(names, key=lambda name: ("intel" not in name, listed[name], name), default=None)
