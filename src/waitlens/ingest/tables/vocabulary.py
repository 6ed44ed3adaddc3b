"""What platforms call states, priorities, reasons for waiting and events. The words are in vocabulary.toml."""

import re
import tomllib
from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from pathlib import Path
from string import Template
from typing import Any

from waitlens.ingest.tables.columns import phrase_of

_LONGEST = 300
_NUMBERED = re.compile(r"p ?(\d)\b|第?([一二三四五])级")


def words_in(name: str) -> tuple[dict[str, Any], Callable[[str], str]]:
    """A file's content, and what puts its parts into a pattern."""
    words = tomllib.loads(Path(__file__).with_name(name).read_text(encoding="utf-8"))
    parts = {name: "(?:{})".format(part.replace("\n", "")) for name, part in words.pop("parts").items()}
    return words, cache(lambda pattern: Template(pattern).safe_substitute(parts))


_LISTS, _expanded = words_in("vocabulary.toml")
EVENT_MEANINGS = (
    *dict.fromkeys(meaning for meaning, _ in (*_LISTS["job_events"], *_LISTS["node_events"])),
    *("permission", "environment"),
)


@lru_cache(maxsize=2**14)
def _first(text: str, among: str) -> Any:
    phrase = phrase_of(text[:_LONGEST])
    return next(
        (meaning for meaning, pattern in _LISTS[among] if re.search(_expanded(pattern), phrase)), None
    )


def state_of(text: str) -> str | None:
    return _first(text, "states") or None


def event_of(text: str, of_node: bool = False) -> str | None:
    return _first(text, "node_events" if of_node else "job_events") or None


def flag_of(text: str) -> bool | None:
    return None if (flag := _first(text, "flags")) is None else bool(flag)


def priority_of(text: str) -> float | None:
    """P0 goes before P1, and 一级 before 二级."""
    if numbered := _NUMBERED.match(phrase_of(text[:_LONGEST])):
        return 100 - 10 * int(numbered[1] or "一二三四五".index(numbered[2]))
    return _first(text, "priorities") or None


def wording_of(reason: str) -> str:
    """A reason with a 0 for each figure, so that those of one kind are equal."""
    return re.sub(r"(?<![A-Za-z\d])\d+", "0", reason[:_LONGEST])


def cause_of(reason: str, given: Mapping[str, str] | None = None) -> str | None:
    """`given` has the user's causes, each by a phrase of the reasons that state it."""
    wording = wording_of(reason)
    stated = (
        cause for phrase, cause in (given or {}).items() if wording_of(phrase).lower() in wording.lower()
    )
    return next(stated, None) or _first(wording, "reasons") or None
