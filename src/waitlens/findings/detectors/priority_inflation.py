"""So many jobs have the top priority that it no longer sets any apart."""

from waitlens.findings.finding import PLATFORM, Detector, Finding
from waitlens.findings.search import Search
from waitlens.model.wording import listing

_LEVEL = "coalesce(qos, format('{:.12g}', priority))"
_MOST_LEVELS = 50  # with more, priority is a score and not a choice


def find(search: Search) -> Finding | None:
    limits, middle = search.thresholds, search.began + search.seconds // 2
    levels = search.rows(f"""
        select {_LEVEL} as name, median(priority) as rank, count(*) as jobs,
            count(*) filter (submitted_at < {middle:d}) as early, jobs - early as late
        from {search.jobs} where priority is not null group by 1 order by rank desc, 1 limit {_MOST_LEVELS + 1}""")
    jobs, early, late = (sum(level[key] for level in levels) for key in ("jobs", "early", "late"))
    if not 1 < len(levels) <= _MOST_LEVELS or jobs < limits["jobs"] or not (early and late):
        return None
    top, below = levels[:2]
    share, before, after = top["jobs"] / jobs, top["early"] / early, top["late"] / late
    if top["rank"] - below["rank"] <= limits["priority_gap"] * max(abs(top["rank"]), abs(below["rank"])):
        return None
    # Of two levels the upper is often just the default, unless jobs are moving up into it.
    crowded = share >= limits["top_share"] and len(levels) > 2
    growing = after >= limits["top_share"] and after >= limits["growth"] * before
    if not (crowded or growing):
        return None

    waited = search.affected(
        f"select job_id, queued_seconds * size as cost from {search.jobs} where {_LEVEL} = $top",
        top=top["name"],
    )
    return Finding(
        f"{share:.0%} of the jobs were at the top priority, {top['name']}: {before:.0%} in the first half of "
        f"the period and {after:.0%} in the second.",
        f"Ration priority {top['name']}, with a quota for each tenant.",
        waited,
        evidence=_users(search, top["name"]),
    )


def _users(search: Search, level: str) -> list[str]:
    rows = search.rows(
        f"""select tenant, count(*) filter ({_LEVEL} = $top) as jobs, jobs / count(*) as share from {search.jobs}
            where tenant is not null group by tenant having jobs > 0 order by jobs desc, tenant limit 3""",
        top=level,
    )
    users = [f"{row['tenant']} ({row['share']:.0%} of its jobs)" for row in rows]
    return [f"It is used most by {listing(users)}."] if users else []


DETECTOR = Detector(
    pattern="priority_inflation",
    title="Priority inflation",
    find=find,
    thresholds={"jobs": 30, "top_share": 0.4, "growth": 1.5, "priority_gap": 0.1},
    cost_is="of waiting at the top priority",
    stage="priority",
    owner=PLATFORM,
    observe_days=28,
    rollback="Roll back if work with a real deadline is refused the priority.",
    no_replay="No source says which of these jobs are really urgent.",
)
