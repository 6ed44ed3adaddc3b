"""Preemption and the work that it cost, and how crowded the top priority is."""

from waitlens.review.scope import JOBS, Data, Scope, hours, share

_PREEMPTED = """
    select job_no, held_{size} as size, ran_until - started_at as ran, checkpoint_seconds
    from internal.attempts
    where cluster = $cluster and ran_until >= $began and ran_until < $ended
        and (state = 'preempted' or preempted_by is not null)"""


def contention(scope: Scope) -> Data:
    """Lost work is what ran since the last checkpoint, or the whole attempt where no interval is known."""
    found = scope.one(f"""
        select coalesce(sum(times), 0) as preemptions, count(*) as jobs, count(*) filter (times > 1) as again,
            sum(lost) as lost, bool_and(checkpoints) as checkpoints
        from (
            select count(*) as times, sum(size * coalesce(ran % nullif(checkpoint_seconds, 0), ran)) as lost,
                bool_and(checkpoint_seconds is not null) as checkpoints
            from ({_PREEMPTED}) group by job_no)""")
    return {
        "preemptions": found["preemptions"],
        "jobs_preempted": found["jobs"],
        "jobs_preempted_again": found["again"],
        "lost_gpu_hours": hours(found["lost"]),
        "checkpoints_known": bool(found["checkpoints"]),
        "jobs_rerun": scope.one(f"select count(*) as jobs from {JOBS} where attempts > 1")["jobs"],
        "top_priority": _top_priority(scope),
    }


def _top_priority(scope: Scope) -> Data | None:
    """The highest class, or the highest value where jobs have no classes. None with only one level."""
    for level in ("qos", "format('{:.12g}', priority)"):
        levels = scope.dicts(f"""
            select {level} as level, count(*) as jobs, median(priority) as rank from {JOBS}
            group by level having rank is not null order by rank desc, level""")
        if len(levels) > 1:
            top, jobs = levels[0], sum(row["jobs"] for row in levels)
            name = top["level"] or "(none)"
            return {
                "name": name,
                "jobs": top["jobs"],
                "share": share(top["jobs"], jobs),
                "levels": len(levels),
            }
    return None
