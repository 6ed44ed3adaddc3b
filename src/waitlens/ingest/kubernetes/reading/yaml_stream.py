"""YAML documents, with the items of a List one by one.

Built from the parser's events, since a loader would hold the whole List and set no bound on aliases.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from waitlens.ingest.json_stream import Broken, Document
from waitlens.model import ceilings

_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_NO_BREAK_SPACE = re.compile(r"^[ -]*\xa0|^[ -]*[\w./-]+:\xa0", re.MULTILINE)
_INTEGER = re.compile(r"-?(?:0|[1-9]\d{0,17})")


@dataclass
class _Refused(Exception):
    reason: str
    line: int | None = None


class _Text:
    """Pasting from a web page brings no-break spaces, which YAML reads as part of a key, with no error."""

    def __init__(self, blocks: Iterator[tuple[int, str]]) -> None:
        self._blocks = blocks

    def read(self, size: int = -1, /) -> str:
        first, block = next(self._blocks, (0, ""))
        if "\xa0" in block and (found := _NO_BREAK_SPACE.search(block)):
            fault = "It has a no-break space (U+00A0) where YAML needs a plain one. Replace it."
            raise _Refused(fault, first + block.count("\n", 0, found.start()))
        return block


def documents(blocks: Iterator[tuple[int, str]]) -> Iterator[Document | Broken]:
    """Each block is whole lines, with the number of the first."""
    builder = _Builder(yaml.parse(_Text(blocks), getattr(yaml, "CSafeLoader", yaml.SafeLoader)))
    try:
        yield from builder.documents()
    except _Refused as fault:
        yield Broken(fault.line or builder.line, f"{fault.reason} The rest of the file was not read.")
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = mark.line + 1 if mark else builder.line
        is_deep = "nesting" in str(error)  # the scanner looks ahead, and meets its own limit first
        why = ceilings.NESTING.refusal("It") if is_deep else "It is not valid YAML. Export it again."
        yield Broken(line, f"{why} The rest of the file was not read.")


class _Builder:
    def __init__(self, events: Iterator[Any]) -> None:
        self.line = 1
        self._events = events
        self._anchors: dict[str, tuple[Any, int]] = {}  # each with the number of values that it stands for
        self._values = self._aliased = 0

    def documents(self) -> Iterator[Document]:
        for event in self._events:
            if isinstance(event, yaml.SequenceStartEvent):
                yield from self._items({})
            elif isinstance(event, yaml.MappingStartEvent):
                yield from self._top_level(self._begin(event))
            elif isinstance(event, yaml.ScalarEvent) and event.value:
                yield Document(self._begin(event), event.value)

    def _top_level(self, line: int) -> Iterator[Document]:
        top: dict[str, Any] = {}
        for event in self._until(yaml.MappingEndEvent):
            key, event = self._key(event), next(self._events)
            if key == "items" and isinstance(event, yaml.SequenceStartEvent):
                top[key] = []
                yield from self._items(top)
            else:
                top[key] = self._value(event, 1)
        yield Document(line, top)

    def _items(self, within: dict[str, Any]) -> Iterator[Document]:
        for event in self._until(yaml.SequenceEndEvent):
            yield Document(self._begin(event), self._value(event, 1), within)

    def _begin(self, event: Any) -> int:
        self.line, self._aliased = int(event.start_mark.line) + 1, 0
        return self.line

    def _until(self, end: type) -> Iterator[Any]:
        while type(event := next(self._events)) is not end:
            yield event

    def _key(self, event: Any) -> str:
        if type(event) is not yaml.ScalarEvent:
            raise _Refused("A YAML key is not text. Export it again.")
        return event.value

    def _value(self, event: Any, depth: int) -> Any:
        if type(event) is yaml.AliasEvent:
            return self._alias(event.anchor or "")
        before = self._values
        self._values += 1
        value = _scalar(event) if type(event) is yaml.ScalarEvent else self._collection(event, depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = value, self._values - before
        return value

    def _collection(self, start: Any, depth: int) -> Any:
        if depth > ceilings.NESTING.most:
            raise _Refused(ceilings.NESTING.refusal("It"))
        if type(start) is yaml.SequenceStartEvent:
            return [self._value(event, depth) for event in self._until(yaml.SequenceEndEvent)]
        pairs = {
            self._key(event): self._value(next(self._events), depth)
            for event in self._until(yaml.MappingEndEvent)
        }
        merged = pairs.pop("<<", [])
        for other in merged if isinstance(merged, list) else [merged]:
            pairs = other | pairs if isinstance(other, dict) else pairs
        return pairs

    def _alias(self, anchor: str) -> Any:
        if anchor not in self._anchors:
            raise _Refused("A YAML alias has no anchor before it. Export it again.")
        value, size = self._anchors[anchor]
        self._values += size
        self._aliased += size
        if self._aliased > ceilings.ALIASED.most:
            raise _Refused(ceilings.ALIASED.refusal("It"))
        return value


def _scalar(event: Any) -> Any:
    """Only what kubectl leaves unquoted. Times and quantities stay text."""
    if event.style:
        return event.value
    return int(event.value) if _INTEGER.fullmatch(event.value) else _WORDS.get(event.value, event.value)
