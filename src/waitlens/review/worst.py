"""The longest waits, each diagnosed beside a normal job."""

from waitlens.diagnosis.diagnose import diagnose
from waitlens.review.scope import JOBS, Data, Scope


def worst_waits(scope: Scope, lanes: bool) -> list[Data]:
    """Jobs of one owner, queue and cause count once, so that one large array does not fill the list."""
    rows = scope.dicts(
        f"""
        select arg_max(job_key, (queued_seconds, job_key)) as job_key, max(queued_seconds) as queued_seconds
        from {JOBS} where queued_seconds >= $least
        group by tenant, owner, queue, cause order by 2 desc, 1 limit $most""",
        least=max(1, scope.settings.min_cause_seconds),
        most=scope.settings.review.worst_waits,
    )
    return [_worst(scope, row, lanes) for row in rows]


def _worst(scope: Scope, row: Data, lanes: bool) -> Data:
    diagnosis = diagnose(scope.store, row["job_key"], scope.settings, lanes=lanes, compact=True)
    normal = diagnosis["reference"]
    return {
        "job": diagnosis["job"],
        "queued_seconds": row["queued_seconds"],
        "cause": diagnosis["verdict"]["cause"],
        "summary": diagnosis["verdict"]["summary"],
        "normal_job": normal and normal["job"],
    } | ({"swimlanes": diagnosis} if lanes else {})
