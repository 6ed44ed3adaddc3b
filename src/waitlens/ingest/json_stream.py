"""JSON values one at a time, however they are laid out: a month of jobs or pods does not fit in memory."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple, TextIO

from waitlens.model import ceilings

STAMP = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)?"

_INVALID, _CUT = "It is not valid JSON. Export it again.", "The file is cut short. Export it again."
_CHUNK = 2**20
_SPACE = re.compile(r"\s*")
_LEADING_STAMP = re.compile(rf"\[?({STAMP})\]?[ \t]+")
_ASIDE = re.compile(r"[A-Za-z]+: ")  # a command's warning
_NEXT_VALUE = re.compile(r"\n(?=[^\s}\]])")
_decode = json.JSONDecoder(strict=False).raw_decode


class Document(NamedTuple):
    """A value. One that holds a list comes as the list's items, and then as itself without them."""

    line: int
    value: Any
    within: dict[str, Any] | None = None  # what holds the list, as far as it has been read
    stamp: str | None = None  # a time written before it on its line


class Broken(NamedTuple):
    line: int
    reason: str  # with the way out


class _Unreadable(Exception):
    pass


def documents(file: TextIO, list_key: str) -> Iterator[Document | Broken]:
    """After a fault, reading goes on at the next unindented line."""
    scanner = _Scanner(file)
    while scanner.peek():
        try:
            yield from _top_level(scanner, list_key)
        except _Unreadable as fault:
            yield Broken(scanner.line(), str(fault))
            scanner.skip_value()


def _top_level(scanner: "_Scanner", list_key: str) -> Iterator[Document]:
    stamp, line = scanner.stamp(), scanner.line()
    if scanner.at_aside():
        scanner.skip_value()
    elif scanner.peek() == "[":
        yield from _items(scanner, {})
    elif scanner.peek() != "{" or scanner.at_line_without(list_key):  # several times quicker
        yield Document(line, scanner.value(), stamp=stamp)
    else:
        top: dict[str, Any] = {}
        scanner.expect("{")
        for _ in scanner.elements("}"):
            key = str(scanner.value())
            scanner.expect(":")
            if key == list_key and scanner.peek() == "[":
                top[key] = []
                yield from _items(scanner, top)
            else:
                top[key] = scanner.value()
        yield Document(line, top, stamp=stamp)


def _items(scanner: "_Scanner", within: dict[str, Any]) -> Iterator[Document]:
    scanner.expect("[")
    for _ in scanner.elements("]"):
        scanner.peek()
        yield Document(scanner.line(), scanner.value(), within)


class _Scanner:
    """A window on the text that slides forward."""

    def __init__(self, file: TextIO) -> None:
        self._file, self._text, self._at = file, "", 0
        self._line, self._counted = 1, 0

    def line(self) -> int:
        self._line += self._text.count("\n", self._counted, self._at)
        self._counted = self._at
        return self._line

    def peek(self) -> str:
        """The next character that is not white space; empty at the end."""
        while True:
            if space := _SPACE.match(self._text, self._at):
                self._at = space.end()
            if len(self._text) - self._at > _CHUNK // 4 or not self._read_on():
                return self._text[self._at : self._at + 1]

    def expect(self, character: str) -> None:
        if (found := self.peek()) != character:
            raise _Unreadable(_INVALID if found else _CUT)
        self._at += 1

    def elements(self, closer: str) -> Iterator[None]:
        """Stops before each element of the array or object that was just opened."""
        if self.peek() != closer:
            yield
            while self.peek() == ",":
                self._at += 1
                yield
        self.expect(closer)

    def stamp(self) -> str | None:
        if match := _LEADING_STAMP.match(self._text, self._at):
            self._at = match.end()
        return match[1] if match else None

    def at_aside(self) -> bool:
        return bool(_ASIDE.match(self._text, self._at))

    def at_line_without(self, key: str) -> bool:
        """Whether this line looks like one whole object that has no such key."""
        end = self._text.find("\n", self._at, self._at + _CHUNK // 4)
        line = self._text[self._at : max(end, 0)].rstrip()
        is_whole = line.endswith("}") or (line and self._text.startswith("{", end + 1))
        return bool(is_whole) and f'"{key}"' not in line

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, self._at = _decode(self._text, self._at)
                return value
            except json.JSONDecodeError as error:
                if error.pos < len(self._text) - 16 and not error.msg.startswith("Unterminated"):
                    raise _Unreadable(_INVALID) from None
            except RecursionError:
                raise _Unreadable(ceilings.NESTING.refusal("It")) from None
            except ValueError:  # a number of thousands of digits
                raise _Unreadable(_INVALID) from None
            if len(self._text) - self._at > ceilings.OBJECT.most:
                raise _Unreadable(ceilings.OBJECT.refusal("It"))
            if not self._read_on():
                raise _Unreadable(_CUT)

    def skip_value(self) -> None:
        while not (match := _NEXT_VALUE.search(self._text, self._at)):
            self._at = max(self._at, len(self._text) - 1)
            if not self._read_on():
                self._at = len(self._text)
                return
        self._at = match.end()

    def _read_on(self) -> bool:
        if more := self._file.read(max(_CHUNK, len(self._text) - self._at)):
            self.line()
            self._text, self._at, self._counted = self._text[self._at :] + more, 0, 0
        return bool(more)
