"""Whether backfill would have taken a job: it had room that no job ahead could use before it would have ended."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import polars as pl

from waitlens.cluster.fit import NodeSet, fit, indexes, nodes_of, slots, within
from waitlens.cluster.resources import Amounts
from waitlens.model.units import FOREVER
from waitlens.store.reads import periods
from waitlens.timeline.ladder import FITS
from waitlens.timeline.site import Site
from waitlens.timeline.sweep.node_changes import NodeChanges
from waitlens.timeline.sweep.slices import WaitSlice
from waitlens.timeline.sweep.tallies import FitWatch

# The settings that bound how many jobs backfill tries, each with the field of a job that it counts them by.
_DEPTHS = {
    "backfill.depth": None,
    "backfill.per_owner": "owner",
    "backfill.per_queue": "queue",
    "backfill.per_tenant": "tenant",
}


class Probe(NamedTuple):
    """An instant at which a job fitted, and the place of the job that was first in its line, or NOBODY."""

    at: int
    part: WaitSlice
    head: int


class BackfillTest:
    def __init__(
        self, site: Site, changes: NodeChanges, ranked: list[WaitSlice], began: int, ended: int
    ) -> None:
        self._site, self._changes, self._ranked, self._period = site, changes, ranked, (began, ended)
        # These three are of one instant, the first two by the horizon.
        self._wanted: dict[tuple[FitWatch, int], NodeSet] = {}
        self._planned: dict[int, list[Amounts | None]] = {}
        self._free: list[Amounts | None] = []

    @staticmethod
    def depths(site: Site, at: int) -> dict[str | None, int]:
        return {field: most for key, field in _DEPTHS.items() if (most := site.setting(key, at=at))}

    def harmless(self, probes: list[Probe], whatever_rank: bool = False) -> Iterator[tuple[Probe, bool]]:
        """Those whose job would have delayed nobody ahead, each with whether backfill gets as far as that job.

        With `whatever_rank`, every other waiting job counts as ahead.
        """
        arriving = (
            sorted(range(len(self._ranked)), key=lambda place: -self._ranked[place].began) if probes else []
        )
        waiting: list[int] = []
        for at, alike in groupby(sorted(probes, key=attrgetter("at")), attrgetter("at")):
            self._wanted, self._planned, self._free = {}, {}, []
            # Mostly the first in line settles it, and the rest of the line need not be listed.
            doubtful = {
                probe.part: probe
                for probe in alike
                if self._has_room(probe, self._ranked[probe.head : probe.head + 1])
            }
            if doubtful:
                while arriving and self._ranked[arriving[-1]].began <= at:
                    waiting.append(arriving.pop())
                waiting = sorted(place for place in waiting if self._ranked[place].ended > at)
                line = [self._ranked[place] for place in waiting]
                if whatever_rank:
                    line.sort(key=doubtful.__contains__)
                yield from self._along_the_line(at, doubtful, line)

    def _along_the_line(
        self, at: int, probes: dict[WaitSlice, Probe], line: list[WaitSlice]
    ) -> Iterator[tuple[Probe, bool]]:
        depths, tried = self.depths(self._site, at), Counter[tuple[str | None, object]]()
        ahead: dict[FitWatch, WaitSlice] = {}
        for part in line:
            [(_, _, block)] = part.states(at, at + 1, with_nodes=False)
            keys = [(field, field and getattr(part.attempt.who, field)) for field in depths]
            is_tried = all(tried[key] < depths[key[0]] for key in keys)
            if part in probes and self._has_room(probes[part], ahead.values()):
                yield probes[part], is_tried
            if not block:
                tried.update(keys)
                ahead.setdefault(part.watch, part)

    def _has_room(self, probe: Probe, ahead: Iterable[WaitSlice]) -> bool:
        """Off every node that the scheduler may have kept for one of these jobs."""
        candidates, limit = probe.part.watch.candidates, probe.part.attempt.time_limit
        rounding = self._site.setting("backfill.resolution", at=probe.at) or 0
        own, kept = nodes_of(candidates.open) if candidates else 0, 0
        for other in ahead:
            if other.contest and other.contest[0] & own & ~kept:
                kept |= own & self._may_want(
                    other, probe.at, probe.at + limit + rounding if limit else FOREVER
                )
        if not candidates or kept in (0, own):
            return not kept
        self._free = self._free or self._changes.free_at(probe.at)
        return fit(within(candidates.open, ~kept), self._free) is not None

    def _may_want(self, other: WaitSlice, at: int, horizon: int) -> NodeSet:
        """The nodes on which it could start by then. A job that fits already is not waiting for any to come free."""
        key, candidates = (other.watch, horizon), other.watch.candidates
        if key not in self._wanted:
            [(_, placed)] = other.watch.history.between(at, at + 1)
            gang = candidates.whole if candidates and placed != FITS else ()
            free = self._free_by(at, horizon) if gang else []
            usable = {
                1 << node
                for members in (gang if fit(gang, free) else ())
                for node in indexes(members.nodes)
                if (room := free[node]) and slots(room, members.shape)
            }
            self._wanted[key] = sum(usable)
        return self._wanted[key]

    def _free_by(self, at: int, horizon: int) -> list[Amounts | None]:
        """What the scheduler could count on by then, from the time limits of the jobs that ran."""
        if horizon not in self._planned:
            staying = self._held.filter(
                pl.col("began_at") <= at,
                pl.col("ended_at") > at,
                pl.col("due_at").fill_null(FOREVER - 1) >= horizon,
            )
            self._planned[horizon] = self._changes.free_beside(staying, at)
        return self._planned[horizon]

    @cached_property
    def _held(self) -> pl.DataFrame:
        began, ended = self._period
        dues = periods.dues(self._site.store, began - 2 * self._site.patience, ended)
        return self._changes.held.join(dues, on="attempt_no", how="left")
