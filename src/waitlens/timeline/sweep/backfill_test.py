"""Whether backfill would have taken a job: it had room that no job ahead could use before it would have ended."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import groupby, islice
from math import ceil
from operator import attrgetter
from typing import NamedTuple

from waitlens.cluster.fit import nodes_of
from waitlens.model.units import FOREVER
from waitlens.store.reads import periods
from waitlens.timeline.ladder import FITS
from waitlens.timeline.site import Site
from waitlens.timeline.sweep.node_changes import NodeChanges
from waitlens.timeline.sweep.outlook import Outlook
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


def deepest(site: Site) -> int:
    """The highest bound that was ever set on how many jobs backfill tries."""
    return int(max(site.ever_set(*_DEPTHS), default=0))


class BackfillTest:
    def __init__(
        self, site: Site, changes: NodeChanges, ranked: list[WaitSlice], began: int, ended: int
    ) -> None:
        self._site, self._changes, self._ranked, self._period = site, changes, ranked, (began, ended)

    @staticmethod
    def depths(site: Site, at: int) -> dict[str | None, int]:
        return {field: ceil(most) for key, field in _DEPTHS.items() if (most := site.setting(key, at=at))}

    def harmless(self, probes: list[Probe], whatever_rank: bool = False) -> Iterator[tuple[Probe, bool]]:
        """Those whose job would have delayed nobody ahead, each with whether backfill gets as far as that job.

        With `whatever_rank`, every other waiting job counts as ahead.
        """
        if not probes:
            return
        outlook = cache(self._outlook)
        arriving = sorted(range(len(self._ranked)), key=lambda place: -self._ranked[place].began)
        waiting, ends = list[int](), [part.ended for part in self._ranked]
        for at, alike in groupby(sorted(probes, key=attrgetter("at")), attrgetter("at")):
            # Mostly the first in line settles it, and the rest of the line need not be listed.
            doubtful, known = {}, dict[object, bool]()
            for probe in alike:
                key = probe.part.watch, probe.part.attempt.time_limit, probe.head
                if key not in known:
                    known[key] = self._has_room(outlook, probe, self._ranked[probe.head : probe.head + 1])
                if known[key]:
                    doubtful[probe.part] = probe
            if doubtful:
                while arriving and self._ranked[arriving[-1]].began <= at:
                    waiting.append(arriving.pop())
                waiting = [place for place in waiting if ends[place] > at]
                waiting.sort()
                line = [self._ranked[place] for place in waiting]
                if whatever_rank:
                    line.sort(key=doubtful.__contains__)
                yield from self._along_the_line(outlook, at, doubtful, line)

    def _along_the_line(
        self, outlook: Callable[[], Outlook], at: int, probes: dict[WaitSlice, Probe], line: list[WaitSlice]
    ) -> Iterator[tuple[Probe, bool]]:
        ahead: dict[FitWatch, WaitSlice] = {}
        tried: list[WaitSlice] = []
        for part in line:
            if part in probes:
                if self._has_room(outlook, probe := probes.pop(part), ahead.values()):
                    yield probe, self._reaches(part, tried, at)
                if not probes:
                    return
            if not (part.limits and part.limits.history.at(at)):
                tried.append(part)
                if part.watch not in ahead:
                    ahead[part.watch] = part

    def _reaches(self, part: WaitSlice, tried: list[WaitSlice], at: int) -> bool:
        """Whether backfill gets as far as this job, having tried those."""
        for field, most in self.depths(self._site, at).items():
            own = field and getattr(part.attempt.who, field)
            alike = (other for other in tried if not field or getattr(other.attempt.who, field) == own)
            if len(tried) >= most and len(list(islice(alike, most))) == most:
                return False
        return True

    def _has_room(self, outlook: Callable[[], Outlook], probe: Probe, ahead: Iterable[WaitSlice]) -> bool:
        """Off every node that the scheduler may have kept for one of these jobs."""
        at, candidates, limit = probe.at, probe.part.watch.candidates, probe.part.attempt.time_limit
        own = nodes_of(candidates.open) if candidates else 0
        # A job that fits already is not waiting for any node to come free.
        rivals = [
            other.watch.candidates.whole
            for other in ahead
            if other.contest and other.contest[0] & own and other.watch.candidates
            if other.watch.history.at(at) != FITS
        ]
        if not (candidates and rivals):
            return True
        horizon = (
            at + limit + ceil(self._site.setting("backfill.resolution", at=at) or 0) if limit else FOREVER
        )
        (nodes := outlook()).move_to(at)
        left = nodes.with_room(candidates.open)
        for gang in rivals:
            wanted = {
                node
                for members in gang
                for node in left
                if members.nodes >> node & 1 and nodes.places_by(members, node, horizon)
            }
            if wanted and nodes.fits_by(gang, horizon):
                left = {node: free for node, free in left.items() if node not in wanted}
        return nodes.fits_on(candidates.open, left)

    def _outlook(self) -> Outlook:
        began, ended = self._period
        dues = periods.dues(self._site.store, began - 2 * self._site.patience, ended)
        return Outlook(self._site.fleet, self._changes, dues)
