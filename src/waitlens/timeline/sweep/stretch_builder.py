"""Joins what the nodes, the limits and the order said of each slice into its stretches."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Final, NamedTuple

from waitlens.cluster.limits import LimitBlock
from waitlens.model.units import LONG_AGO
from waitlens.store.reads.waiting import WaitingAttempt
from waitlens.timeline.intervals import Interval, gaps, union
from waitlens.timeline.ladder import FITS, FITS_FIRST, FITS_TOO_LONG, Placed, Verdict, WaitFacts, judge
from waitlens.timeline.site import LEAST_PATIENCE
from waitlens.timeline.sweep.limit_watches import LimitWatch
from waitlens.timeline.sweep.slices import Contest, State, WaitSlice
from waitlens.timeline.sweep.tallies import FitWatch

RETRY_SECONDS: Final = 600  # the longest back-off of a controller that retries a refused job
_LONGEST_COPY = 4  # changes; a job that waits through more refers to a shared track instead


class _Track(NamedTuple):
    number: int
    part: WaitSlice  # any of those that share it
    facts: WaitFacts
    waits: list[Interval]


class StretchBuilder:
    """Verdicts, contests and tracks are numbered, which keeps the rows small."""

    def __init__(self, pass_seconds: int, patience: int) -> None:
        self.stretches: list[tuple[int, int, int, int, int | None, int | None, int | None]] = []
        self.verdicts: dict[Verdict, int] = {}
        self.contests: dict[Contest, int] = {}
        self._pass_seconds, self._patience = pass_seconds, patience
        self._short_patience = max(pass_seconds, LEAST_PATIENCE)
        self._judged: dict[tuple[int, Placed, LimitBlock | None], int] = {}
        self._latencies: set[int] = set()
        self._tracks: dict[tuple[FitWatch, LimitWatch | None, int], _Track] = {}
        self._stalled_facts: dict[int, WaitFacts] = {}
        # Whose unopposed time was built last, until when, its verdict, and when its fit turns unknown.
        self._left_off: tuple[WaitingAttempt | None, int, int | None, int | None] = None, 0, None, None

    def record(self, attempt: WaitingAttempt, began: int, ended: int, verdict: Verdict) -> None:
        self.stretches.append(
            (attempt.job_no, attempt.attempt_no, began, ended, self.number(verdict), None, None)
        )

    def mark_last_passes(self, parts: list[WaitSlice]) -> None:
        """The slices of one attempt come together, in time order."""
        for index, part in enumerate(parts):
            if part.ended == part.attempt.started_at:
                self._mark_last_pass(parts, index)

    def build_unopposed(self, parts: list[WaitSlice]) -> None:
        """The times at which no job was ahead."""
        for part in parts:
            retrying = part.facts.unadmitted
            if (retrying or not part.facts.coverage.keeps_line) and not part.facts.strict_queue:
                part.first = ((part.began, part.ended),)
            elif len(part.first) > 1:
                part.first = tuple(union(part.first))
            for began, ended in part.first:
                self._unopposed(part, began, ended, retrying)

    def build_opposed(self, parts: list[WaitSlice]) -> None:
        """The rest of each slice."""
        for part in parts:
            for began, ended in gaps(part.first, part.began, part.ended):
                if not part.stalled:
                    self._opposed(part, part.facts, began, ended)
                    continue
                stalled = [
                    (max(a, began), min(b, ended))
                    for a, b in union(part.stalled)
                    if max(a, began) < min(b, ended)
                ]
                for since, until in stalled:
                    self._opposed(part, self._stalled(part.facts), since, until)
                for since, until in gaps(stalled, began, ended):
                    self._opposed(part, part.facts, since, until)

    def _stalled(self, facts: WaitFacts) -> WaitFacts:
        if id(facts) not in self._stalled_facts:
            self._stalled_facts[id(facts)] = facts._replace(stalled=True)
        return self._stalled_facts[id(facts)]

    def tracks(self) -> tuple[list[int], list[int], list[int | None]]:
        """Columns of track, time and verdict, for the times that some stretch refers to. None ends a run."""
        numbers: list[int] = []
        times: list[int] = []
        verdicts: list[int | None] = []
        for number, part, facts, waits in self._tracks.values():
            for began, ended in union(waits):
                if part.limits and part.limits.history.ever(began, ended):
                    changes, found = zip(*self._judge_all(facts, part.states(began, ended)), strict=True)
                    times += changes
                    verdicts += found
                else:  # the common case, in runs
                    history = part.watch.history
                    first, last = history.span(began, ended)
                    answers = history.values[first:last]
                    judged = {placed: self._judge(facts, placed, None) for placed in set(answers)}
                    times += [began, *history.times[first + 1 : last]]
                    verdicts += map(judged.__getitem__, answers)
                times.append(ended)
                verdicts.append(None)
            numbers += [number] * (len(times) - len(numbers))
        return numbers, times, verdicts

    def _mark_last_pass(self, parts: list[WaitSlice], index: int) -> None:
        """A fit that ends in the job's own start within one pass is latency, whoever else waits."""
        attempt, began = parts[index].attempt, parts[index].ended
        too_early = began - self._pass_seconds - 1
        fitting = []
        while index >= 0 and (part := parts[index]).attempt is attempt and part.ended == began > too_early:
            for at, placed, block in reversed(part.states(max(part.began, too_early), part.ended)):
                if placed != FITS or block:
                    break
                began = at
            if began < part.ended:
                fitting.append((part, began))
            index -= 1
        for part, since in fitting if began > too_early else ():
            part.first += ((since, part.ended),)
            part.is_quick = began <= max(attempt.submitted_at, attempt.eligible_at or LONG_AGO)

    def _opposed(self, part: WaitSlice, facts: WaitFacts, began: int, ended: int) -> None:
        first, last = part.watch.history.span(began, ended)
        changes, limits = last - first, part.limits
        if limits and not limits.history.ever(began, ended):
            limits = None
        elif limits:
            first, last = limits.history.span(began, ended)
            changes += last - first
        # A verdict that names jobs is for this job alone, so there would be nobody to share its track.
        if changes <= _LONGEST_COPY or facts.victims or (facts.claim and facts.claim.blockers):
            self._emit(part, self._judge_all(facts, part.states(began, ended)), ended)
            return
        key = part.watch, limits, id(facts)
        if key not in self._tracks:
            self._tracks[key] = _Track(len(self._tracks), replace(part, limits=limits), facts, [])
        track, attempt = self._tracks[key], part.attempt
        track.waits.append((began, ended))
        self.stretches.append(
            (attempt.job_no, attempt.attempt_no, began, ended, None, self._contest(part), track.number)
        )

    def _unopposed(self, part: WaitSlice, began: int, ended: int, retrying: bool) -> None:
        """No job is ahead. While `retrying` its admission, a fit continues the cause before it."""
        attempt, verdicts, first_row = part.attempt, [], len(self.stretches)
        last_attempt, last_ended, verdict, deadline = self._left_off
        if last_attempt is not attempt or last_ended != began:
            verdict = deadline = None
        states = part.states(began, ended)
        patience = self._short_patience if part.facts.coverage.is_partial() else self._patience
        for (at, placed, block), until in zip(
            states, [*(state[0] for state in states[1:]), ended], strict=True
        ):
            if placed != FITS or block:
                verdict, deadline = self._judge(part.facts, placed, block), None
            elif verdict is None or (deadline is None and not retrying):
                verdict, deadline = self._judge(part.facts, FITS_FIRST, None), at + patience
            elif deadline is None:
                deadline = at + RETRY_SECONDS
            if deadline is None or at < deadline:
                verdicts.append((at, verdict))
            if deadline is not None and deadline < until:
                verdicts.append((max(at, deadline), self._judge(part.facts, FITS_TOO_LONG, None)))
                part.stuck += ((max(at, deadline), until),)
        self._left_off = attempt, ended, verdict, deadline
        self._emit(part, verdicts, ended)
        for index in reversed(range(first_row, len(self.stretches)) if part.stuck else ()):
            if self.stretches[index][4] == self._judge(part.facts, FITS_TOO_LONG, None):
                self._doubt_latency(index)

    def _doubt_latency(self, index: int) -> None:
        """This row's fit went on too long, so it was no latency at its start either."""
        rows = self.stretches
        _, attempt_no, since, _, verdict, *_ = rows[index]
        while (index := index - 1) >= 0 and (row := rows[index])[4] in self._latencies:
            if (row[1], row[3]) != (attempt_no, since):
                break
            rows[index], since = (*row[:4], verdict, *row[5:]), row[2]

    def _emit(self, part: WaitSlice, verdicts: list[tuple[int, int]], ended: int) -> None:
        job_no, attempt_no, contest = part.attempt.job_no, part.attempt.attempt_no, self._contest(part)
        self.stretches += [(job_no, attempt_no, *tile, contest, None) for tile in _tiles(verdicts, ended)]

    def _contest(self, part: WaitSlice) -> int | None:
        return self.contests.setdefault(part.contest, len(self.contests)) if part.contest else None

    def _judge_all(self, facts: WaitFacts, states: Iterable[State]) -> list[tuple[int, int]]:
        return [(at, self._judge(facts, placed, block)) for at, placed, block in states]

    def _judge(self, facts: WaitFacts, placed: Placed, block: LimitBlock | None) -> int:
        key = id(facts), placed, block  # facts are shared, and costly to hash
        number = self._judged.get(key)
        if number is None:
            verdict = judge(facts, placed, block)
            number = self._judged[key] = self.number(verdict)
            if verdict.cause == "scheduler_latency":
                self._latencies.add(number)
        return number

    def number(self, verdict: Verdict) -> int:
        if verdict.fallback and verdict not in self.verdicts:
            self.number(verdict.fallback)
        return self.verdicts.setdefault(verdict, len(self.verdicts))


def _tiles(verdicts: list[tuple[int, int]], ended: int) -> list[tuple[int, int, int]]:
    """From, until and verdict, with equal neighbours joined."""
    tiles = []
    began, current = verdicts[0]
    for at, verdict in verdicts:
        if verdict != current:
            tiles.append((began, at, current))
            began, current = at, verdict
    tiles.append((began, ended, current))
    return tiles
