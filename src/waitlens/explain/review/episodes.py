"""Bad times, what set them off, and the post-mortem of a period."""

import shlex
from datetime import datetime, timedelta
from typing import NamedTuple

from waitlens.explain.amounts import amount, duration, listing, number
from waitlens.explain.causes import words
from waitlens.explain.figures import figure, job_hours, moment, percent, span, time, unit_hours
from waitlens.explain.language import N_, _, sentences
from waitlens.explain.review.rules import what_changed
from waitlens.model.causes import QUEUED_SEGMENTS
from waitlens.review.episodes import Episode
from waitlens.review.postmortem import PostMortem
from waitlens.review.trends import Trends
from waitlens.review.triggers import RuleChange, Slowdown
from waitlens.store.reads.review.triggers import Burst, LargeJob, NodesOut, Reserved, Trigger
from waitlens.store.reads.selection import CauseTime

_KINDS = {
    "outage": N_("an outage"),
    "reservation": N_("a reservation"),
    "large_job": N_("a large job"),
    "rule_change": N_("a change of rules"),
    "burst": N_("a burst of submissions"),
    "slow_release": N_("slow release"),
    "slow_preparation": N_("slow preparation"),
}


class TriggerTold(NamedTuple):
    kind: str
    at: datetime
    summary: str
    nodes: list[str]
    jobs: list[str]


def trigger(found: Trigger, unit: str) -> TriggerTold:
    at = moment(found.at)
    match found:
        case NodesOut():
            return TriggerTold("outage", found.at, _outage(found, unit), found.nodes, [])
        case Reserved():
            text = _("Jobs waited {time} in all for reservation {name}, which set {nodes} aside from {at}.")
            said = text.format(
                time=duration(found.seconds), name=found.name, nodes=amount(len(found.nodes), "nodes"), at=at
            )
            return TriggerTold("reservation", found.at, said, found.nodes, [])
        case LargeJob():
            job = (
                _("{job} of {tenant}").format(job=found.job, tenant=found.tenant)
                if found.tenant
                else found.job
            )
            text = _("At {at}, job {job} took {size} for {time}.")
            said = text.format(at=at, job=job, size=amount(found.size, unit), time=duration(found.seconds))
            return TriggerTold("large_job", found.at, said, [], [found.job])
        case RuleChange():
            said = _("At {at}, this changed: {what}.").format(at=at, what=what_changed(found.change))
            return TriggerTold("rule_change", found.at, said, [], [])
        case Slowdown():
            text = (
                _("Jobs kept their nodes for a median of {time} after they ended, against {usual} usually.")
                if found.segment == "release"
                else _(
                    "Jobs took a median of {time} from allocation to a running process, against {usual} usually."
                )
            )
            return TriggerTold(
                f"slow_{found.segment}",
                found.at,
                text.format(time=duration(found.median), usual=duration(found.usual)),
                [],
                [],
            )
        case Burst():
            text = {
                "all": _(
                    "From {at}, {jobs} came with {work} of work, against the usual {usual_jobs} with {usual}."
                ),
                "tenant": _(
                    "From {at}, {name} submitted {jobs} with {work} of work, against its usual {usual_jobs} "
                    "with {usual}."
                ),
                "gpu_model": _(
                    "From {at}, {jobs} came for {name} with {work} of work, against the usual {usual_jobs} "
                    "with {usual}."
                ),
            }[found.dimension]
            usual = {"usual_jobs": figure(found.usual_jobs), "usual": figure(found.usual_gpu_hours)}
            said = text.format(
                at=at,
                name=found.name,
                jobs=amount(found.jobs, "jobs"),
                work=unit_hours(found.gpu_hours, unit),
                **usual,
            )
            return TriggerTold("burst", found.at, said, [], [])
    raise TypeError(found)


def _outage(found: NodesOut, unit: str) -> str:
    text = (
        _("At {at}, {nodes} with {size} went out: {names}.")
        if found.nodes
        else _("At {at}, these queues stopped: {names}.")
    )
    sizes = {"nodes": amount(len(found.nodes), "nodes"), "size": amount(found.size, unit)}
    lasted = found.until and duration(found.until.timestamp() - found.at.timestamp())
    return sentences(
        text.format(at=moment(found.at), names=listing(found.nodes or found.queues), **sizes),
        found.reason and _('The reason given was "{reason}".').format(reason=found.reason),
        found.actor and _("It was done by {actor}.").format(actor=found.actor),
        _("All were back {time} later.").format(time=lasted)
        if lasted
        else _("Not all are known to be back."),
    )


def main_cause(causes: list[CauseTime]) -> str | None:
    queued = [row for row in causes if row.segment in QUEUED_SEGMENTS]
    if not queued:
        return None
    share = percent(queued[0].seconds / sum(row.seconds for row in queued))
    if queued[0].cause == "unknown":
        return _("No cause is known for {share} of the queued time.").format(share=share)
    return _("For {share} of the queued time, {why}.").format(
        share=share, why=_(words(queued[0].cause).meaning)
    )


def episode(found: Episode) -> str:
    text = _("From {span}, up to {peak} jobs queued, against {usual} usually, at a cost of {cost}.")
    return sentences(
        text.format(
            span=span(found.began_at, found.ended_at),
            peak=figure(found.peak_jobs),
            usual=figure(found.usual_jobs),
            cost=job_hours(found.job_hours),
        ),
        main_cause(found.causes),
        None
        if found.recovered
        else _("It had not recovered by then, which is as far as this report can see."),
    )


def no_episode(trends: Trends, knows_waits: bool) -> str:
    if knows_waits and trends.series["backlog"] is not None:
        return _("At no time was the queue clearly worse than usual.")
    return _("The sources do not show how long the queue was.")


def command(began: datetime, ended: datetime) -> str:
    """For the post-mortem of that time. Without an offset, a time is in the cluster's zone."""
    first, last = (
        at.strftime("%Y-%m-%dT%H:%M").removesuffix("T00:00") for at in (began, ended + timedelta(seconds=59))
    )
    return shlex.join(["waitlens", "diagnose", "--from", first, "--to", last])


def post_mortem(found: PostMortem) -> str:
    totals, normal = found.totals, found.reference
    if not totals.started and found.unrecorded:
        text = _("Of {jobs} submitted, none has a start on record.")
    elif not totals.started:
        text = _("Of {jobs} submitted, none started.")
    elif not (normal and normal.started):
        text = _("For {jobs} submitted, the p90 wait was {p90}.")
    else:
        text = _("For {jobs} submitted, the p90 wait was {p90}, against {normal} in a normal period.")
    waits = {"p90": time(totals.wait.p90), "normal": normal and time(normal.wait.p90)}
    unstarted = (
        _("That leaves out {number} with no start on record.")
        if found.unrecorded
        else _("That leaves out {number} that never started.")
    ).format(number=number(totals.never_started))
    kinds = dict.fromkeys(_(_KINDS[trigger(each, found.unit).kind]) for each in found.triggers)
    return sentences(
        text.format(jobs=amount(totals.jobs, "jobs"), **waits),
        unstarted if totals.started and totals.never_started else None,
        main_cause(found.causes),
        _("Meanwhile there was {triggers}.").format(triggers=listing([*kinds], 7)) if kinds else None,
    )
