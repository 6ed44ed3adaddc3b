"""Marks for annotated types that pydantic follows. Using them does not import it, which takes 0.2 s."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any

from waitlens.model.units import typed_duration


@dataclass(frozen=True)
class Must:
    """Our words for any fault that the marks before it find."""

    be: str

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        return core_schema.custom_error_schema(handler(source), "must", custom_error_message=self.be)


@dataclass(frozen=True)
class Parsed:
    """Reads the value first. The text of a ValueError follows the key's name in the message."""

    by: Callable[[Any], Any]

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        return core_schema.no_info_before_validator_function(self.by, handler(source))


def _no_flag(value: Any) -> Any:
    return None if isinstance(value, bool) else value


NO_FLAG = Parsed(_no_flag)  # pydantic would take `true` for 1
Seconds = Annotated[int, Parsed(lambda value: round(typed_duration(value)))]
Moment = Annotated[
    datetime,
    Parsed(lambda value: datetime.fromisoformat(str(value))),
    Must("like 2026-11-03 or 2026-11-03T14:00:00"),
]
