"""The store's attempts as submissions: what was asked, when, and how long it ran."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from math import inf
from typing import Any, Final, NamedTuple

from waitlens.cluster.request import Request
from waitlens.cluster.resources import MILLI, Amounts
from waitlens.model.wording import count
from waitlens.replay.gates import Gate, Gates
from waitlens.replay.job import UNLIMITED
from waitlens.replay.world import Running, Submission
from waitlens.store.open import Store, key_of

_OPEN: Final = ("pending", "running", "suspended")
_OVERRUN: Final = 60  # seconds by which a scheduler may be late in enforcing a time limit
_STILL_SEEN: Final = 600  # the files of one export are taken minutes apart

# The attempts that are not over at $began, of the jobs submitted before $ended.
_IN_PERIOD: Final = f"""
    cluster = $cluster and (submitted_at < $ended or attempt > 1)
    and (submitted_at >= $began or coalesce(released_at, ran_until, waited_until) > $began
         or (state in {_OPEN} and coalesce(ran_until, waited_until) >= $began - {_STILL_SEEN}))"""
_ATTEMPTS: Final = f"""
    select name, tenant, owner, project, job_type, queue, qos,
           priority, coalesce(process_at - started_at, 0), coalesce(released_at - ran_until, 0), reservation,
           array_id, array_limit, deadline, value, checkpoint_seconds, interruptible, min_gpus,
           job_no, attempt_no, job_id, submitted_at, time_limit, state, eligible_at, gate_cause, depends_on,
           started_at, waited_until, ran_until, flavors,
           coalesce(ran_until - started_at - least(coalesce(suspended_seconds, 0), ran_until - started_at),
                    run_seconds),
           {key_of(Request)}
    from internal.requests where {_IN_PERIOD} order by submitted_at, length(job_id), job_id, attempt"""
_LABELS, _RELEASE, _DETAILS, _FATE = 7, 9, 18, 32  # positions in its rows


class _Fate(NamedTuple):
    """What became of an attempt."""

    job_no: int
    attempt_no: int
    job_id: str
    submitted_at: int
    time_limit: int | None
    state: str
    eligible_at: int | None
    gate_cause: str | None
    depends_on: list[str] | None
    started_at: int | None
    waited_until: int
    ran_until: int | None
    flavors: list[str] | None
    run: int | None


@dataclass
class Workload:
    submissions: list[Submission] = field(default_factory=list)  # `no` is the position
    recorded: list[float | None] = field(default_factory=list)  # each one's wait, if it started
    numbers: dict[int, int] = field(default_factory=dict)  # `no` by the store's job_no
    assumptions: list[str] = field(default_factory=list)


class WorkloadReader:
    """With `evicts`, the rules explain preemptions, so the replay makes its own and drops the recorded ones.

    With `cautious`, a job whose run time is not known runs for its whole time limit.
    """

    def __init__(self, store: Store, began: int, ended: int, *, evicts: bool, cautious: bool = False) -> None:
        self._store, self._began, self._ended = store, began, ended
        self._evicts, self._cautious = evicts, cautious
        self._workload = Workload()
        self._ends: list[int | None] = []
        self._evicted: dict[int, list[int]] = defaultdict(list)  # the latest runs of a job, if preempted
        self._resumed: set[int] = set()
        self._guessed: set[int] = set()
        self._stopped: set[int] = set()
        self._unexplained: set[int] = set()  # preempted, by no rule that is known

    def read(self) -> Workload:
        workload = self._workload
        labels: dict[tuple[Any, ...], tuple[Any, ...]] = {}
        gates: dict[int, Gate] = {}
        holds, edits = self._holds(), self._edits()
        requests = self._store.distinct(
            Request, f"internal.requests where {_IN_PERIOD}", began=self._began, ended=self._ended
        )
        for row in self._rows():
            fate = _Fate._make(row[_DETAILS:_FATE])
            if (no := workload.numbers.get(fate.job_no)) is not None:
                self._add_attempt(no, fate, row[_RELEASE])
            elif fate.submitted_at < self._ended:
                no = workload.numbers[fate.job_no] = len(workload.submissions)
                shared = labels.setdefault(row[:_LABELS], row[:_LABELS])  # one copy of each name
                self._add_job(no, fate, requests[row[_FATE]], *shared, *row[_LABELS:_DETAILS])
                waited_apart = fate.gate_cause or (fate.eligible_at or 0) > fate.submitted_at
                if waited_apart or fate.depends_on or fate.attempt_no in holds:
                    held = tuple(holds.get(fate.attempt_no, ()))
                    gates[no] = Gate(
                        fate.gate_cause, fate.eligible_at, fate.depends_on, fate.started_at, held
                    )
        submissions = workload.submissions
        for job_no, changes in edits.items():
            if (no := workload.numbers.get(job_no)) is not None:
                submissions[no] = submissions[no]._replace(edits=tuple(changes))
        opener = Gates(submissions, self._ends)
        for no, gate in gates.items():
            if not submissions[no].running:
                submissions[no] = opener.apply(submissions[no], gate)
        workload.assumptions = self._assumptions(opener.inferred)
        return workload

    def _rows(self) -> Iterator[tuple[Any, ...]]:
        parameters = {"cluster": self._store.cluster, "began": self._began, "ended": self._ended}
        _ = self._held, self._typical_run  # no other query may run while this one is being fetched
        result = self._store.db.execute(_ATTEMPTS, parameters)
        while rows := result.fetchmany(20_000):
            yield from rows

    def _add_job(self, no: int, fate: _Fate, *asked: Any) -> None:
        request, *details = asked
        spec = Submission(
            no, fate.job_id, fate.submitted_at, self._run(no, fate), request, fate.time_limit, *details
        )
        if fate.flavors:
            spec = spec._replace(flavors=tuple(fate.flavors))
        if fate.started_at is None:
            if fate.run is None and fate.state not in _OPEN:
                spec = spec._replace(withdrawn_at=fate.waited_until)
        elif fate.started_at < self._began:
            spec = self._as_running(spec, fate, fate.started_at)
        if fate.state == "preempted":
            spec = self._preempted(spec, fate)
        self._workload.submissions.append(spec)
        self._workload.recorded.append(
            None if fate.started_at is None else fate.started_at - fate.submitted_at
        )
        self._ends.append(None if fate.state in _OPEN else fate.ran_until or fate.waited_until)

    def _preempted(self, spec: Submission, fate: _Fate) -> Submission:
        """One that was already leaving as the replay begins needs no second preemption."""
        if spec.running and fate.ran_until is not None and fate.ran_until < self._began:
            return spec
        return self._released(spec, fate, spec.release)

    def _as_running(self, spec: Submission, fate: _Fate, started_at: int) -> Submission:
        running = Running(started_at, tuple(self._held.get(fate.attempt_no, ())))
        released_for = max(0, self._began - started_at - spec.run)
        return spec._replace(running=running, release=max(0, spec.release - released_for))

    def _add_attempt(self, no: int, fate: _Fate, release: int) -> None:
        workload = self._workload
        spec, waited = workload.submissions[no], workload.recorded[no]
        if waited is not None or fate.started_at is not None:
            workload.recorded[no] = (waited or 0) + fate.waited_until - fate.submitted_at
        self._ends[no] = None if fate.state in _OPEN else fate.ran_until or fate.waited_until
        if fate.run is None:
            return
        evicted = list(self._evicted.get(no, ()))
        if fate.state != "preempted":
            self._evicted.pop(no, None)
        self._guessed.discard(no)
        run = self._run(no, fate)
        if waited is None:
            spec = spec._replace(run=run, withdrawn_at=None)
        elif evicted and self._evicts and not (spec.running and evicted == [spec.run]):
            spec = self._uninterrupted(spec, evicted, run, completed=fate.state == "completed")
        else:
            if evicted:
                self._unexplained.add(no)
            delay = max(0, (fate.eligible_at or 0) - fate.submitted_at)
            spec, release = (
                spec._replace(reruns=(*spec.reruns, (delay, run))),
                max(release, int(spec.release)),
            )
        workload.submissions[no] = self._released(spec, fate, release)

    def _released(self, spec: Submission, fate: _Fate, release: float) -> Submission:
        if fate.state == "preempted" and self._evicts:
            return spec._replace(release=0, release_if_evicted=release)
        return spec._replace(release=release)

    def _uninterrupted(
        self, spec: Submission, evicted: list[int], last: float, *, completed: bool
    ) -> Submission:
        """The job with the run time that it would have needed had nobody preempted it."""
        if completed and not spec.checkpoint_seconds and last <= max(evicted):
            self._resumed.add(spec.no)
            spec = spec._replace(checkpoint_seconds=1)
        step = spec.checkpoint_seconds
        kept = sum(run - run % step for run in evicted) if step else 0
        return _with_last_run(spec, max(kept + last, max(evicted) + 1))

    def _run(self, no: int, fate: _Fate) -> float:
        """A run that was cut short, by the export or by a preemption, is taken to be half done."""
        cut_short = fate.state in _OPEN and fate.started_at is not None
        if fate.state == "preempted":
            self._evicted[no].append(fate.run or 0)
            cut_short = self._evicts and (fate.ran_until or inf) >= self._began
        if fate.run is not None and not cut_short:
            if fate.time_limit and fate.run > fate.time_limit + _OVERRUN:
                self._stopped.add(no)
                return fate.time_limit
            return fate.run
        self._guessed.add(no)
        limit, so_far = fate.time_limit or UNLIMITED, fate.run or 0
        guess = limit if self._cautious else min(limit, max(2 * so_far, self._typical_run))
        if fate.run is None and fate.state not in _OPEN:
            guess = min(guess, fate.waited_until - fate.submitted_at)  # its owner gave up by then
        return max(guess, so_far + 1)

    @cached_property
    def _typical_run(self) -> float:
        [(median,)] = self._in_period(
            "select median(coalesce(ran_until - started_at, run_seconds)) from internal.attempts where {period}"
        )
        return float(median or 3_600)

    @cached_property
    def _held(self) -> dict[int, list[tuple[str | None, Amounts]]]:
        held: dict[int, list[tuple[str | None, Amounts]]] = defaultdict(list)
        for attempt_no, node, gpus, cpus, memory in self._store.rows(
            f"""select attempt_no, node, gpus, cpus, memory_mb from internal.holdings
                where cluster = $cluster and began_at < $began and released_at >= $began - {_STILL_SEEN}
                order by all""",
            began=self._began,
        ):
            held[attempt_no].append((node, (gpus or 0, round((cpus or 0) * MILLI), memory or 0)))
        return held

    def _holds(self) -> dict[int, list[tuple[float, float]]]:
        holds = defaultdict(list)
        for attempt_no, began, ended in self._in_period(
            """select attempt_no, began_at, coalesce(s.ended_at, started_at) from internal.spans s
               join (select attempt_no, started_at from internal.attempts where {period}) using (attempt_no)
               where coalesce(firm, true) and cause in ('user_hold', 'approval', 'begin_time') order by all"""
        ):
            holds[attempt_no].append((began, inf if ended is None else ended))
        return holds

    def _edits(self) -> dict[int, list[tuple[float, float]]]:
        edits = defaultdict(list)
        for job_no, at, priority in self._store.rows(
            """select job_no, happened_at, value from internal.events
               where cluster = $cluster and kind = 'priority_changed' and value is not null order by all"""
        ):
            edits[job_no].append((at, priority))
        return edits

    def _in_period(self, sql: str) -> list[tuple[Any, ...]]:
        return self._store.rows(sql.format(period=_IN_PERIOD), began=self._began, ended=self._ended)

    def _assumptions(self, inferred_parents: int) -> list[str]:
        sentences = {
            "The run time is a guess for {}: never started, still running or preempted.": len(self._guessed),
            "The time limit stops {} that the record shows running well past it.": len(self._stopped),
            "Progress survives preemption for {} whose last run was shorter than a preempted one.": len(
                self._resumed
            ),
            "For {} the parents are inferred from what ended as it became eligible.": inferred_parents,
            "No known rule explains the preemptions of {}, so each is replayed as it was.": len(
                self._unexplained
            ),
        }
        return [sentence.format(count(jobs, "job")) for sentence, jobs in sentences.items() if jobs]


def _with_last_run(spec: Submission, run: float) -> Submission:
    if not spec.reruns:
        return spec._replace(run=run)
    *earlier, (delay, _) = spec.reruns
    return spec._replace(reruns=(*earlier, (delay, run)))
