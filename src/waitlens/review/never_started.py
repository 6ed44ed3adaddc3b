"""The jobs that wait statistics leave out, by what became of them."""

from waitlens.review.scope import JOBS, Data, Scope, hours

FATES = ("pending", "impossible", "removed", "gave_up", "no_start_recorded")

_LISTED = 10
_ALIKE = 3  # listed of one tenant, queue and fate

# A bare user number may be the owner's, where no source has the owner's number.
_NEVER = f"""(
    select *, ended_by is null or starts_with(ended_by, 'uid ') as by_anyone, case
        when cause = 'infeasible' then 'impossible'
        when state = 'pending' then 'pending'
        when state = 'cancelled' and (by_anyone or coalesce(ended_by = owner, ended_by <> 'root')) then 'gave_up'
        when state = 'completed' or run_seconds > 0 then 'no_start_recorded'
        else 'removed' end as fate
    from {JOBS} where started_at is null)"""


def never_started(scope: Scope) -> Data:
    rows = scope.dicts(f"""
        select fate, count(*) as jobs, median(wait_seconds) as median_wait, max(wait_seconds) as max_wait,
            sum(wait_seconds) as seconds, count(*) filter (fate = 'gave_up' and by_anyone) as presumed
        from {_NEVER} group by fate""")
    presumed = sum(row.pop("presumed") for row in rows)
    for row in rows:
        row["job_hours"] = hours(row.pop("seconds"))
    longest = scope.dicts(f"""
        select job_id as job, tenant, queue, {{size}} as gpus, fate, wait_seconds, cause
        from {_NEVER} where fate <> 'no_start_recorded'
        qualify row_number() over (partition by tenant, queue, fate order by wait_seconds desc, job_id) <= {_ALIKE}
        order by wait_seconds desc, job_id limit {_LISTED}""")
    return {
        "fates": sorted(rows, key=lambda row: FATES.index(row["fate"])),
        "canceller_unknown": presumed,
        "resubmitted": _resubmitted(scope),
        "longest": longest,
    }


def _resubmitted(scope: Scope) -> int:
    found = scope.one(f"""
        select count(*) as jobs from {_NEVER} gone semi join events again
            on again.kind = 'resubmitted' and again.cluster = gone.cluster and again.other_job = gone.job_id
            and again.happened_at >= gone.submitted_at""")
    return int(found["jobs"])
