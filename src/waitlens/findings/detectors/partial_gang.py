"""Some members of a job hold GPUs, and can do nothing until the rest have theirs."""

from waitlens.findings.finding import ADMINS, Detector, Finding
from waitlens.findings.search import Search
from waitlens.model.wording import count, duration


def find(search: Search) -> Finding | None:
    if not search.lasted("admission", "matching") or (search.job and search.job.nodes == 1):
        return None
    gangs = search.affected(
        f"""
        with early as (
            select a.job_no, a.job_id, a.nodes, attempt_no, h.{search.size} as size,
                least(h.released_at, a.waited_until) - h.began_at as idle
            from {search.theirs("holdings")} h join {search.theirs("attempts")} a using (attempt_no)
            where a.nodes > 1 and a.independent is not true and size > 0 and idle >= $min_seconds
        ), attempts as (
            select job_no, job_id, nodes, count(*) as members, sum(size) as size, max(idle) as idle,
                sum(size * idle) as cost
            from early group by attempt_no, job_no, job_id, nodes
        )
        select job_id, max(nodes) as nodes, max(members) as members, max(size) as size, max(idle) as idle,
            sum(cost) as cost
        from attempts group by job_no, job_id""",
        most="idle",
    )
    if not gangs.count:
        return None
    return Finding(
        f"{gangs.jobs} held {search.unit}s idle for {gangs.longest}, "
        "while the rest of the gang waited for nodes.",
        "Place the members of a job all at once or not at all (gang scheduling).",
        gangs,
        lambda row: (
            f"held {search.amount(row['size'])} idle for {duration(row['idle'])}, with "
            f"{min(row['members'], row['nodes'] - 1)} of its {count(row['nodes'], 'member')} placed"
        ),
    )


DETECTOR = Detector(
    pattern="partial_gang",
    title="Partial gang",
    find=find,
    thresholds={"min_seconds": 15},
    in_diagnosis=True,
    cost_is="held and idle",
    stage="shapes",
    owner=ADMINS,
    rollback="Roll back if the p90 wait of jobs with several members rises by a fifth.",
    no_replay="The replay always starts a gang whole, so its baseline already has this change.",
)
