"""The longest waits, each diagnosed beside a normal job."""

from waitlens.diagnosis.diagnose import diagnose
from waitlens.review.scope import JOBS, Data, Scope


def worst_waits(scope: Scope) -> list[Data]:
    """Jobs of one tenant, queue and cause count once, so that one large array does not fill the list.

    Nor may forgotten jobs: those that never started come before the others for at most half of the places.
    """
    rows = scope.dicts(
        f"""
        select job_key, queued_seconds from (
            select arg_max(job_key, (queued_seconds, job_key)) as job_key, max(queued_seconds) as queued_seconds,
                arg_max(started_at is null, (queued_seconds, job_key)) as never_started
            from {JOBS} where queued_seconds >= $least group by coalesce(tenant, owner), queue, cause)
        order by never_started
                and row_number() over (partition by never_started order by queued_seconds desc, job_key) > $most / 2,
            queued_seconds desc, job_key
        limit $most""",
        least=max(1, scope.settings.min_cause_seconds),
        most=scope.settings.review.worst_waits,
    )
    return [_worst(scope, row) for row in sorted(rows, key=lambda row: -row["queued_seconds"])]


def _worst(scope: Scope, row: Data) -> Data:
    return {
        "queued_seconds": row["queued_seconds"],
        "diagnosis": diagnose(scope.store, row["job_key"], scope.settings),
    }
