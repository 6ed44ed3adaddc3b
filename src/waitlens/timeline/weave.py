"""Joins what the nodes, the limits and the order said of each piece into its stretches."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Final, NamedTuple

from waitlens.cluster.limits import Check
from waitlens.timeline.history import LONG_AGO, Interval, gaps, union
from waitlens.timeline.holds import Hold
from waitlens.timeline.ladder import FITS, FITS_FIRST, FITS_TOO_LONG, Circumstances, Verdict, judge
from waitlens.timeline.lives import Life
from waitlens.timeline.pieces import Lane, Piece, State
from waitlens.timeline.tallies import Need

RETRY_SECONDS: Final = 600  # the longest back-off of a controller that retries a refused job
_LONGEST_COPY = 4  # changes; a job that waits through more refers to a shared track instead
_PATIENT_PASSES = 3
_LEAST_PATIENCE = 10


def patience_for(pass_seconds: int) -> int:
    """A fit that lasts longer is not the scheduler's latency."""
    return max(_PATIENT_PASSES * pass_seconds, _LEAST_PATIENCE)


class _Track(NamedTuple):
    number: int
    piece: Piece  # any of those that share it
    case: Circumstances
    waits: list[Interval]


class Weaver:
    """Verdicts, lanes and tracks are numbered, which keeps the rows small."""

    def __init__(self, pass_seconds: int) -> None:
        self.stretches: list[tuple[int, int, int, int, int | None, int | None, int | None]] = []
        self.verdicts: dict[Verdict, int] = {}
        self.lanes: dict[Lane, int] = {}
        self._pass_seconds, self._patience = pass_seconds, patience_for(pass_seconds)
        self._short_patience = max(pass_seconds, _LEAST_PATIENCE)
        self._judged: dict[tuple[int, str, Check | None], int] = {}
        self._latencies: set[int] = set()
        self._tracks: dict[tuple[Need, Hold | None, int], _Track] = {}
        self._stalled_cases: dict[int, Circumstances] = {}
        # Whose unopposed time was woven last, until when, its verdict, and when its fit turns unknown.
        self._left_off: tuple[Life | None, int, int | None, int | None] = None, 0, None, None

    def record(self, life: Life, began: int, ended: int, verdict: Verdict) -> None:
        self.stretches.append((life.job_no, life.attempt_no, began, ended, self.number(verdict), None, None))

    def mark_last_passes(self, pieces: list[Piece]) -> None:
        """The pieces of one attempt come together, in time order."""
        for index, piece in enumerate(pieces):
            if piece.ended == piece.life.started_at:
                self._mark_last_pass(pieces, index)

    def weave_unopposed(self, pieces: list[Piece]) -> None:
        """The times at which no job was ahead."""
        for piece in pieces:
            retrying = piece.case.unadmitted
            if retrying and not piece.case.strict_queue:
                piece.first = ((piece.began, piece.ended),)
            elif len(piece.first) > 1:
                piece.first = tuple(union(piece.first))
            for began, ended in piece.first:
                self._unopposed(piece, began, ended, retrying)

    def weave_opposed(self, pieces: list[Piece]) -> None:
        """The rest of each piece."""
        for piece in pieces:
            for began, ended in gaps(piece.first, piece.began, piece.ended):
                if not piece.stalled:
                    self._opposed(piece, piece.case, began, ended)
                    continue
                stalled = [
                    (max(a, began), min(b, ended))
                    for a, b in union(piece.stalled)
                    if max(a, began) < min(b, ended)
                ]
                for since, until in stalled:
                    self._opposed(piece, self._stalled(piece.case), since, until)
                for since, until in gaps(stalled, began, ended):
                    self._opposed(piece, piece.case, since, until)

    def _stalled(self, case: Circumstances) -> Circumstances:
        if id(case) not in self._stalled_cases:
            self._stalled_cases[id(case)] = case._replace(stalled=True)
        return self._stalled_cases[id(case)]

    def tracks(self) -> tuple[list[int], list[int], list[int | None]]:
        """Columns of track, time and verdict, for the times that some stretch refers to. None ends a run."""
        numbers: list[int] = []
        times: list[int] = []
        verdicts: list[int | None] = []
        for number, piece, case, waits in self._tracks.values():
            for began, ended in union(waits):
                if piece.hold and piece.hold.history.ever(began, ended):
                    changes, found = zip(*self._judge_all(case, piece.states(began, ended)), strict=True)
                    times += changes
                    verdicts += found
                else:  # the common case, in slices
                    history = piece.need.history
                    first, last = history.span(began, ended)
                    answers = history.values[first:last]
                    judged = {placed: self._judge(case, placed, None) for placed in set(answers)}
                    times += [began, *history.times[first + 1 : last]]
                    verdicts += map(judged.__getitem__, answers)
                times.append(ended)
                verdicts.append(None)
            numbers += [number] * (len(times) - len(numbers))
        return numbers, times, verdicts

    def _mark_last_pass(self, pieces: list[Piece], index: int) -> None:
        """A fit that ends in the job's own start within one pass is latency, whoever else waits."""
        life, began = pieces[index].life, pieces[index].ended
        too_early = began - self._pass_seconds - 1
        fitting = []
        while index >= 0 and (piece := pieces[index]).life is life and piece.ended == began > too_early:
            for at, placed, broken in reversed(piece.states(max(piece.began, too_early), piece.ended)):
                if placed != FITS or broken:
                    break
                began = at
            if began < piece.ended:
                fitting.append((piece, began))
            index -= 1
        for piece, since in fitting if began > too_early else ():
            piece.first += ((since, piece.ended),)
            piece.is_prompt = began <= max(life.submitted_at, life.eligible_at or LONG_AGO)

    def _opposed(self, piece: Piece, case: Circumstances, began: int, ended: int) -> None:
        first, last = piece.need.history.span(began, ended)
        changes, hold = last - first, piece.hold
        if hold and not hold.history.ever(began, ended):
            hold = None
        elif hold:
            first, last = hold.history.span(began, ended)
            changes += last - first
        # A verdict that names jobs is for this job alone, so there would be nobody to share its track.
        if changes <= _LONGEST_COPY or case.victims or (case.claim and case.claim.blockers):
            self._emit(piece, self._judge_all(case, piece.states(began, ended)), ended)
            return
        key = piece.need, hold, id(case)
        if key not in self._tracks:
            self._tracks[key] = _Track(len(self._tracks), replace(piece, hold=hold), case, [])
        track, life = self._tracks[key], piece.life
        track.waits.append((began, ended))
        self.stretches.append(
            (life.job_no, life.attempt_no, began, ended, None, self._lane(piece), track.number)
        )

    def _unopposed(self, piece: Piece, began: int, ended: int, retrying: bool) -> None:
        """No job is ahead. While `retrying` its admission, a fit continues the cause before it."""
        life, verdicts, first_row = piece.life, [], len(self.stretches)
        last_life, last_ended, verdict, deadline = self._left_off
        if last_life is not life or last_ended != began:
            verdict = deadline = None
        states = piece.states(began, ended)
        patience = self._short_patience if piece.case.outlook.is_partial() else self._patience
        for (at, placed, broken), until in zip(
            states, [*(state[0] for state in states[1:]), ended], strict=True
        ):
            if placed != FITS or broken:
                verdict, deadline = self._judge(piece.case, placed, broken), None
            elif verdict is None or (deadline is None and not retrying):
                verdict, deadline = self._judge(piece.case, FITS_FIRST, None), at + patience
            elif deadline is None:
                deadline = at + RETRY_SECONDS
            if deadline is None or at < deadline:
                verdicts.append((at, verdict))
            if deadline is not None and deadline < until:
                verdicts.append((max(at, deadline), self._judge(piece.case, FITS_TOO_LONG, None)))
                piece.stuck += ((max(at, deadline), until),)
        self._left_off = life, ended, verdict, deadline
        self._emit(piece, verdicts, ended)
        for index in reversed(range(first_row, len(self.stretches)) if piece.stuck else ()):
            if self.stretches[index][4] == self._judge(piece.case, FITS_TOO_LONG, None):
                self._doubt_latency(index)

    def _doubt_latency(self, index: int) -> None:
        """This row's fit went on too long, so it was no latency at its start either."""
        rows = self.stretches
        _, attempt_no, since, _, verdict, *_ = rows[index]
        while (index := index - 1) >= 0 and (row := rows[index])[4] in self._latencies:
            if (row[1], row[3]) != (attempt_no, since):
                break
            rows[index], since = (*row[:4], verdict, *row[5:]), row[2]

    def _emit(self, piece: Piece, verdicts: list[tuple[int, int]], ended: int) -> None:
        job_no, attempt_no, lane = piece.life.job_no, piece.life.attempt_no, self._lane(piece)
        self.stretches += [(job_no, attempt_no, *tile, lane, None) for tile in _tiles(verdicts, ended)]

    def _lane(self, piece: Piece) -> int | None:
        return self.lanes.setdefault(piece.lane, len(self.lanes)) if piece.lane else None

    def _judge_all(self, case: Circumstances, states: Iterable[State]) -> list[tuple[int, int]]:
        return [(at, self._judge(case, placed, broken)) for at, placed, broken in states]

    def _judge(self, case: Circumstances, placed: str, broken: Check | None) -> int:
        key = id(case), placed, broken  # cases are shared, and costly to hash
        number = self._judged.get(key)
        if number is None:
            verdict = judge(case, placed, broken)
            number = self._judged[key] = self.number(verdict)
            if verdict.cause == "scheduler_latency":
                self._latencies.add(number)
        return number

    def number(self, verdict: Verdict) -> int:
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
