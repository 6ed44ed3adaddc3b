"""Advice that several causes give."""

from waitlens.diagnosis import history
from waitlens.diagnosis.delay import Delay
from waitlens.explain.amounts import amount, duration
from waitlens.explain.causes.entry import Advice, Do, Futile
from waitlens.explain.job_phrases import jobs, models
from waitlens.explain.language import _, ngettext
from waitlens.model.fixes import Fix
from waitlens.model.resources import MODEL_PREFIX
from waitlens.model.stretch import Moment
from waitlens.model.units import MINUTE

_TO_ACT, _TO_ACT_SHARE = 2 * MINUTE, 0.1


def not_competing(delay: Delay) -> Advice:
    if delay.is_whole_wait:
        yield Futile(
            _("Higher priority or more GPUs"), _("the job does not compete for them until this is over")
        )


def allocated(delay: Delay) -> Advice:
    if delay.is_whole_wait:
        yield Futile(_("Higher priority or more quota"), _("the job already had its resources"))


def by_rank(delay: Delay) -> Advice:
    """Rank decides who gets what comes free, so it is futile only where nothing went to another job meanwhile."""
    life = delay.life
    places = history.places(life, points=2) if delay.is_ongoing else []
    ahead = places[-1].submissions_ahead if places else 0
    # Under a limit, those ahead may be waiting for something else.
    if ahead and (delay.newcomers or delay.segment == "matching"):
        action = ngettext(
            "If it is urgent, raise its priority, so that it is next: {number} job is ahead of it in its queue.",
            "If it is urgent, raise its priority, so that it is next: {number} jobs are ahead of it in its queue.",
            ahead,
        )
        yield Do(
            "platform", action.format(number=f"{ahead:,}"), "priority", to_the_top(places[-1].top_priority)
        )
    elif delay.newcomers or ahead:
        if not delay.is_ongoing and any(
            (job.priority or 0) >= (life.job.priority or 0) for job in delay.newcomers
        ):
            action = _(
                "If it is urgent, raise its priority: what came free while it waited went to other jobs."
            )
            yield Do("platform", action, "priority")
    elif delay.knows_every_blocker and delay.is_whole_wait and not delay.asked.priority_edits:
        why = _("the jobs in its way had started before it came")
        yield Futile(_("Higher priority, short of preemption"), why, "priority")


def to_the_top(top: float | None) -> Fix | None:
    return None if top is None else Fix("set_priority", value=top + 1)


def smaller(delay: Delay) -> Advice:
    now = delay.moment
    if now and now.wanted / 2 <= now.largest < now.wanted:
        action = _("Ask for less if it can do with less: there was room for {amount}.")
        yield Do("owner", action.format(amount=amount(now.largest, delay.unit)), "smaller")


def time_until(delay: Delay, at: int) -> float:
    """What a run could have had before then. While the job waits, that shrinks before anyone has acted."""
    if not delay.is_ongoing:
        return at - delay.focus.began_at
    left = at - delay.instant
    return left - max(_TO_ACT, _TO_ACT_SHARE * left)


def shorter(delay: Delay, seconds: float, action: str) -> Advice:
    """A time limit of at most so long, unless its own run shows that to be too short. `action` has a blank `limit`."""
    limit, last = int(seconds) // MINUTE * MINUTE, delay.life.attempts[-1]
    ran = (last.ran_until or 0) - (last.started_at or 0)
    if ran < limit < (delay.time_limit or limit + 1):
        fix = Fix("set_time_limit", value=limit, before=delay.time_limit)
        yield Do(
            "owner", action.format(limit=duration(limit), jobs=jobs(delay.in_the_way)), "time_limit", fix
        )


def idle_elsewhere(delay: Delay, now: Moment) -> str:
    """Those are of any model."""
    return amount(now.free_elsewhere, "gpus" if delay.unit.startswith(MODEL_PREFIX) else delay.unit)


def wider(delay: Delay) -> Advice:
    """Only what its owner chose, and what did rule nodes out."""
    now, request = delay.moment, delay.asked.request
    if not now or not now.free_elsewhere or delay.flavor:
        return
    idle = idle_elsewhere(delay, now)
    if "local_volume" in delay.life.growth and delay.nodes("selector"):
        yield Do("owner", _("Keep its data on a volume that the idle nodes can reach."))
    elif request.gpu_model and (delay.nodes("model") or now.unit != "gpus"):
        action = _("Accept other GPUs than {model}, if it can: that rules out {idle} standing idle.")
        fix = Fix("any_model", value=request.gpus // max(request.nodes, 1), before=request.gpu_model)
        yield Do("owner", action.format(model=models(request.gpu_model), idle=idle), "any_model", fix)
    elif request.requires and delay.nodes("selector"):
        action = _("Accept other nodes, if it can: its choice rules out {idle} standing idle.")
        yield Do("owner", action.format(idle=idle), "any_model", Fix("any_node", request.requires))
    elif delay.nodes("taint"):
        action = _(
            "Tolerate the taints of its queue's other nodes, if it may: they have {idle} standing idle."
        )
        yield Do("owner", action.format(idle=idle), "any_model")
