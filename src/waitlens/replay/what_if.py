"""Replays one job's wait from the recorded state at its submission, with one change at a time."""

from functools import partial
from math import inf
from statistics import median
from typing import Final, NamedTuple

from waitlens.model.collector import no_collection
from waitlens.replay.engine import Engine
from waitlens.replay.history import History, read_history
from waitlens.replay.policies.limits import Quota
from waitlens.replay.remarks import Remark, job_count, remark, seconds
from waitlens.replay.remedies import CHANGES, Case, Change, Trial
from waitlens.replay.results import Delayed, NotTried, Remedy, WhatIf
from waitlens.replay.runner import Run, Runner
from waitlens.replay.scenario import Scenario
from waitlens.store.open import Store
from waitlens.store.reads import replay as reads

_LEAST_SECONDS: Final = 10  # a shorter wait, saving or delay is not worth a word
_LEAST_SHARE: Final = 0.05  # of the wait; closer savings are a tie
_TRUSTED_SHARE, _TRUSTED_SECONDS = 0.35, 15
_LATER_ARRIVALS: Final = 600  # seconds after its recorded start
_LEAST_AFTERMATH: Final = 300  # seconds after its start in which to see whom a change delays
_MOST_DELAYED: Final = 5
_MOST_ARRIVALS: Final = 40_000
_WORK_OF_A_BASELINE, _WORK_OF_ALL = 14_000_000, 28_000_000
_WORK_OF_A_JOB: Final = 70  # to queue it and compare its waits, which the engine does not count
_DEARER: Final = 2  # than the baseline, which a change may make a run


class Seen(NamedTuple):
    """Of one run, which stops soon after the job has started."""

    wait: float  # infinite if it never starts
    settled: dict[int, float]  # the waits that were over
    waits: dict[int, float]  # those, and the others so far
    stopped_at: float


@no_collection()
def try_changes(store: Store, job_no: int) -> WhatIf:
    wait = reads.job_wait(store, job_no)
    if wait.queued < _LEAST_SECONDS:
        return WhatIf(wait.waited, obstacle=remark("hardly_queued"))
    if (arrivals := reads.submitted(store, wait.submitted_at, wait.waited_until + 1).jobs) > _MOST_ARRIVALS:
        return WhatIf(wait.waited, obstacle=remark("too_many_arrivals", jobs=job_count(arrivals)))
    history = read_history(store, wait.submitted_at, wait.waited_until + _LATER_ARRIVALS)
    no = history.workload.numbers[job_no]
    if blind := _blind_spot(history, no):
        return WhatIf(wait.waited, obstacle=blind)

    case, baseline, work = _unchanged(history, no, wait)
    if baseline is None:
        return WhatIf(wait.waited, obstacle=remark("too_deep"))
    replayed = median(seen.wait for seen in baseline)
    if miss := _miss(case, replayed):
        return WhatIf(wait.waited, _rounded(replayed), miss)
    tried, not_tried = _try_all(case, baseline, work)
    caveat = remark("still_pending") if wait.state == "pending" else None
    helps, no_help = _ranked(tried, replayed)
    if no in history.workload.guessed:  # the guess itself may be all that defeats a change
        not_tried, no_help = (
            [*not_tried, *(NotTried(each.change, remark("request_guessed")) for each in no_help)],
            (),
        )
    return WhatIf(wait.waited, _rounded(replayed), None, caveat, helps, no_help, tuple(not_tried))


def _blind_spot(history: History, no: int) -> Remark | None:
    if history.jobs_hidden:
        return remark("others_hidden")
    if not history.size_known:
        return remark("size_guessed")
    if no in history.workload.unknown or history.world.submissions[no].request.size_unknown:
        return remark("request_unknown_then")
    return None


def _unchanged(history: History, no: int, wait: reads.JobWait) -> tuple[Case, list[Seen] | None, float]:
    """Its owner does not give up here, so that each change shows when it would have started."""
    world, rules = history.world, history.anchored_rules
    job = world.submissions[no] = world.submissions[no]._replace(withdrawn_at=None)
    scenario, jobs = Scenario(world, rules), len(world.submissions)
    case = Case(job, world, rules, scenario.shapes, wait, history.workload.recorded[no] is not None)
    # One by one, in this process, since each notes in `case` what held the job.
    runner, follow = Runner(_WORK_OF_A_BASELINE), partial(_watch, case, None)
    draws = range(5 if jobs <= 200 else 3 if jobs <= 1_000 else 1)
    seen = [each for draw in draws for each in runner.run([Run(scenario, draw, follow)]) if each]
    return case, seen or None, _WORK_OF_A_BASELINE - runner.left + _WORK_OF_A_JOB * jobs * len(draws)


def _miss(case: Case, replayed: float) -> Remark | None:
    """Of a job that never started, only the wait so far is known."""
    recorded, queued = case.wait.waited, case.wait.queued
    slack = max(_TRUSTED_SECONDS, _TRUSTED_SHARE * queued)
    if replayed >= recorded - min(slack, queued / 2) and (replayed <= recorded + slack or not case.started):
        return None
    if replayed == inf:
        return remark("missed_start", recorded=seconds(recorded))
    return remark("missed_wait", replayed=seconds(replayed), recorded=seconds(recorded))


