"""Findings in words."""

from typing import Any, NamedTuple

from waitlens.explain.amounts import number
from waitlens.explain.figures import unit_hours
from waitlens.explain.findings import contention, habits, quotas, rules, shapes, trend
from waitlens.explain.findings.words import Blanks
from waitlens.explain.language import N_, _
from waitlens.findings.finding import STORIES, Changes, Found, Owner

WORDS = {
    each.tell.__name__: each
    for topic in (contention, quotas, rules, shapes, habits, trend)
    for each in topic.WORDS
}
OWNERS: dict[Owner, str] = {
    "platform": N_("platform team"),
    "admins": N_("scheduler administrators"),
    "operators": N_("node operators"),
    "owners": N_("job owners"),
}


class Explained(NamedTuple):
    """A finding, as JSON has it."""

    pattern: str
    title: str
    summary: str
    jobs: list[str]
    job_count: int
    gpu_hours: float | None
    cost_is: str
    evidence: list[str]
    owner: str
    advice: str
    changes: Changes


def explained(found: Found) -> Explained:
    """Of one job, its story is the summary."""
    words, affected, say = WORDS[found.detector.pattern], found.finding.affected, Blanks(found)
    told = words.tell(found.finding, say)
    stories = [told.story(job) for job in affected.worst[:STORIES]] if told.story else []
    summary = stories.pop() if found.of_one_job and stories else told.summary
    evidence = [*filter(None, told.evidence), *stories]
    if say.sampled:
        text = _(
            "Only the {examined} costliest of {possible} such waits were examined, so the cost is a lower bound."
        )
        evidence.append(
            text.format(examined=number(say.sampled.examined), possible=number(say.sampled.possible))
        )
    if found.gpu_hours:
        hours = unit_hours(found.gpu_hours, found.unit)
        evidence.append(_("The cost is {hours} {of_what}.").format(hours=hours, of_what=_(words.cost_is)))
    return Explained(
        pattern=found.detector.pattern,
        title=_(words.title),
        summary=summary,
        jobs=[job.job_id for job in affected.worst],
        job_count=affected.count,
        gpu_hours=found.gpu_hours and round(found.gpu_hours, 4),
        cost_is=_(words.cost_is),
        evidence=evidence,
        owner=_(OWNERS[found.detector.owner]),
        advice=told.advice,
        changes=found.finding.changes,
    )


def documents(findings: list[Found]) -> list[dict[str, Any]]:
    return [explained(found)._asdict() for found in findings]
