"""The store's attempts as submissions: what was asked, when, and how long it ran."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import inf
from typing import Any, Final

from waitlens.cluster.request import Request
from waitlens.model.period import Period
from waitlens.model.units import HOUR
from waitlens.model.vocabulary import OPEN_STATES
from waitlens.replay.gates import Gate, Gates
from waitlens.replay.job import UNLIMITED
from waitlens.replay.remarks import Remark, job_count, remark
from waitlens.replay.world import Running, Submission
from waitlens.store.reads import waiting
from waitlens.store.reads.replay import Asker, Attempted, Attempts, Member
from waitlens.timeline.edits import as_asked
from waitlens.timeline.site import Site

_OVERRUN: Final = 60  # seconds by which a scheduler may be late in enforcing a time limit


@dataclass
class Workload:
    submissions: list[Submission] = field(default_factory=list)  # `no` is the position
    recorded: list[float | None] = field(default_factory=list)  # each one's wait, if it started
    numbers: dict[int, int] = field(default_factory=dict)  # `no` by the store's job_no
    unknown: set[int] = field(default_factory=set)  # whose request, for some of its wait, no source gives
    guessed: set[int] = field(default_factory=set)  # whose earlier request is assumed
    assumptions: list[Remark] = field(default_factory=list)


class WorkloadReader:
    """With `evicts`, the rules explain preemptions, so the replay makes its own and drops the recorded ones.

    With `cautious`, a job whose run time is not known runs for its whole time limit, and one that is past it,
    suspended or not yet released holds its nodes for good.
    """

    def __init__(self, site: Site, period: Period, *, evicts: bool, cautious: bool = False) -> None:
        self._site, self._began, self._ended = site, period.began, period.ended
        self._attempts = Attempts(site.store, period)
        self._typical_run = self._attempts.median_run() or HOUR
        self._members: dict[int, list[Member]] = defaultdict(list)
        for member in self._attempts.members():
            self._members[member.attempt_no].append(member)
        self._leavers: list[Submission] = []
        self._evicts, self._cautious = evicts, cautious
        self._workload = Workload()
        self._ends: list[int | None] = []
        self._evicted: dict[int, list[int]] = defaultdict(list)  # the latest runs of a job, if preempted
        self._resumed: set[int] = set()
        self._guessed: set[int] = set()
        self._stopped: set[int] = set()
        self._unexplained: set[int] = set()  # preempted, by no rule that is known

    def read(self) -> Workload:
        workload, attempts = self._workload, self._attempts
        gates: dict[int, Gate] = {}
        holds = defaultdict(list)
        for spell in attempts.holds():
            holds[spell.attempt_no].append((spell.began_at, spell.ended_at or inf))
        requests, askers = attempts.requests(), attempts.askers()
        for fate in attempts.in_order():
            if (no := workload.numbers.get(fate.job_no)) is not None:
                self._add_attempt(no, fate)
            elif fate.submitted_at < self._ended:
                no = workload.numbers[fate.job_no] = len(workload.submissions)
                self._add_job(no, fate, requests[fate.request_key], askers[fate.asker_key])
                waited_apart = fate.gate_cause or (fate.eligible_at or 0) > fate.submitted_at
                if waited_apart or fate.depends_on or fate.attempt_no in holds:
                    held = tuple(holds.get(fate.attempt_no, ()))
                    gates[no] = Gate(
                        fate.gate_cause, fate.eligible_at, fate.depends_on, fate.started_at, held
                    )
        submissions = workload.submissions
        opener = Gates(submissions, self._ends)
        for no, gate in gates.items():
            if not submissions[no].running:
                submissions[no] = opener.apply(submissions[no], gate)
        for edit in attempts.priority_edits():
            if (no := workload.numbers.get(edit.job_no)) is not None:
                edits = (*submissions[no].edits, (edit.happened_at, edit.value))
                submissions[no] = submissions[no]._replace(edits=edits)
        for attempt in waiting.edited(self._site.store, attempts.chosen):
            no = workload.numbers.get(attempt.job_no)
            if (
                no is not None
                and submissions[no].submitted_at == attempt.submitted_at
                and not submissions[no].running
            ):
                submissions[no] = self._with_edits(submissions[no], attempt)
        for leaver in self._leavers:
            submissions.append(leaver._replace(no=len(submissions)))
            workload.recorded.append(None)
        workload.assumptions = self._assumptions(opener.inferred)
        return workload

    def _with_edits(self, spec: Submission, attempt: waiting.WaitingAttempt) -> Submission:
        last = dict(_editable(attempt))
        for at in sorted({edit.at for edit in attempt.edits if edit.at > self._began}):
            then, assumes = as_asked(attempt, at - 1, self._site.patience)
            differs = {name: value for name, value in _editable(then) if value != last[name]}
            self._workload.guessed |= {spec.no} if assumes else set()
            if differs.get("size_unknown"):
                self._workload.unknown.add(spec.no)
                spec = spec._replace(eligible_at=max(spec.eligible_at, at), earlier=())
            else:
                spec = spec._replace(earlier=(*spec.earlier, (at, differs)))
        return spec

    def _add_job(self, no: int, fate: Attempted, request: Request, asker: Asker) -> None:
        asked = (no, fate.job_id, fate.submitted_at, self._run(no, fate), request, fate.time_limit)
        own = (fate.name, fate.array_id, fate.priority, fate.priority_at, fate.deadline, fate.value)
        spec = Submission(*asked + own + (fate.preparation, fate.release) + asker)
        if fate.started_at is None:
            if fate.run is None and fate.state not in OPEN_STATES:
                spec = spec._replace(withdrawn_at=fate.waited_until)
        elif fate.started_at < self._began:
            spec = self._as_running(spec, fate, fate.started_at)
        if fate.state == "preempted":
            spec = self._preempted(spec, fate)
        self._workload.submissions.append(spec)
        self._workload.recorded.append(
            None if fate.started_at is None else fate.started_at - fate.submitted_at
        )
        self._ends.append(None if fate.state in OPEN_STATES else fate.ran_until or fate.waited_until)

    def _preempted(self, spec: Submission, fate: Attempted) -> Submission:
        """One that was already leaving as the replay begins needs no second preemption."""
        if spec.running and fate.ran_until is not None and fate.ran_until < self._began:
            return spec
        return self._released(spec, fate, spec.release)

    def _as_running(self, spec: Submission, fate: Attempted, started_at: int) -> Submission:
        members = self._members.get(fate.attempt_no, [])
        staying = [each for each in members if each.left_at is None or each.node is None] or members
        running = Running(started_at, tuple((each.node, each.held) for each in staying))
        self._leavers += [
            _leaver(spec, each, started_at)
            for each in members
            if staying is not members and each.node and (each.left_at or 0) > self._began
        ]
        if self._cautious and self._has_no_end(fate):
            return spec._replace(running=running, release=UNLIMITED)
        released_for = max(0, self._began - started_at - spec.run)
        return spec._replace(running=running, release=max(0, spec.release - released_for))

    def _has_no_end(self, fate: Attempted) -> bool:
        if fate.state in OPEN_STATES:
            return fate.state == "suspended" or (fate.run or 0) > (fate.time_limit or inf) + _OVERRUN
        return fate.release > 0 and (fate.ran_until or 0) + fate.release >= self._site.store.as_of

    def _add_attempt(self, no: int, fate: Attempted) -> None:
        workload, release = self._workload, fate.release
        spec, waited = workload.submissions[no], workload.recorded[no]
        if waited is not None or fate.started_at is not None:
            workload.recorded[no] = (waited or 0) + fate.waited_until - fate.submitted_at
        self._ends[no] = None if fate.state in OPEN_STATES else fate.ran_until or fate.waited_until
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

    def _released(self, spec: Submission, fate: Attempted, release: float) -> Submission:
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

    def _run(self, no: int, fate: Attempted) -> float:
        """A run that was cut short, by the export or by a preemption, is taken to be half done."""
        cut_short = fate.state in OPEN_STATES and fate.started_at is not None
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
        if fate.run is None and fate.state not in OPEN_STATES:
            guess = min(guess, fate.waited_until - fate.submitted_at)  # its owner gave up by then
        return max(guess, so_far + 1)

    def _assumptions(self, inferred_parents: int) -> list[Remark]:
        counts = {
            "run_guessed": len(self._guessed),
            "run_stopped": len(self._stopped),
            "run_resumed": len(self._resumed),
            "parents_guessed": inferred_parents,
            "preemptions_kept": len(self._unexplained),
            "edits_unknown": len(self._workload.unknown),
        }
        return [remark(code, jobs=job_count(jobs)) for code, jobs in counts.items() if jobs]


def _with_last_run(spec: Submission, run: float) -> Submission:
    if not spec.reruns:
        return spec._replace(run=run)
    *earlier, (delay, _) = spec.reruns
    return spec._replace(reruns=(*earlier, (delay, run)))


def _leaver(of: Submission, member: Member, started_at: int) -> Submission:
    """A member that leaves before its job ends holds its node like a job of its own. The job pays for it."""
    request = Request(marks=of.request.marks, exclusive_owner=of.request.exclusive_owner)
    running, run = Running(started_at, ((member.node, member.held),)), (member.left_at or 0) - started_at
    own = {"owner": of.owner} if request.exclusive_owner else {}
    return Submission(0, of.job_id, of.submitted_at, run, request, of.time_limit, running=running).changed(
        interruptible=False, **own
    )


def _editable(attempt: waiting.WaitingAttempt) -> Iterator[tuple[str, Any]]:
    yield from attempt.request._asdict().items()
    yield from {"time_limit": attempt.time_limit, "reservation": attempt.reservation}.items()
    yield from ((name, getattr(attempt.who, name)) for name in ("queue", "qos", "tenant"))
