"""When a pending job will probably have started, or why it never will."""

from datetime import datetime
from math import inf
from typing import Any, Final

from waitlens.model.wording import count, duration
from waitlens.replay.engine import Engine
from waitlens.replay.history import History, read_history
from waitlens.replay.job import UNLIMITED, Job
from waitlens.replay.policies.quota import Quota
from waitlens.replay.runs import no_collection
from waitlens.replay.scenario import Scenario
from waitlens.store.open import Store

# A diagnosis should take about a second, which bounds the jobs read, and the looks at a waiting job.
_MOST_JOBS: Final = 20_000
_MOST_LOOKS: Final = 2_500_000
_LOOKS_PER_STEP: Final = 500  # what a step costs besides
_A_FEW_PASSES: Final = 180  # seconds
_HOLDERS: Final = {"user_hold": "its owner holds it", "approval": "it is held for approval"}


def forecast(store: Store, job_no: int) -> dict[str, Any]:
    """Replays from its last sighting, with no new arrivals and every job running to its time limit."""
    [(seen_at, gate, eligible_at)] = store.rows(
        """select waited_until, gate_cause, eligible_at from internal.attempts
           where job_no = $no order by attempt desc limit 1""",
        no=job_no,
    )
    [(unfinished,)] = store.rows(
        "select count(*) from internal.jobs where cluster = $cluster and state in ('pending', 'running')"
    )
    outlook, starts_by = "unknown", 0
    reason: str | None = f"{unfinished:,} jobs wait or run, which is too many to look ahead"
    if unfinished <= _MOST_JOBS:
        with no_collection():
            history = read_history(store, seen_at, seen_at + 1, cautious=True)
            outlook, starts_by, reason = _look_ahead(history, job_no, gate if eligible_at is None else None)
    if outlook == "starts":
        when = datetime.fromtimestamp(starts_by, store.zone).strftime("%Y-%m-%d %H:%M")
        summary = (
            f"Probably starts by {when}, {duration(starts_by - seen_at)} after it was last seen: sooner if jobs end "
            "before their time limits, later if higher priorities arrive."
        )
    else:
        opening = {
            "never": "Will never start as submitted",
            "held": "Cannot start yet",
            "unknown": "No forecast",
        }
        summary = f"{opening[outlook]}: {reason}."
    start = starts_by if outlook == "starts" else None
    return {"outlook": outlook, "as_of": seen_at, "starts_by": start, "reason": reason, "summary": summary}


def _look_ahead(history: History, job_no: int, gate: str | None) -> tuple[str, int, str | None]:
    no = history.workload.numbers.get(job_no)
    if no is None or history.world.submissions[no].running:
        return "unknown", 0, "no source shows it waiting"
    if history.jobs_hidden or not history.size_known:
        why = "other users' jobs are hidden" if history.jobs_hidden else "no source gives the cluster's size"
        return "unknown", 0, why
    sim = Engine(Scenario(history.world, history.rules))
    waits, began, looks = sim.outcome.waits, sim.now, 0

    def settled() -> bool:
        nonlocal looks
        looks += _LOOKS_PER_STEP + len(sim.queue)
        job = sim.jobs.get(no)
        stuck = job is not None and (not job.shape.nodes or job.spec.eligible_at == inf)
        return no in waits or stuck or looks > _MOST_LOOKS

    sim.run(until=settled)
    if no not in waits:
        if (job := sim.jobs.get(no)) is None:
            return "unknown", 0, "no source shows it waiting"
        if looks > _MOST_LOOKS and not _exceeds_its_limit(sim, job):
            return "unknown", 0, _too_far(sim, job, began)
        outlook, reason = _why_not(sim, job, gate)
        return outlook, 0, reason
    spec = history.world.submissions[no]
    ready_for = began - max(spec.submitted_at, spec.eligible_at)
    if ready_for > _A_FEW_PASSES and sim.now - began <= history.rules["backfill_interval"]:
        return "unknown", 0, "it could start now as far as the sources show, so something else is holding it"
    if sim.now - began > UNLIMITED / 2:
        return "unknown", 0, "the jobs in its way have no time limit"
    return "starts", -int(-sim.now // 60) * 60 if sim.now > began else int(began) + 60, None


def _too_far(sim: Engine, job: Job, began: float) -> str:
    ahead = sum(bool(other.shape.nodes & job.shape.nodes) and other.rank < job.rank for other in sim.queue)
    behind = f", behind {count(ahead, 'job')}" if ahead else ""
    return (
        f"the queue is too long to follow to its start. If jobs run to their time limits, "
        f"it still waits {duration(sim.now - began)} after it was last seen{behind}"
    )


def _exceeds_its_limit(sim: Engine, job: Job) -> bool:
    if not sim.has(Quota) or job.granted:
        return False
    options = sim.policy(Quota).options(job)
    return not any(all(check.can_ever_pass() for check in option.checks) for option in options)


def _why_not(sim: Engine, job: Job, gate: str | None) -> tuple[str, str]:
    reason = sim.outcome.never[job.spec.no]
    if not job.shape.nodes:
        if sim.world.node_knowledge == "inferred":
            return "unknown", "it fits on none of the nodes that jobs were seen to use"
        return "never", reason
    if job.state == "held":
        if gate == "dependency" and job.spec.eligible_at == inf:
            return "held", "it waits for a dependency that no running or waiting job is known to meet"
        return "held", _HOLDERS.get(gate or "", reason)
    if _exceeds_its_limit(sim, job):
        return "never", f"it asks for more than its limit, as {reason}"
    if (job.shape.nodes & sim.up).bit_count() < job.shape.node_count:
        return "held", "it needs nodes that are down or drained"
    return ("held", reason) if job.refusal else ("unknown", reason)
