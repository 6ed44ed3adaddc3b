"""When a pending job will probably have started, or why it never will."""

from functools import partial
from math import ceil, inf
from typing import Final

from waitlens.model.collector import no_collection
from waitlens.model.units import MINUTE
from waitlens.replay.engine import NEVER_RELEASED, Engine
from waitlens.replay.history import read_history
from waitlens.replay.job import UNLIMITED, Job
from waitlens.replay.policies.limits import Quota
from waitlens.replay.remarks import Remark, job_count, remark, seconds
from waitlens.replay.results import Forecast
from waitlens.replay.runner import Run, Runner
from waitlens.replay.scenario import Scenario
from waitlens.store.open import Store
from waitlens.store.reads import replay as reads
from waitlens.timeline.site import load_site

# A diagnosis should take about a second.
_MOST_JOBS: Final = 20_000
_MOST_WORK: Final = 3_000_000
_HOLDERS: Final = {
    "user_hold": remark("owner_holds"),
    "approval": remark("awaits_approval"),
    "policy": remark("rule_holds"),
    "dependency": remark("dependency_unmet"),
}
# Keys of causes.WHYS that tell more than their cause. Each has a remark of its name.
_TELLING: Final = (
    *("queue_missing", "queue_stopped", "not_permitted", "members_refused", "others_not_ready", "quota_kept"),
    *("deactivated", "held_after_failure", "volume_missing"),
)


def look_ahead(store: Store, job_no: int) -> Forecast:
    """Replays from its last sighting, with no new arrivals and every job running to its time limit."""
    wait = reads.job_wait(store, job_no)
    unknown = partial(Forecast, "unknown", wait.waited_until, None)
    if (unfinished := reads.unfinished(store)) > _MOST_JOBS:
        return unknown(remark("too_many_unfinished", jobs=job_count(unfinished)))
    with no_collection():
        history = read_history(store, wait.waited_until, wait.waited_until + 1, cautious=True)
    no = history.workload.numbers.get(job_no)
    if no is None or history.world.submissions[no].running:
        return unknown(remark("not_seen_waiting"))
    if history.jobs_hidden or not history.size_known:
        return unknown(remark("jobs_are_hidden" if history.jobs_hidden else "no_cluster_size"))
    if history.world.submissions[no].request.size_unknown:
        return unknown(remark("no_request_size"))
    site = load_site(store)
    last = max(site.caused(job_no), key=lambda stretch: stretch.ended_at, default=None)
    holder = _HOLDERS.get(wait.gate_cause or "")
    if last and last.why in _TELLING and (last.rule or last.why != "queue_stopped"):
        holder = remark(last.why, queue=last.rule or "")
    follow = partial(_follow, no, holder, site.patience)
    [found] = Runner(_MOST_WORK).run([Run(Scenario(history.world, history.anchored_rules), 0, follow)])
    return found


def _follow(no: int, holder: Remark | None, patience: int, sim: Engine) -> Forecast:
    spec, began, waits = sim.world.submissions[no], int(sim.now), sim.outcome.waits
    unknown, was_refused = partial(Forecast, "unknown", began, None), False

    def settled() -> bool:
        nonlocal was_refused
        if (job := sim.jobs.get(no)) is None or no in waits:
            return no in waits
        was_refused = (
            was_refused or job.state == "held" or (job.state == "waiting" and bool(sim.refusal(job)))
        )
        return not job.shape.nodes or spec.eligible_at == inf or any(end == inf for _, end in spec.holds)

    sim.run(until=settled)
    if no not in waits:
        return (
            _why_not(sim, sim.jobs[no], holder, began)
            if no in sim.jobs
            else unknown(remark("not_seen_waiting"))
        )
    ready_for = began - max(spec.submitted_at, spec.eligible_at, *(end for _, end in spec.holds))
    if spec.was_limited and not was_refused:
        return unknown(remark("unseen_limit"))
    if ready_for > patience and not was_refused and sim.now - began <= sim.rules["backfill_interval"]:
        return unknown(remark("something_else"))
    if sim.now - began > UNLIMITED / 2:
        return unknown(remark("no_end"))
    return Forecast("starts", began, ceil(sim.now / MINUTE) * MINUTE if sim.now > began else began + MINUTE)


def _why_not(sim: Engine, job: Job, holder: Remark | None, began: int) -> Forecast:
    unknown, held, never = (partial(Forecast, each, began, None) for each in ("unknown", "held", "never"))
    reason: Remark = sim.outcome.never[job.spec.no]
    if not job.shape.nodes:
        return (
            unknown(remark("fits_no_seen_node")) if sim.world.node_knowledge == "inferred" else never(reason)
        )
    if _exceeds_its_limit(sim, job) and job.state == "waiting":
        return never(remark("never_within", reason=sim.refusal(job) or reason))
    if sim.is_spent:
        return unknown(remark("too_far", time=seconds(sim.now - began)))
    if job.state == "held":
        awaits_jobs = holder == _HOLDERS["dependency"] and job.spec.eligible_at == inf
        return held(holder if holder and (awaits_jobs or reason == NEVER_RELEASED) else reason)
    if (job.shape.nodes & sim.up).bit_count() < job.shape.node_count:
        return held(remark("nodes_out"))
    return held(reason) if job.refusal else unknown(reason)


def _exceeds_its_limit(sim: Engine, job: Job) -> bool:
    if not sim.has(Quota) or job.granted:
        return False
    options = sim.policy(Quota).options(job)
    return not any(all(check.can_ever_pass() for check in option.checks) for option in options)
