"""Whether backfill would have taken a job: it would have ended before any job ahead could start."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import polars as pl

from waitlens.cluster.fit import fit
from waitlens.cluster.nodes import in_force
from waitlens.cluster.resources import Amounts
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
    """An instant at which a job fitted, and the place of the job that was first in its line."""

    at: int
    part: WaitSlice
    head: int


class BackfillTest:
    def __init__(
        self, site: Site, changes: NodeChanges, ranked: list[WaitSlice], began: int, ended: int
    ) -> None:
        self._site, self._changes, self._ranked, self._period = site, changes, ranked, (began, ended)
        self._could_start: dict[tuple[FitWatch, int], bool] = {}  # these two at one instant, by the horizon
        self._planned: dict[int, list[Amounts | None]] = {}

    @staticmethod
    def depths(site: Site, at: int) -> dict[str | None, int]:
        return {field: most for key, field in _DEPTHS.items() if (most := site.setting(key, at=at))}

    def failing(self, probes: list[Probe]) -> Iterator[Probe]:
        """Those whose job backfill would have tried, and started."""
        arriving = (
            sorted(range(len(self._ranked)), key=lambda place: -self._ranked[place].began) if probes else []
        )
        waiting: list[int] = []
        for at, alike in groupby(sorted(probes, key=attrgetter("at")), attrgetter("at")):
            self._could_start.clear()
            self._planned.clear()
            # Mostly the first in line settles it, and the rest of the line need not be listed.
            doubtful = {
                probe.part: probe for probe in alike if not self._would_delay(probe, self._ranked[probe.head])
            }
            if doubtful:
                while arriving and self._ranked[arriving[-1]].began <= at:
                    waiting.append(arriving.pop())
                waiting = sorted(place for place in waiting if self._ranked[place].ended > at)
                yield from self._along_the_line(at, doubtful, [self._ranked[place] for place in waiting])

    def _along_the_line(
        self, at: int, probes: dict[WaitSlice, Probe], line: list[WaitSlice]
    ) -> Iterator[Probe]:
        depths, tried = self.depths(self._site, at), Counter[tuple[str | None, object]]()
        ahead: dict[FitWatch, WaitSlice] = {}
        for part in line:
            [(_, _, block)] = part.states(at, at + 1, with_nodes=False)
            keys = [(field, field and getattr(part.attempt.who, field)) for field in depths]
            is_tried = all(tried[key] < depths[key[0]] for key in keys)
            if (
                is_tried
                and part in probes
                and not any(self._would_delay(probes[part], other) for other in ahead.values())
            ):
                yield probes[part]
            if not block:
                tried.update(keys)
                ahead.setdefault(part.watch, part)

    def _would_delay(self, probe: Probe, other: WaitSlice) -> bool:
        """A job that fits already is not waiting for these nodes to come free."""
        ours, candidates = probe.part.contest, other.watch.candidates
        if not (ours and other.contest and candidates and ours[0] & other.contest[0]):
            return False
        key = other.watch, probe.at + (probe.part.attempt.time_limit or 0)
        if key not in self._could_start:
            [(_, placed)] = other.watch.history.between(probe.at, probe.at + 1)
            self._could_start[key] = (
                placed != FITS and fit(candidates.whole, self._free_by(probe.at, key[1])) is not None
            )
        return self._could_start[key]

    def _free_by(self, at: int, horizon: int) -> list[Amounts | None]:
        """What the scheduler could count on by then, from the time limits of the jobs that ran."""
        if horizon not in self._planned:
            fleet, taken = self._site.fleet, self._changes.taken
            staying = self._held.filter(
                pl.col("began_at") <= at,
                pl.col("ended_at") > at,
                (pl.col("due_at") >= horizon).fill_null(True),
            )
            sums = {
                node: tuple(amounts)
                for node, *amounts in staying.group_by("node").agg(pl.col(taken).sum()).iter_rows()
            }
            self._planned[horizon] = [
                (fleet.left(node, sums[node]) if node in sums else size)
                if in_force(fleet.nodes[node], at)
                else None
                for node, size in enumerate(fleet.capacity)
            ]
        return self._planned[horizon]

    @cached_property
    def _held(self) -> pl.DataFrame:
        began, ended = self._period
        dues = periods.dues(self._site.store, began - 2 * self._site.patience, ended)
        return self._changes.held.join(dues, on="attempt_no", how="left")
