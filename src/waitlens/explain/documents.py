"""Typed results as JSON has them."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from waitlens.model.data import Data

_KEYS = {"began": "from", "ended": "to"}


def fields(part: Data, *dropped: str, **added: object) -> dict[str, object]:
    return {_KEYS.get(name, name): value for name, value in vars(part).items() if name not in dropped} | added


def plain(value: Any, told: Callable[[Data], object] = fields) -> Any:
    """`told` gives what stands for a part: its fields, perhaps with words added."""
    match value:
        case float():
            return round(value, 6)
        case datetime():
            return value.isoformat()
        case Data():
            return plain(told(value), told)
        case tuple() if hasattr(value, "_asdict"):
            return plain(value._asdict(), told)
        case dict():
            return {key: plain(each, told) for key, each in value.items()}
        case list() | tuple():
            return [plain(each, told) for each in value]
    return value
