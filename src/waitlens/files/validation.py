"""What pydantic finds wrong with a file, in the words of whoever wrote it. Import it only with a file in hand."""

import re
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from typing import Any, NamedTuple, Required, get_args, get_type_hints

from pydantic import ValidationError, with_config
from typing_extensions import TypedDict  # pydantic refuses that of Python 3.11

Where = tuple[str | int, ...]  # the keys and list positions that lead to a value


class Fault(NamedTuple):
    where: Where
    problem: str  # follows the key's name, and gives the way out

    @property
    def name(self) -> str:
        return ".".join(key for key in self.where if isinstance(key, str))


def table_of(name: str, keys: dict[str, Any], required: Collection[str] = ()) -> Any:
    """The type of a dictionary whose keys, each with its type, are known only at run time."""
    fields = {key: Required[kind] if key in required else kind for key, kind in keys.items()}
    return with_config(extra="forbid")(TypedDict(name, fields, total=False))  # type: ignore[operator]


def did_you_mean(word: object, choices: Collection[str]) -> str:
    """A sentence, or nothing if no choice is near."""
    spelled = {choice.lower(): choice for choice in choices}
    return "".join(
        f"Did you mean {spelled[near]}?" for near in get_close_matches(str(word).lower(), spelled, 1)
    )


def nearest(word: object, choices: Collection[str]) -> str:
    """The way out of a wrong word."""
    return did_you_mean(word, choices) or f"Use one of {', '.join(choices)}."


def faults(error: ValidationError, kind: Any, quoting: bool = True) -> Iterator[Fault]:
    """Of a value that was validated as `kind`. Without `quoting`, no text of the value is repeated."""
    # A misspelt key also leaves the right one missing, and is the better thing to say.
    for found in sorted(error.errors(), key=lambda found: found["type"] == "missing"):
        where, given, context = found["loc"], found["input"], found.get("ctx", {})
        instead = f", not {given!r}" if quoting else ""
        match found["type"]:
            case "missing":
                where, problem = where[:-1], f"needs `{where[-1]}`."
            case "extra_forbidden" | "unexpected_keyword_argument":
                problem = f"is not a setting. {nearest(where[-1], _keys(kind, where[:-1]))}"
            case "literal_error":
                way_out = nearest(given, re.findall(r"'([^']*)'", context["expected"]))
                problem = f"cannot be {repr(given) if quoting else 'that'}. {way_out}"
            case "value_error":
                problem = str(context["error"])
            case "must":
                problem = f"must be {found['msg']}{instead}."
            case "dataclass_type" | "dict_type":
                problem = "must be a table, with one `key = value` on each line below its [name]."
            case "tuple_type" | "list_type":
                example = f"[[{where[-1]}]]" if isinstance(given, dict) else "['one', 'another']"
                problem = f"must be a list, written as {example}."
            case "string_type":
                problem = f"must be text in quotes{instead}."
            case _:
                problem = f"{found['msg'].replace('Input should', 'must')}{instead}."
        yield Fault(where, problem)


def _keys(kind: Any, where: Where) -> list[str]:
    for key in where:
        inside = get_args(kind)  # a list's items or a dictionary's values
        kind = inside[isinstance(key, str)] if inside else get_type_hints(kind)[str(key)]
    return list(get_type_hints(kind))