def _try_all(case: Case, baseline: list[Seen], work: float) -> tuple[list[Remedy], list[NotTried]]:
    """Each costs about the baseline's `work`. In a queue too deep for all, its place in line is tried first."""
    planned, tried, not_tried = [], [], []
    for change in CHANGES:
        trials = [(change, trial) for trial in change.trials(case)]
        planned += trials
        if change.otherwise and not trials:
            not_tried.append(NotTried(change.name, remark(change.otherwise)))
    by_need = sorted(range(len(planned)), key=lambda number: planned[number][0].name != "priority")
    dropped = set(by_need[max(1, int(_WORK_OF_ALL // work) - 1) :])
    not_tried += [NotTried(planned[number][0].name, remark("too_much_work")) for number in sorted(dropped)]
    planned = [each for number, each in enumerate(planned) if number not in dropped]
    scenarios = (
        Scenario(trial.world, case.rules | (trial.changes or {}), case.shapes) for _, trial in planned
    )
    runs = [
        Run(scenario, draw, partial(_watch, case, seen.stopped_at))
        for scenario in scenarios
        for draw, seen in enumerate(baseline)
    ]
    results = iter(Runner(max(_WORK_OF_ALL, _DEARER * work * len(planned))).run(runs))
    for change, trial in planned:
        if len(finished := [seen for _ in baseline if (seen := next(results))]) == len(baseline):
            tried.append(_compare(case, change, trial, baseline, finished))
        else:
            not_tried.append(NotTried(change.name, remark("too_much_work")))
    return tried, not_tried


def _watch(case: Case, horizon: float | None, sim: Engine) -> Seen | None:
    """The unchanged run, which has no horizon yet, also notes in `case` what held the job."""
    no = case.job.no
    may_requeue = bool(case.job.reruns) or case.rules["preemption"] != "none"

    def seen_enough() -> bool:
        job = sim.jobs.get(no)
        if job and job.state == "waiting" and horizon is None:
            _note_obstacles(sim, case)
        if no not in sim.outcome.waits or (job and job.state != "running"):
            return False
        if horizon is not None:
            return sim.now >= horizon
        if job is None:
            return True
        aftermath = min(job.work, max(_LEAST_AFTERMATH, job.waited / 10))
        return sim.now >= max(job.started_at + aftermath, case.wait.waited_until if may_requeue else 0)

    outcome = sim.run(until=seen_enough)
    waiting = {
        job.spec.no: job.waited + sim.now - job.waiting_since
        for job in sim.jobs.values()
        if job.state == "waiting" or (job.starts and job.state != "running")
    }
    started = {other: wait for other, wait in outcome.waits.items() if other not in waiting}
    return (
        None if sim.is_spent else Seen(outcome.waits.get(no, inf), started, outcome.waits | waiting, sim.now)
    )


def _note_obstacles(sim: Engine, case: Case) -> None:
    job = sim.jobs[case.job.no]
    case.preempted = case.preempted or job.preemptions > 0
    if not case.free:
        usable, nothing = sim.usable(job), sim.world.fleet.layout.nothing
        case.holders = [other.spec for other in sim.running if other.nodes & usable]
        case.free = [free if usable >> node & 1 else nothing for node, free in enumerate(sim.room.free)]
    if sim.outcome.preempted and not case.evicted:
        case.evicted = any(other.eviction and other.eviction.by is job for other in sim.running)
    if sim.has(Quota):
        case.limits_hit |= {
            check.meters[0].limit.name: check.meters[0].limit for check in sim.policy(Quota).broken(job)
        }


def _compare(case: Case, change: Change, trial: Trial, baseline: list[Seen], runs: list[Seen]) -> Remedy:
    pairs = list(zip(baseline, runs, strict=True))
    saved = [0 if before.wait == after.wait else before.wait - after.wait for before, after in pairs]
    delays = {
        no: median(after.waits.get(no, 0) - before.settled.get(no, inf) for before, after in pairs)
        for no in baseline[0].settled
        if no != case.job.no
    }
    delayed = sorted(
        (no for no, delay in delays.items() if delay >= _LEAST_SECONDS), key=lambda no: -delays[no]
    )
    named = (case.world.submissions[no] for no in delayed[:_MOST_DELAYED])
    return Remedy(
        change=change.name,
        title=trial.title,
        who=change.who,
        wait=_rounded(median(seen.wait for seen in runs)),
        saved=_rounded(median(saved)),
        low=_rounded(min(saved)),
        high=_rounded(max(saved)),
        delayed_count=len(delayed),
        delayed=[Delayed(spec.job_id, spec.tenant, spec.owner, round(delays[spec.no])) for spec in named],
    )


def _ranked(tried: list[Remedy], wait: float) -> tuple[tuple[Remedy, ...], tuple[Remedy, ...]]:
    """Those that help, by time saved, and the rest. Of those that save about as much, the less intrusive is first."""
    tie = max(_LEAST_SECONDS, _LEAST_SHARE * wait if wait < inf else 0)
    left = [each for each in tried if each.wait is not None and (wait == inf or (each.saved or 0) >= tie)]
    ranked = []
    while left:
        shortest = min(each.wait or 0 for each in left)
        ranked.append(next(each for each in left if (each.wait or 0) <= shortest + tie / 2))
        left.remove(ranked[-1])
    return tuple(ranked), tuple(each for each in tried if each not in ranked)


def _rounded(wait: float) -> int | None:
    return round(wait) if abs(wait) < inf else None
