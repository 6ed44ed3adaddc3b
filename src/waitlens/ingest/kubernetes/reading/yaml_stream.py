"""YAML documents, with the items of a List one by one.

Built from the parser's events, since a loader would hold the whole List and set no bound on aliases.
"""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from waitlens.ingest.json_stream import Broken, Document

_DEEPEST = 200
_MOST_ALIASED_VALUES = 1_000_000  # that the aliases of one object may stand for

_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_FENCE = re.compile(r"^```\w*$", re.MULTILINE)
_INTEGER = re.compile(r"-?(?:0|[1-9]\d{0,17})")


class _Refused(Exception):
    pass


class _Unfenced:
    """The text without the Markdown fences that come along when it is pasted from a ticket."""

    def __init__(self, blocks: Iterator[str]) -> None:
        self._blocks = blocks

    def read(self, size: int = -1, /) -> str:
        block = next(self._blocks, "")
        return block and (_FENCE.sub("", block) or "\n")


def documents(blocks: Iterator[str]) -> Iterator[Document | Broken]:
    """Each block is whole lines."""
    builder = _Builder(yaml.parse(_Unfenced(blocks), getattr(yaml, "CSafeLoader", yaml.SafeLoader)))
    try:
        yield from builder.documents()
    except _Refused as fault:
        yield Broken(builder.line, f"{fault}, so the rest of the file was not read")
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = mark.line + 1 if mark else builder.line
        yield Broken(line, "not valid YAML, so the rest of the file was not read")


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
            raise _Refused("a YAML key is not text")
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
        if depth > _DEEPEST:
            raise _Refused(f"the YAML is nested more than {_DEEPEST} deep")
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
            raise _Refused("a YAML alias has no anchor before it")
        value, size = self._anchors[anchor]
        self._values += size
        self._aliased += size
        if self._aliased > _MOST_ALIASED_VALUES:
            raise _Refused(f"the YAML aliases of one object stand for over {_MOST_ALIASED_VALUES:,} values")
        return value


def _scalar(event: Any) -> Any:
    """Only what kubectl leaves unquoted. Times and quantities stay text."""
    if event.style:
        return event.value
    return int(event.value) if _INTEGER.fullmatch(event.value) else _WORDS.get(event.value, event.value)
