"""When a pending job will probably have started, or why it never will."""

from datetime import datetime
from math import inf
from typing import Any, Final

from waitlens.model.wording import duration
from waitlens.replay.engine import Engine
from waitlens.replay.history import History, read_history
from waitlens.replay.job import UNLIMITED, Job
from waitlens.replay.policies.quota import Quota
from waitlens.replay.runs import no_collection
from waitlens.replay.scenario import Scenario
from waitlens.store.open import Store

_MOST_STARTS: Final = 2_000  # a job behind more is not worth a longer wait for the answer
_A_FEW_PASSES: Final = 180  # seconds
_HOLDERS: Final = {"user_hold": "its owner holds it", "approval": "it is held for approval"}


def forecast(store: Store, job_no: int) -> dict[str, Any]:
    """Replays from its last sighting, with no new arrivals and every job running to its time limit."""
    [(seen_at, gate, eligible_at)] = store.rows(
        """select waited_until, gate_cause, eligible_at from internal.attempts
           where job_no = $no order by attempt desc limit 1""",
        no=job_no,
    )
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
    waits, began = sim.outcome.waits, sim.now
    most = _MOST_STARTS + sum(spec.running is not None for spec in history.world.submissions)

    def settled() -> bool:
        job = sim.jobs.get(no)
        stuck = job is not None and (not job.shape.nodes or job.spec.eligible_at == inf)
        return no in waits or stuck or len(waits) > most

    sim.run(until=settled)
    if no not in waits:
        job = sim.jobs.get(no)
        if job is None or len(waits) > most:
            return "unknown", 0, "it is too far back in the queue" if job else "no source shows it waiting"
        outlook, reason = _why_not(sim, job, gate)
        return outlook, 0, reason
    spec = history.world.submissions[no]
    ready_for = began - max(spec.submitted_at, spec.eligible_at)
    if ready_for > _A_FEW_PASSES and sim.now - began <= history.rules["backfill_interval"]:
        return "unknown", 0, "it could start now as far as the sources show, so something else is holding it"
    if sim.now - began > UNLIMITED / 2:
        return "unknown", 0, "the jobs in its way have no time limit"
    return "starts", -int(-sim.now // 60) * 60 if sim.now > began else int(began) + 60, None


def _why_not(sim: Engine, job: Job, gate: str | None) -> tuple[str, str]:
    reason = sim.outcome.never[job.spec.no]
    if not job.shape.nodes:
        if sim.world.picture == "inferred":
            return "unknown", "it fits on none of the nodes that jobs were seen to use"
        return "never", reason
    if job.state == "held":
        if gate == "dependency" and job.spec.eligible_at == inf:
            return "held", "it waits for a dependency that no running or waiting job is known to meet"
        return "held", _HOLDERS.get(gate or "", reason)
    if sim.has(Quota) and not job.granted:
        options = sim.policy(Quota).options(job)
        if not any(all(check.can_ever_pass() for check in option.checks) for option in options):
            return "never", f"it asks for more than its limit, as {reason}"
    if (job.shape.nodes & sim.up).bit_count() < job.shape.node_count:
        return "held", "it needs nodes that are down or drained"
    return ("held", reason) if job.refusal else ("unknown", reason)
