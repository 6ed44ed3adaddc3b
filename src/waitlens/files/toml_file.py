"""The TOML files that people write: settings, policies and column maps."""

import tomllib
from bisect import bisect_left
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from waitlens.files.text import TextFile
from waitlens.files.validation import Where, faults
from waitlens.model import ceilings
from waitlens.model.errors import WaitlensError

T = TypeVar("T")


class TomlFile:
    def __init__(self, path: Path, how_to_write: str) -> None:
        self.path, self._text = path, TextFile(path, str(path)).whole_text()
        try:
            self.values = tomllib.loads(self._text)
        except tomllib.TOMLDecodeError as error:
            raise WaitlensError(f"{path} is not valid TOML: {error}. {how_to_write}") from None
        except RecursionError:
            raise WaitlensError(ceilings.NESTING.refusal(str(path))) from None

    def read(self, kind: type[T], values: object = None) -> T:
        """The file, or these values in its place, as a dataclass or a `table_of`. Its first fault is refused."""
        try:
            return TypeAdapter(kind).validate_python(
                self.values if values is None else values, extra="forbid"
            )
        except ValidationError as error:
            first = next(faults(error, kind))
            raise self.fault(first.where, f"{first.name} {first.problem}") from None

    def fault(self, where: Where, problem: str) -> WaitlensError:
        return WaitlensError(f"{self.path}, line {self._line_of(where)}: {problem}")

    def _line_of(self, where: Where) -> int:
        """tomllib keeps no positions, so this is the length of the shortest beginning that holds the value."""
        lines = self._text.split("\n")

        def is_set_by(number: int) -> bool:
            for last in range(number, len(lines)):  # a value may go on over several lines
                with suppress(tomllib.TOMLDecodeError):
                    return _holds(tomllib.loads("\n".join(lines[:last])), where)
            return True

        return bisect_left(range(len(lines)), True, key=is_set_by)


def _holds(values: Any, where: Where) -> bool:
    try:
        for key in where:
            values = values[key]
    except (LookupError, TypeError):
        return False
    return True
