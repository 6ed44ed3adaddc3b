"""Yields the jobs of a JSON export one at a time: a month of `sacct --json` does not fit in memory."""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from waitlens.ingest.facts import Facts

JOB_LIST = re.compile(r'"jobs"\s*:\s*\[')

_CHUNK = 2**20
_LARGEST_JOB = 256 * 2**20
_BETWEEN = re.compile(r"[\s,\[]*")
_KEY_ROOM = 100  # kept from one chunk to the next, in case the list's key is split between them


class JobStream:
    """Also reads documents joined end to end, and the bare list or objects that jq leaves."""

    def __init__(self, file: TextIO, facts: Facts) -> None:
        self._file = file
        self._facts = facts
        self._decoder = json.JSONDecoder(strict=False)
        self._text = ""
        self._at = 0
        self._line = 1

    def jobs(self, is_wrapped: bool) -> Iterator[tuple[int, Any]]:
        """Each with the line that it starts on. Where the text stops being JSON, the rest is rejected."""
        try:
            if not is_wrapped:
                yield from self._items(must_close=False)
            while is_wrapped and self._enter_list():
                yield from self._items(must_close=True)
        except (ValueError, RecursionError):
            self._facts.reject(self._line, "the JSON is cut short or damaged from here on; export it again")

    def _enter_list(self) -> bool:
        while not (found := JOB_LIST.search(self._text, self._at)):
            self._advance(max(self._at, len(self._text) - _KEY_ROOM))
            if not self._read_more():
                return False
        self._advance(found.end())
        return True

    def _items(self, must_close: bool) -> Iterator[tuple[int, Any]]:
        while True:
            gap = _BETWEEN.match(self._text, self._at)
            self._advance(gap.end() if gap else self._at)
            if self._at < len(self._text):
                if self._text[self._at] == "]":
                    return
                yield self._line, self._decode()
            elif not self._read_more():
                if must_close:
                    raise ValueError("the list never ends")
                return

    def _decode(self) -> Any:
        while True:
            try:
                job, end = self._decoder.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                # A chunk ends in the middle of a job, so only a fault on its last line may be mended by more.
                is_at_end = self._text.find("\n", error.pos) < 0 and len(self._text) < _LARGEST_JOB
                if not (is_at_end and self._read_more()):
                    raise
            else:
                self._advance(end)
                return job

    def _advance(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to

    def _read_more(self) -> bool:
        rest = self._text[self._at :]
        more = self._file.read(max(_CHUNK, len(rest)))
        self._text, self._at = rest + more, 0
        return bool(more)
