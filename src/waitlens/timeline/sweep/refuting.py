"""Tests each derived cause against how the wait ended. One that fails shows that our picture of that job is wrong.

Each test looks only at the last few passes of a wait, so the order of loads cannot matter.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import polars as pl

from waitlens.cluster.fit import NodeSet, fit, indexes, within
from waitlens.cluster.limits import LimitBlock
from waitlens.cluster.meters import Budget, Meter
from waitlens.cluster.nodes import is_mixed
from waitlens.cluster.resources import GPUS
from waitlens.model.causes import CAUSES
from waitlens.store.reads.waiting import WaitingAttempt
from waitlens.timeline.eras import Eras
from waitlens.timeline.ladder import FITS, LIMIT_TEST, NODES_TEST, ORDER_TEST, ROOM_TEST
from waitlens.timeline.site import Site
from waitlens.timeline.sweep.backfill_test import BackfillTest, Probe
from waitlens.timeline.sweep.node_changes import NodeChanges
from waitlens.timeline.sweep.order import NOBODY, Heads
from waitlens.timeline.sweep.slices import WaitSlice
from waitlens.timeline.turns import CLOCK_SLACK

_TOO_DEEP = "backfill_depth"  # refutes no cause: it is why the job was held behind the others
_NO_ROOM = frozenset(name for name, cause in CAUSES.items() if cause.lacks_room)


class Refutation(NamedTuple):
    job_no: int
    attempt_no: int
    test: str
    found_at: int


class Refuter:
    def __init__(self, site: Site, eras: Eras, changes: NodeChanges | None, began: int, ended: int) -> None:
        self._site, self._eras, self._changes, self._began, self._ended = site, eras, changes, began, ended
        self._patience = site.patience
        self._times: dict[tuple[NodeSet, str], list[int]] = {}

    def run(
        self, slices: list[WaitSlice], ranked: list[WaitSlice], heads: Heads, eased: dict[Meter, list[int]]
    ) -> list[Refutation]:
        found: list[Refutation] = []
        roomless, probes = [], []
        for index, part in enumerate(slices):
            attempt, end = part.attempt, part.ended
            if part.stuck and part.contest:
                found += self._passed_over(part, part.contest[0])
            if end not in (attempt.waited_until, attempt.admitted_at) or not self._began <= end < self._ended:
                continue
            placed, block = part.watch.history.at(end - 1), part.limits and part.limits.history.at(end - 1)
            has_moved_on = end in (attempt.started_at, attempt.admitted_at) and not self._was_edited(
                attempt, end
            )
            if block and has_moved_on and not self._has_eased(block, end, eased):
                found.append(_refutation(attempt, LIMIT_TEST, end))
            if placed in _NO_ROOM and has_moved_on and end == attempt.started_at:
                roomless.append(attempt)
            elif placed == FITS and not block and (probe := self._long_fit(slices, index, heads)):
                probes.append(probe)
        if self._changes:
            found += self._started_without_room(self._changes, roomless)
            backfill = BackfillTest(self._site, self._changes, ranked, self._began, self._ended)
            found += self._not_behind_others(backfill, list(filter(_is_behind, probes)), ranked)
            choosy = [each for each in probes if self._waited_for_its_nodes(self._changes, each)]
            found += [
                _refutation(part.attempt, NODES_TEST, part.attempt.waited_until)
                for (_, part, _), is_tried in backfill.harmless(choosy, whatever_rank=True)
                if is_tried
            ]
        return found

    def _was_edited(self, attempt: WaitingAttempt, end: int) -> bool:
        if not (attempt.edits or attempt.priority_edits):
            return False
        times = (*(edit.at for edit in attempt.edits), *(time for time, _ in attempt.priority_edits))
        return max(times) >= end - self._patience

    def _has_eased(self, block: LimitBlock, end: int, eased: dict[Meter, list[int]]) -> bool:
        """A wait for a limit ends soon after its use falls, or the limit changes."""
        era = self._eras.at(end - 1)
        if era.began >= end - self._patience or era.ended <= end + self._patience:
            return True
        return any(
            isinstance(meter, Budget)
            or _any_between(eased.get(meter, []), end - self._patience, end + CLOCK_SLACK)
            for meter in (*block.broken, *block.in_the_way)
        )

    def _started_without_room(
        self, changes: NodeChanges, attempts: list[WaitingAttempt]
    ) -> Iterator[Refutation]:
        """A wait for room ends soon after something comes free on the nodes that the job gets."""
        starts = pl.DataFrame(
            [(each.attempt_no, each.waited_until) for each in attempts],
            {"attempt_no": pl.Int64, "start": pl.Int64},
            orient="row",
        )
        members = starts.join(changes.held.select("attempt_no", "node"), on="attempt_no")
        gains = pl.concat([changes.gains, changes.held.select("node", at="ended_at")]).sort("at")
        # Its own end is no gain to it, however short it ran.
        own_end = changes.held.group_by("attempt_no").agg(own_end=pl.min("ended_at"))
        last = (
            members.join(own_end, on="attempt_no")
            .with_columns(
                latest=pl.min_horizontal(
                    pl.col("start") + CLOCK_SLACK, pl.max_horizontal(pl.col("own_end") - 1, "start")
                )
            )
            .sort("latest")
            .join_asof(gains, left_on="latest", right_on="at", by="node", check_sortedness=False)
        )
        gained = last.group_by("attempt_no").agg(
            gained=(pl.col("at") >= pl.col("start") - self._patience).any()
        )
        refuted = set(gained.filter(~pl.col("gained"))["attempt_no"])
        return (
            _refutation(each, ROOM_TEST, each.waited_until) for each in attempts if each.attempt_no in refuted
        )

    def _passed_over(self, part: WaitSlice, nodes: NodeSet) -> Iterator[Refutation]:
        """It was first and fitted, and others started on its nodes. So it was never the line that held it."""
        starts = self._on(nodes, "starts")
        for since, until in part.stuck:
            first = bisect_left(starts, max(since, self._began))
            if first < len(starts) and starts[first] < min(until, self._ended):
                yield _refutation(part.attempt, ORDER_TEST, starts[first])
                return

    def _long_fit(self, slices: list[WaitSlice], index: int, heads: Heads) -> Probe | None:
        """If it fitted for its last several passes, or for a whole wait of more than one."""
        last = part = slices[index]
        attempt, end = last.attempt, last.ended
        at = max(end - self._patience - 1, attempt.ready_at)
        if end - at <= self._site.pass_seconds or self._was_edited(attempt, end):
            return None
        while True:
            states = part.states(max(at, part.began), part.ended)
            if (
                [state[1:] for state in states] != [(FITS, None)]
                or part.facts.unadmitted
                or part.facts.victims
            ):
                return None
            if part.began <= at:
                break
            index -= 1
            if index < 0 or (slices[index].attempt, slices[index].ended) != (attempt, part.began):
                return None
            part = slices[index]
        if (
            part.contest not in heads
            or not part.contest
            or part.contest[1]
            or not part.facts.coverage.keeps_line
        ):
            return None
        return Probe(at, part, heads[part.contest].at(at))

    def _waited_for_its_nodes(self, changes: NodeChanges, probe: Probe) -> bool:
        """Whether it started as a node came free that had no room for it from the first, or GPUs of several models.

        For several nodes, that could as well be a rule of placement.
        """
        attempt, candidates = probe.part.attempt, probe.part.watch.candidates
        is_told = attempt.request_complete or attempt.reason_cause or attempt.edits
        if is_told or probe.part.facts.coverage.is_partial() or attempt.started_at is None or not candidates:
            return False
        node = self._only_nodes.get(attempt.attempt_no)
        if node is None:
            return False
        there = self._held_by_node[node,].filter(
            pl.col("began_at") <= attempt.ready_at, pl.col("released_at") > probe.at
        )
        leaving = there.filter(pl.col("released_at") <= attempt.started_at + CLOCK_SLACK)
        takes_any_model = attempt.request.gpus and not attempt.request.gpu_model
        if takes_any_model and is_mixed(self._site.fleet.nodes[node]) and leaving[changes.taken[GPUS]].sum():
            return True
        gang = within(candidates.whole, 1 << node)
        return bool(leaving.height) and fit(gang, changes.free_beside(there, probe.at)) is None

    @cached_property
    def _only_nodes(self) -> dict[int, int]:
        """By attempt_no, for those that got one node."""
        held = self._held.filter(pl.col("attempt_no").is_unique())
        return dict(held.select("attempt_no", "node").iter_rows())

    @cached_property
    def _held_by_node(self) -> dict[tuple[object, ...], pl.DataFrame]:
        return self._held.partition_by("node", as_dict=True)

    @cached_property
    def _held(self) -> pl.DataFrame:
        assert self._changes
        return self._changes.held_in_force()

    def _not_behind_others(
        self, backfill: BackfillTest, probes: list[Probe], ranked: list[WaitSlice]
    ) -> Iterator[Refutation]:
        """A job does not pass another with nothing changed, and backfill takes one that would not delay it."""
        doubtful, lacks_running_jobs = [], self._site.setting("only_ended_jobs")
        taken = self._nodes_taken({ranked[probe.head].attempt.attempt_no for probe in probes})
        for probe in probes:
            attempt, head = probe.part.attempt, ranked[probe.head].attempt
            has_passed = attempt.started_at is not None and head.waited_until > attempt.started_at
            own = probe.part.contest[0] if probe.part.contest else 0
            # The job ahead may share a few nodes with it, and have been waiting for others.
            went_first = head.started_at is not None and head.started_at <= attempt.waited_until
            if went_first and own & taken.get(head.attempt_no, 0):
                continue
            if has_passed and (lacks_running_jobs or self._nothing_changed(probe)):
                yield _refutation(attempt, ORDER_TEST, attempt.waited_until)
            elif attempt.time_limit and (
                has_passed or self._site.setting("backfill", at=probe.at) not in (None, "none")
            ):
                doubtful.append(probe)
        for (_, part, _), is_tried in backfill.harmless(doubtful):
            yield _refutation(part.attempt, ORDER_TEST if is_tried else _TOO_DEEP, part.attempt.waited_until)

    def _nodes_taken(self, attempt_nos: set[int]) -> dict[int, NodeSet]:
        found: dict[int, NodeSet] = defaultdict(int)
        held = self._held.filter(pl.col("attempt_no").is_in(attempt_nos)) if attempt_nos else None
        for attempt_no, node in () if held is None else held.select("attempt_no", "node").iter_rows():
            found[attempt_no] |= 1 << node
        return found

    def _nothing_changed(self, probe: Probe) -> bool:
        """Where use decides priority, or backfill tries only some jobs, the order changes unseen."""
        part, site = probe.part, self._site
        if (
            site.setting("weight.fair_share", at=probe.at)
            or BackfillTest.depths(site, probe.at)
            or not part.contest
        ):
            return False
        gains, starts = self._on(part.contest[0], "gains"), self._on(part.contest[0], "starts")
        end = part.attempt.waited_until
        return not (_any_between(gains, probe.at, end) or _any_between(starts, probe.at, end - 1))

    def _on(self, nodes: NodeSet, what: str) -> list[int]:
        """The times of all `gains` or `starts` on these nodes, in order."""
        if self._changes and (nodes, what) not in self._times:
            rows = (
                self._changes.gains if what == "gains" else self._changes.held.select("node", at="began_at")
            )
            self._times[nodes, what] = (
                rows.filter(pl.col("node").is_in(list(indexes(nodes))))["at"].unique().sort().to_list()
            )
        return self._times.get((nodes, what), [])


def _is_behind(probe: Probe) -> bool:
    return probe.head != NOBODY and not any(since <= probe.at < until for since, until in probe.part.first)


def _refutation(attempt: WaitingAttempt, test: str, at: int) -> Refutation:
    return Refutation(attempt.job_no, attempt.attempt_no, test, at)


def _any_between(times: list[int], first: int, last: int) -> bool:
    return bisect_left(times, first) < bisect_right(times, last)
