"""A job's scheduling history: its place in the queue, who overtook it, and what each pass said."""

from itertools import groupby
from typing import Any

from waitlens.diagnosis.job import Life
from waitlens.model.wording import count
from waitlens.timeline.history import union

_OVERTAKERS = 10


def history(life: Life) -> dict[str, Any]:
    return {"places": life.places, "overtaken": overtaken(life, _OVERTAKERS), "skips": skips(life)}


def overtaken(life: Life, most: int) -> dict[str, Any] | None:
    """Jobs of its queue that came later and started while it stood in line. The largest are listed."""
    job, stretches = life.job, life.competing
    if not stretches:
        return None
    held = union(
        (stretch.began_at, stretch.ended_at) for stretch in stretches if stretch.segment == "admission"
    )
    rows = life.store.dicts(
        """with overtakers as (
            select other.job_id as job, other.tenant, other.gpus, other.cpus, other.priority, other.started_at, case
                when other.started_at < held.until then 'held_by_rule'
                when other.attempt_no in (select attempt_no from internal.events
                    where kind = 'priority_changed' and happened_at between $submitted and $ended)
                    then 'priority_changed'
                when other.priority > own.priority then 'higher_priority'
                when other.backfilled then 'backfilled'
                when (other.gpus, other.cpus) < (own.gpus, own.cpus) then 'smaller'
                else 'other' end as why
            from internal.attempts other join (from internal.attempts where job_no = $job_no) own
                on other.submitted_at >= own.submitted_at
                and (other.submitted_at > own.submitted_at
                    or (length(other.job_id), other.job_id) > (length(own.job_id), own.job_id))
                and other.started_at between coalesce(own.eligible_at, own.submitted_at) and own.waited_until - 1
            asof left join (select unnest($held_from::bigint[]) as since, unnest($held_to::bigint[]) as until) held
                on other.started_at >= held.since
            where other.cluster = $cluster and other.queue is not distinct from $queue and other.attempt = 1
                and other.submitted_at between $submitted and $ended and other.started_at between $began and $ended)
        select *, (select histogram(why) from overtakers) as by_reason from overtakers
        order by gpus desc, cpus desc, started_at, job limit $most""",
        job_no=job.job_no,
        queue=job.queue,
        submitted=job.submitted_at,
        began=stretches[0].began_at,
        ended=stretches[-1].ended_at,
        held_from=[began for began, _ in held],
        held_to=[ended for _, ended in held],
        most=most,
    )
    if not rows:
        return None
    by_reason: dict[str, int] = rows[0]["by_reason"]
    for row in rows:
        del row["by_reason"]
    return {
        "count": sum(by_reason.values()),
        "by_reason": by_reason,
        "jobs": rows,
        "summary": _overtaken(by_reason, rows),
    }


_WHY = {
    "held_by_rule": "while a rule held this one",
    "higher_priority": "with a higher priority",
    "priority_changed": "whose priority was changed by hand",
    "backfilled": "backfilled",
    "smaller": "smaller",
    "other": "for no recorded reason",
}


def _overtaken(by_reason: dict[str, int], largest: list[dict[str, Any]]) -> str:
    total = sum(by_reason.values())
    if total == 1:
        return f"Overtaken by job {largest[0]['job']} ({_WHY[largest[0]['why']]})."
    reasons = ", ".join(
        f"{'all' if number == total else f'{number:,}'} {words}"
        for why, words in _WHY.items()
        if (number := by_reason.get(why))
    )
    return f"Overtaken by {count(total, 'later job')} ({reasons}); the largest was {largest[0]['job']}."


def skips(life: Life) -> list[dict[str, Any]]:
    """Recorded passes that left it waiting, joined while they gave the same answer."""
    skipped = (event for event in life.events if event.kind == "skipped")
    runs = (list(run) for _, run in groupby(skipped, key=lambda event: (event.rule, event.detail)))
    return [
        {
            "began_at": run[0].happened_at,
            "ended_at": run[-1].happened_at,
            "passes": len(run),
            "rule": run[0].rule,
            "detail": run[0].detail,
            "source": run[0].source,
            "line": run[0].line,
        }
        for run in runs
    ]
