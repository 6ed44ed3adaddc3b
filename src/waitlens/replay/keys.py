"""A key of the policy file: its type, its default and its help."""

import json
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from difflib import get_close_matches
from functools import cached_property
from math import isfinite
from typing import Any, Final, Literal

from waitlens.model.units import typed_duration

Kind = Literal["choice", "flag", "integer", "number", "seconds", "text", "names"]

_FLAGS: Final = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_EXPECTED: Final = {
    "flag": "true or false",
    "integer": "a whole number",
    "number": "a number",
    "seconds": "seconds, or a duration such as 90s, 15m, 2h or 7d",
    "text": "text",
    "names": "a list of names",
}
_LARGEST: Final = 1e15


@dataclass(frozen=True)
class Key:
    """A `*` in the name stands for a name of the user's. A key whose default is None also takes `none`."""

    name: str
    kind: Kind
    default: Any
    help: str
    choices: tuple[str, ...] = ()
    least: float | None = 0
    most: float | None = None
    names: str | None = None  # the field of a job that the `*` must be a value of, such as "queue"
    lists: str | None = None  # the same, for each name in its value

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile("(.+)".join(map(re.escape, self.name.split("*"))), re.DOTALL)

    def parse(self, given: object) -> Any:
        """The value of a TOML entry, or of text typed after `--set`. ValueError says what would be right."""
        word = given.strip().lower() if isinstance(given, str) else None
        if self.default is None and (given is None or word == "none"):
            return None
        if self.kind == "choice":
            return self._choice(word or str(given))
        try:
            value = self._convert(given, word)
        except (ValueError, KeyError, OverflowError):
            raise ValueError(f"takes {_EXPECTED[self.kind]}{', or none' * (self.default is None)}.") from None
        if self.kind in ("integer", "number", "seconds"):
            if self.least is not None and value < self.least:
                raise ValueError(f"must be at least {self.least:g}.")
            if self.most is not None and value > self.most:
                raise ValueError(f"must be at most {self.most:g}.")
        return value

    def _choice(self, word: str) -> str:
        if word in self.choices:
            return word
        hint = "".join(f" Did you mean {near}?" for near in get_close_matches(word, self.choices, n=1))
        raise ValueError(f"takes one of {', '.join(self.choices)}.{hint}")

    def _convert(self, given: object, word: str | None) -> Any:
        if self.kind == "flag":
            return given if isinstance(given, bool) else _FLAGS[word or ""]
        if self.kind == "names":
            return _names(given)
        if self.kind == "text" and isinstance(given, date):
            return given.isoformat()
        if isinstance(given, bool) or not isinstance(given, str | int | float):
            raise ValueError
        if self.kind == "text":
            return str(given)
        number = typed_duration(word) if self.kind == "seconds" and word else float(given)
        if not isfinite(number) or abs(number) > _LARGEST or (self.kind == "integer" and number % 1):
            raise ValueError
        return number if number % 1 else int(number)


def _names(given: object) -> tuple[str, ...]:
    if isinstance(given, str) and given.lstrip().startswith("["):  # as a policy file spells it
        with suppress(tomllib.TOMLDecodeError):  # else a pattern, such as [ab]*
            given = tomllib.loads(f"names = {given}")["names"]
    if isinstance(given, str):
        return tuple(name.strip() for name in given.split(",") if name.strip())
    if isinstance(given, list | tuple) and all(isinstance(name, str | int) for name in given):
        return tuple(map(str, given))
    raise ValueError


class Rules:
    """The value of every key: what is set, else its default."""

    def __init__(self, values: Mapping[str, Any], keys: Mapping[str, Key]) -> None:
        self.values = dict(values)
        self.keys = keys
        self._named: dict[str, dict[Any, Any]] = {}

    def __getitem__(self, name: str) -> Any:
        return self.values[name] if name in self.values else self.keys[name].default

    def __or__(self, changes: Mapping[str, Any]) -> "Rules":
        return Rules({**self.values, **changes}, self.keys)

    def each(self, name: str) -> dict[Any, Any]:
        """For `queue.*.tier`, the tiers that are set, by queue. Several stars give tuples of names."""
        if name not in self._named:
            key, scope = self.keys[name], name.partition("*")[0]
            near = ((given, value) for given, value in self.values.items() if given.startswith(scope))
            matches = ((key.pattern.fullmatch(given), value) for given, value in near)
            self._named[name] = {
                found[1] if found.lastindex == 1 else found.groups(): value
                for found, value in matches
                if found
            }
        return self._named[name]

    def of(self, name: str, who: str | None) -> Any:
        """`rules.of("queue.*.tier", "debug")`."""
        return self.each(name).get(who, self.keys[name].default)

    def spelled(self, key: Key) -> list[str]:
        """The names under which it differs from its default."""
        return [
            name
            for name, value in self.values.items()
            if value != key.default and key.pattern.fullmatch(name)
        ]

    def is_set(self, key: Key) -> bool:
        """Whether it differs from its default, for anyone."""
        values = self.each(key.name).values() if "*" in key.name else [self[key.name]]
        return any(value != key.default for value in values)


def spelled(changes: Mapping[str, object]) -> list[str]:
    """As they would be typed after `--set`."""
    return [f"{name}={_typed(value)}" for name, value in changes.items()]


def _typed(value: object) -> str:
    if isinstance(value, tuple | list):
        return ",".join(value)
    return value if isinstance(value, str) else literal(value).strip('"')


def literal(value: object) -> str:
    text = json.dumps("none" if value is None else value, ensure_ascii=False)
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in text)
