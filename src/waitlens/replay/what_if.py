"""Replays one job's wait from the recorded state at its submission, with one change at a time."""

from functools import partial
from math import inf
from statistics import median
from typing import Any, Final, NamedTuple

from waitlens.model.wording import duration
from waitlens.replay.engine import Engine
from waitlens.replay.history import History, read_history
from waitlens.replay.policies.quota import Quota
from waitlens.replay.runs import Progress, no_collection, run_all
from waitlens.replay.scenario import Scenario
from waitlens.replay.trials import CHANGES, Case, Change, Trial
from waitlens.store.open import Store

_LEAST_SECONDS: Final = 10  # a shorter wait, saving or delay is not worth a word
_LEAST_SHARE: Final = 0.05  # of the wait; closer savings are a tie
_TRUSTED_SHARE: Final = 0.35
_LATER_ARRIVALS: Final = 600  # seconds after its recorded start
_LEAST_AFTERMATH: Final = 300  # seconds after its start in which to see whom a change delays
_MOST_DELAYED: Final = 5
_MOST_ARRIVALS: Final = 40_000  # each costs about a millisecond over all the changes
_TOO_MANY: Final = (
    "{:,} jobs arrived while it waited, too many to replay for every change. "
    "`waitlens replay --from TIME --to TIME --set KEY=VALUE` tries one."
)
_STILL_PENDING: Final = (
    "It is still pending, so waits past the export rest on guessed run times. "
    "The forecast lets every job run to its time limit instead."
)


class Seen(NamedTuple):
    """Of one run, which stops soon after the job has started."""

    wait: float  # infinite if it never starts
    settled: dict[int, float]  # the waits that were over
    waits: dict[int, float]  # those, and the others so far
    stopped_at: float


def what_if(store: Store, job_no: int) -> dict[str, Any]:
    [(submitted_at, until, recorded, queued, ran, pending)] = store.rows(
        """select min(a.submitted_at), max(waited_until), sum(waited_until - a.submitted_at), any_value(queued_seconds),
                  bool_or(a.ended_at > a.started_at and a.state <> 'preempted'), any_value(j.state = 'pending')
           from internal.attempts a join internal.jobs j using (job_no) where job_no = $no""",
        no=job_no,
    )
    answer = {"recorded_wait": recorded, "baseline_wait": None, "trusted": False, "caveat": None}
    answer |= {"helps": [], "no_help": [], "not_tried": []}
    if (recorded if queued is None else queued) < _LEAST_SECONDS:
        return answer | {"summary": "It hardly queued, so there is nothing to replay."}

    [(arrivals,)] = store.rows(
        "select count(*) from internal.jobs where cluster = $cluster and submitted_at between $began and $until",
        began=submitted_at,
        until=until,
    )
    if arrivals > _MOST_ARRIVALS:
        return answer | {"summary": _TOO_MANY.format(arrivals)}

    with no_collection():
        history = read_history(store, submitted_at, until + _LATER_ARRIVALS)
    case = _case(history, history.workload.numbers[job_no], ran=bool(ran), until=until)
    baseline, tried, answer["not_tried"] = _try_all(case)
    wait = median(seen.wait for seen in baseline)
    answer["baseline_wait"] = _rounded(wait)
    answer["caveat"] = _caveat(history, recorded, wait, started=case.started)
    answer["trusted"] = answer["caveat"] is None
    if answer["trusted"] and pending:
        answer["caveat"] = _STILL_PENDING
    answer["helps"], answer["no_help"] = _ranked(tried, wait)
    return answer | {"summary": _summary(answer)}


def _case(history: History, no: int, *, ran: bool, until: int) -> Case:
    """Its owner does not give up here, so that each change shows when it would have started."""
    world = history.world
    job = world.submissions[no] = world.submissions[no]._replace(withdrawn_at=None)
    started = history.workload.recorded[no] is not None
    return Case(job, world, history.rules, Scenario(world, history.rules).shapes, started, ran, until)


def _try_all(case: Case) -> tuple[list[Seen], list[dict[str, Any]], list[dict[str, str]]]:
    jobs = len(case.world.submissions)
    draws = range(5 if jobs <= 200 else 3 if jobs <= 1_000 else 1)
    unchanged = Scenario(case.world, case.rules, case.shapes)
    with no_collection():
        baseline = [_watch(unchanged, case, draw, None, None) for draw in draws]
    planned: list[tuple[Change, Trial]] = []
    not_tried = []
    for change in CHANGES:
        trials = list(change.trials(case))
        planned += [(change, trial) for trial in trials]
        if change.otherwise and not trials:
            not_tried.append({"change": change.name, "why": change.otherwise})
    scenarios = [
        Scenario(trial.world, case.rules | (trial.changes or {}), case.shapes) for _, trial in planned
    ]
    tasks = [
        partial(_watch, each, case, draw, baseline[draw].stopped_at) for each in scenarios for draw in draws
    ]
    results = iter(run_all(tasks, jobs))
    tried = [
        _compare(case, change, trial, baseline, [next(results) for _ in draws]) for change, trial in planned
    ]
    return baseline, tried, not_tried


