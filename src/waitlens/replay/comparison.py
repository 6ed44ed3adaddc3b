"""A scenario beside the baseline: who gains, who loses, and what it costs."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from math import fsum
from typing import Final

from waitlens.model.bands import STARVED_QUANTILE, starved_after
from waitlens.model.units import HOUR
from waitlens.replay import statistics
from waitlens.replay.outcome import Outcome
from waitlens.replay.remarks import Remark, remark
from waitlens.replay.results import Comparison, Cost, GroupChange, Side, Unstarted
from waitlens.replay.statistics import Column, Groups, Waits, absent, over_draws, waits_of, without
from waitlens.replay.world import Submission

_MOST_NAMED: Final = 20
_LEAST_RUN: Final = 10  # seconds; shorter jobs would decide the mean slowdown
_LEAST_MOVE: Final = 1  # seconds of one job's wait
_SLOWER: Final = 1.02  # a smaller rise in the time to completion is noise


class Comparer:
    """Waits are compared over the jobs that both sides start. The others are counted beside them."""

    def __init__(self, jobs: list[Submission], unit: str, groups: Groups, baseline: list[Outcome]) -> None:
        self._jobs, self._unit, self._groups, self._baseline = jobs, unit, groups, baseline
        self._numbers = [spec.no for spec in jobs]
        self._unstarted = absent(self._numbers, (outcome.waits for outcome in baseline))
        self._started = without(self._numbers, self._unstarted)
        self._unfinished = absent(self._numbers, (outcome.ends for outcome in baseline))
        self._before = self._columns(baseline)
        self._waits = waits_of(self._started, self._before)
        ordered = sorted(map(self._before[0].__getitem__, self._started)) or [0]
        self.starved_after = starved_after(statistics.quantile(ordered, STARVED_QUANTILE))
        self.baseline = self._side(self._started, self._waits, baseline, self._unstarted, self._unfinished)

    def compare(self, outcomes: list[Outcome], own_groups: Groups) -> Comparison:
        left_out = absent(self._numbers, (outcome.waits for outcome in outcomes))
        unfinished = absent(self._numbers, (outcome.ends for outcome in outcomes)) | self._unfinished
        both, columns = without(self._started, left_out), self._columns(outcomes)
        old, before, new = self._waits, self.baseline, waits_of(both, columns)
        if unfinished != self._unfinished or len(both) != len(self._started):
            old = waits_of(both, self._before)
            before = self._side(both, old, self._baseline, self._unstarted, unfinished)
        after = self._side(both, new, outcomes, left_out, unfinished)
        stranded, cut_off = len(self._started) - len(both), len(unfinished - self._unfinished - left_out)
        costs = tuple(self._costs(stranded, cut_off, before, after, outcomes))
        was, now = (over_draws([each.waits for each in side]) for side in (self._baseline, outcomes))
        moves = [move for no in both if abs(move := now[no] - was[no]) >= _LEAST_MOVE]
        verdict = statistics.verdict(old, new)
        groups = list(self._changes(self._groups | own_groups, columns, left_out))
        named = _telling(groups)
        return Comparison(
            verdict="mixed"
            if verdict == "better" and costs
            else "noise"
            if verdict == "same" and moves
            else verdict,
            costs=costs,
            before=before,
            after=after,
            saved=statistics.gains(old, new),
            jobs=len(both),
            sooner=sum(move < 0 for move in moves),
            later=sum(move > 0 for move in moves),
            no_longer_start=stranded,
            no_longer_finish=cut_off,
            groups=groups,
            winners=[row for row in named if row.verdict == "better"][:_MOST_NAMED],
            losers=[row for row in named if row.verdict == "worse" or row.no_longer_start][:_MOST_NAMED],
        )

    def _costs(
        self, stranded: int, cut_off: int, before: Side, after: Side, outcomes: list[Outcome]
    ) -> Iterator[Cost]:
        if stranded:
            yield "unstarted"
        if cut_off:
            yield "unfinished"
        if min(each.lost for each in outcomes) > max(each.lost for each in self._baseline) * _SLOWER:
            yield "lost_work"
        if before.completion and after.completion and after.completion > before.completion * _SLOWER:
            yield "slower"

    def _columns(self, outcomes: list[Outcome]) -> list[Column]:
        return [statistics.column(each.waits, max(self._numbers, default=0) + 1) for each in outcomes]

    def _changes(self, groups: Groups, columns: list[Column], left_out: set[int]) -> Iterator[GroupChange]:
        for group, members in groups.items():
            if started := without(members, self._unstarted):
                jobs = without(started, left_out)
                before, after = waits_of(jobs, self._before), waits_of(jobs, columns)
                verdict, stranded = (
                    statistics.verdict(before, after) if jobs else "worse",
                    len(started) - len(jobs),
                )
                verdict = "mixed" if stranded and verdict == "better" else verdict
                yield GroupChange(group, len(jobs), stranded, before.figures, after.figures, verdict)

    def _side(
        self, jobs: list[int], waits: Waits, outcomes: list[Outcome], never: set[int], unfinished: set[int]
    ) -> Side:
        named = islice((spec for spec in self._jobs if spec.no in never), min(len(never), _MOST_NAMED))
        ends = over_draws([outcome.ends for outcome in outcomes])
        finished = [spec for spec in self._jobs if spec.no not in unfinished]
        taken = [ends[spec.no] - spec.submitted_at for spec in finished]
        slowdowns = [
            max(1, each / max(spec.run, _LEAST_RUN)) for each, spec in zip(taken, finished, strict=True)
        ]
        work = fsum(
            spec.run * (getattr(spec.request, self._unit) or 0) for spec in self._jobs if spec.no in ends
        )
        used = [outcome.share(outcome.used) for outcome in outcomes]
        return Side(
            wait=waits.figures,
            mean_range=(round(min(waits.means), 1), round(max(waits.means), 1)),
            completion=_mean(taken, 1) if finished else None,
            slowdown=_mean(slowdowns, 2) if finished else None,
            work_hours=round(work / HOUR, 2),
            utilisation=_known_mean(used),
            fragmentation=_known_mean([outcome.fragmentation for outcome in outcomes]),
            preemptions=_mean([outcome.preemptions for outcome in outcomes], 1),
            lost_hours=_mean([outcome.lost_hours for outcome in outcomes], 2),
            starved=_mean([sum(each.waits[no] > self.starved_after for no in jobs) for each in outcomes], 1),
            figures={
                code: _mean([each.figures[code] for each in outcomes], 2) for code in outcomes[0].figures
            },
            never_started=len(never),
            never=[Unstarted(spec.job_id, _why_never(spec.no, outcomes)) for spec in named],
        )


def _why_never(no: int, outcomes: list[Outcome]) -> Remark:
    return next((outcome.never[no] for outcome in outcomes if no in outcome.never), remark("dropped"))


def _mean(values: list[float], digits: int) -> float:
    return round(fsum(values) / len(values), digits)


def _known_mean(shares: list[float | None]) -> float | None:
    return None if None in shares else _mean([share or 0 for share in shares], 4)


def _telling(rows: Iterable[GroupChange]) -> list[GroupChange]:
    """The largest change first. A dimension with one group says nothing of who."""
    rows = sorted(rows, key=lambda row: (-row.no_longer_start, -row.moved))
    sizes = Counter(row.group.dimension for row in rows)
    return [row for row in rows if sizes[row.group.dimension] > 1]
