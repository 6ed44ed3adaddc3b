"""The limits on input, each well above real use. The manual's table is made from these."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from waitlens.model.errors import WaitlensError

MIB, GIB = 2**20, 2**30


class OverCeilingError(WaitlensError):
    pass


@dataclass
class Ceiling:
    most: int
    what: str  # follows the amount
    way_out: str
    is_size: bool = False

    @property
    def shown(self) -> str:
        size = f"{self.most // GIB:,} GiB" if self.most >= GIB else f"{self.most // MIB:,} MiB"
        return f"{size if self.is_size else f'{self.most:,}'} {self.what}"

    def refusal(self, subject: str) -> str:
        return f"{subject} has more than {self.shown}, which is the limit. {self.way_out}"

    def check(self, amount: float, subject: str) -> None:
        if amount > self.most:
            raise OverCeilingError(self.refusal(subject))


_SHORTER = "Export it as several shorter periods."
_UNPACK = "If it really is a log, unpack it and load the result."

LINE = Ceiling(32 * MIB, "in one line", "Remove that line.", is_size=True)
DOCUMENT = Ceiling(GIB, "in a document that is read whole", _SHORTER, is_size=True)
OBJECT = Ceiling(256 * MIB, "in one JSON object", "Remove that object.", is_size=True)
UNPACKED = Ceiling(32 * GIB, "once unpacked", _UNPACK, is_size=True)
PACKING = Ceiling(400, "times its packed size, once past 256 MiB", _UNPACK)
PACKING_FROM = 256 * MIB
MEMBERS = Ceiling(100_000, "files in an archive", _UNPACK)
ARCHIVES = Ceiling(3, "archives inside each other", _UNPACK)
EXPORTS = Ceiling(10_000, "exports joined in one file", "Load them as separate files.")
CELLS = Ceiling(30_000_000, "cells up to a sheet's last", "Delete stray cells, or save it as CSV.")
NESTING = Ceiling(200, "levels of nesting in YAML, JSON or TOML", "Export or write it again.")
ALIASED = Ceiling(1_000_000, "values behind the YAML aliases of one object", "Export it again.")
NODES = Ceiling(200_000, "different nodes in its host lists", "Check their ranges.")
NODE_NAMES = Ceiling(10_000_000, "names in all its host lists", _SHORTER)
TASKS = Ceiling(5_000_000, "unstarted array tasks", "Check their ranges, or export fewer arrays at a time.")
CEILINGS = (
    *(LINE, DOCUMENT, OBJECT, UNPACKED, PACKING, MEMBERS, ARCHIVES, EXPORTS),
    *(CELLS, NESTING, ALIASED, NODES, NODE_NAMES, TASKS),
)


@dataclass
class _Totals:
    subject: str
    spent: Counter[str] = field(default_factory=Counter)
    nodes: set[str] = field(default_factory=set)


_totals: ContextVar[_Totals | None] = ContextVar("totals", default=None)


@contextmanager
def totalling(subject: str) -> Iterator[None]:
    """Inside, what short ranges expand to is added up: each may be modest, and all of them fill any memory."""
    token = _totals.set(_Totals(subject))
    try:
        yield
    finally:
        _totals.reset(token)


def spend(ceiling: Ceiling, amount: int) -> None:
    """Call it before expanding."""
    if totals := _totals.get():
        totals.spent[ceiling.what] += amount
        ceiling.check(totals.spent[ceiling.what], totals.subject)


def meet_nodes(names: Iterable[str]) -> None:
    if totals := _totals.get():
        totals.nodes.update(names)
        NODES.check(len(totals.nodes), totals.subject)
