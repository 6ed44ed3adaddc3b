"""Time for which jobs held their GPUs and did no work."""

from waitlens.findings.search import Affected, Search


def slow_in(search: Search, segment: str) -> Affected:
    """Jobs that spent $min_seconds of an attempt there, if that wasted $use_share of what the jobs used."""
    if not search.lasted(segment):
        return Affected()
    slow = search.affected(
        f"""
        with causes as (
            select job_no, attempt_no, cause, sum(seconds) as seconds from {search.theirs("cause_seconds")}
            where segment = '{segment}' group by all
        ), attempts as (
            select job_no, arg_max(cause, seconds) as main_cause, sum(seconds) as total from causes
            group by job_no, attempt_no having total >= $min_seconds
        )
        select job_id, size, arg_max(main_cause, total) as cause, sum(total) as seconds, seconds * size as cost
        from attempts join {search.jobs} using (job_no) where size > 0 group by job_no, job_id, size""",
        most="seconds",
    )
    return (
        slow
        if slow.count and (slow.cost or 0) >= search.thresholds["use_share"] * search.used()
        else Affected()
    )
