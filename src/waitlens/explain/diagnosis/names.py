"""What a diagnosis calls segments, stretches, jobs and actions."""

from waitlens.diagnosis.delay import Delay
from waitlens.diagnosis.job import Life
from waitlens.explain.amounts import amount, duration, number
from waitlens.explain.causes import cause_label
from waitlens.explain.job_phrases import STATES, brief, clock, models, person
from waitlens.explain.language import N_, _, series, with_remark
from waitlens.model.resources import PODS, device_name, unpacked
from waitlens.model.stretch import Blocker, Stretch
from waitlens.store.reads.job import Event

_SEGMENTS = {
    "submission": N_("submission"),
    "admission": N_("admission"),
    "matching": N_("matching"),
    "preparation": N_("preparation"),
    "startup": N_("startup"),
    "release": N_("release"),
    "running": N_("running"),
    "suspended": N_("suspended"),
}
_ACTIONS = {
    "held": N_("held"),
    "hold_released": N_("hold released"),
    "priority_changed": N_("priority changed"),
    "edited": N_("edited"),
    "cancelled": N_("cancelled"),
    "requeued": N_("requeued"),
    "resubmitted": N_("resubmitted"),
    "approved": N_("approved"),
    "preempted": N_("preempted"),
    "skipped": N_("skipped"),
}
_EVIDENCE = {
    "recorded": N_("recorded by a source"),
    "derived": N_("derived from rebuilt state"),
    "unknown": N_("not established"),
}


def segment_name(segment: str) -> str:
    return _(_SEGMENTS[segment])


def spaced_cause(cause: str) -> str:
    return cause_label(cause).replace("_", " ")


def cause_name(of: Stretch | Delay) -> str:
    return with_remark(spaced_cause(of.cause) if of.cause else segment_name(of.segment), of.rule)


def evidence_name(evidence: str | None) -> str:
    return _(_EVIDENCE[evidence or "unknown"])


def about(life: Life) -> str:
    job = life.job
    name = job.name if job.name and not job.job_id.endswith(job.name) else None
    queue = job.queue and _("queue {queue}").format(queue=job.queue)
    return series(job.job_id, name, person(job.owner, job.tenant), queue, _(STATES[job.state]))


def request(life: Life) -> str:
    """As its owner gave it."""
    typed, asked, limit = life.typed, life.waits[-1].request, life.job.time_limit
    size = amount(life.size, life.unit) if life.size else None
    if size and asked.gpu_model and life.unit == "gpus":
        size = with_remark(size, models(asked.gpu_model))
    return series(
        size,
        life.unit != "cpus" and typed.cpus and amount(typed.cpus, "cpus"),
        _("all memory")
        if "all_memory" in life.growth
        else typed.memory_mb and amount(typed.memory_mb, "memory_mb"),
        *(
            amount(value, name)
            for name, value in unpacked(asked.resources).items()
            if name not in (life.unit, PODS)
        ),
        (asked.exclusive or asked.exclusive_owner) and _("exclusive"),
        limit and _("limit {limit}").format(limit=duration(limit)),
    )


def blocker_size(blocker: Blocker) -> str:
    if gpus := blocker.gpus or blocker.gpu_share:
        return amount(gpus, device_name(blocker.accelerator) if blocker.gpus else "gpus")
    return amount(blocker.cpus, "cpus") if blocker.cpus else ""


def since(life: Life, at: int) -> str:
    return _("from {time}").format(time=clock(life, at))


def until(life: Life, blocker: Blocker) -> str:
    if blocker.until:
        return _("until {time}").format(time=clock(life, blocker.until))
    return (
        _("due to end by {time}").format(time=clock(life, blocker.due_at))
        if blocker.due_at
        else _("still there")
    )


def points(life: Life, priority: float | None) -> str | None:
    """A priority as the source would give it. Our rank for a word would mean nothing to the reader."""
    if priority is None:
        return None
    if life.site.has_own_ranks:
        return life.site.priority_words.get(priority)
    return f"{priority:,.10g}" if life.has_fine_priority else number(round(priority))


def action(life: Life, event: Event) -> str:
    did = _(_ACTIONS.get(event.kind, event.kind))
    if event.kind == "priority_changed" and (to := points(life, event.value) or event.rule):
        did = _("priority changed to {priority}").format(priority=to)
    elif event.kind == "edited" and (what := event.detail or event.field):
        did = _("edited ({what})").format(what=brief(what, 60))
    elif event.kind == "resubmitted" and event.other_job:
        did = _("resubmitted in place of {job}").format(job=event.other_job)
    elif event.kind == "preempted" and event.other_job:
        did = _("preempted for job {job}").format(job=event.other_job)
    return _("{action} by {actor}").format(action=did, actor=event.actor) if event.actor else did