def _watch(scenario: Scenario, case: Case, draw: int, horizon: float | None, _: Progress | None) -> Seen:
    """The unchanged run, which has no horizon yet, also notes in `case` what held the job."""
    sim, no = Engine(scenario, draw=draw), case.job.no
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
        return sim.now >= max(job.started_at + aftermath, case.until if may_requeue else 0)

    outcome = sim.run(until=seen_enough)
    waiting = {
        job.spec.no: job.waited + sim.now - job.waiting_since
        for job in sim.jobs.values()
        if job.state == "waiting" or (job.starts and job.state != "running")
    }
    started = {other: wait for other, wait in outcome.waits.items() if other not in waiting}
    return Seen(outcome.waits.get(no, inf), started, outcome.waits | waiting, sim.now)


def _note_obstacles(sim: Engine, case: Case) -> None:
    job = sim.jobs[case.job.no]
    case.preempted = case.preempted or job.preemptions > 0
    if not case.free:
        usable = sim.usable(job)
        case.holders = {other.spec.qos for other in sim.running if other.nodes & usable}
        case.free = [free if usable >> node & 1 else (0, 0, 0) for node, free in enumerate(sim.room.free)]
    if sim.outcome.preemptions and not case.evicted:
        case.evicted = any(other.eviction and other.eviction.by is job for other in sim.running)
    if sim.has(Quota) and not job.granted and not (quota := sim.policy(Quota)).open_option(job):
        for check in quota.options(job)[0].checks:
            if not check.passes():
                case.limits_hit[check.meters[0].limit.name] = check.meters[0].limit.kind


def _compare(
    case: Case, change: Change, trial: Trial, baseline: list[Seen], runs: list[Seen]
) -> dict[str, Any]:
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
    named = [case.world.submissions[no] for no in delayed[:_MOST_DELAYED]]
    return {
        "change": change.name,
        "title": trial.title,
        "who": change.who,
        "wait": _rounded(median(seen.wait for seen in runs)),
        "saved": _rounded(median(saved)),
        "low": _rounded(min(saved)),
        "high": _rounded(max(saved)),
        "delayed_count": len(delayed),
        "delayed": [
            {
                "job": spec.job_id,
                "tenant": spec.tenant,
                "owner": spec.owner,
                "seconds": round(delays[spec.no]),
            }
            for spec in named
        ],
    }


def _ranked(tried: list[dict[str, Any]], wait: float) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """By time saved. Of changes that save about as much, the less intrusive comes first."""
    tie = max(_LEAST_SECONDS, _LEAST_SHARE * wait if wait < inf else 0)

    def helps(trial: dict[str, Any]) -> bool:
        return trial["wait"] is not None and (wait == inf or (trial["saved"] or 0) >= tie)

    left, ranked = [trial for trial in tried if helps(trial)], []
    while left:
        shortest = min(trial["wait"] for trial in left)
        ranked.append(next(trial for trial in left if trial["wait"] <= shortest + tie / 2))
        left.remove(ranked[-1])
    return ranked, [trial for trial in tried if not helps(trial)]


def _caveat(history: History, recorded: int, wait: float, *, started: bool) -> str | None:
    if history.jobs_hidden:
        return "Other users' jobs are hidden from the export, so the replay does not see what was in its way."
    if not history.size_known:
        return "No source gives the cluster's size, so the replay runs on a guess."
    slack = max(1.5 * _LEAST_SECONDS, _TRUSTED_SHARE * recorded)
    if wait >= recorded - slack and (wait <= recorded + slack or not started):
        return None
    replayed = "never starts it" if wait == inf else f"starts it after {duration(wait)}"
    return f"The unchanged replay {replayed}, but it waited {duration(recorded)}: take these as hints only."


def _summary(answer: dict[str, Any]) -> str:
    if not answer["helps"]:
        return "None of the changes tried would have started it sooner."
    best = answer["helps"][0]
    gain = "instead of never" if best["saved"] is None else f"{duration(best['saved'])} sooner"
    return f"{best['title']}: it would have started after {duration(best['wait'])}, {gain}."


def _rounded(seconds: float) -> int | None:
    return round(seconds) if abs(seconds) < inf else None
