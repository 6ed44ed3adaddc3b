"""Finds the gaps between two exports in which no job can have been missed.

An export does not say from when it lists jobs, so it vouches only from the first end in it. On a quiet cluster
that leaves hours between two daily exports.
"""

from itertools import pairwise

from waitlens.store.open import Store

# Nothing was missed if each job that was open as the gap began is seen again, and no job number is skipped.
_IS_QUIET = """
with records as (
    select job_id, submitted_at, ended_at, coalesce(record.observed_at, source.observed_at) as seen_at,
        try_cast(regexp_extract(job_id, '^[0-9]+') as bigint) as number, try_cast(alias as bigint) as task_number
    from internal.attempt_records record join internal.sources source using (source_id)
    where record.cluster = $cluster
),
lost as (
    select job_id from records group by job_id
    having count(ended_at) = 0 and max(seen_at) between $began - export_slack() and $ended
),
bounds as (
    select max(number) filter (submitted_at < $began) as low, min(number) filter (submitted_at >= $ended) as high
    from records
),
taken as (
    select distinct n from (select unnest([number, task_number]) as n from records), bounds
    where n > low and (n < high or high is null)
)
select not exists (from lost) and low is not null
    and (select count(*) from taken) = coalesce(high - 1, (select max(n) from taken), low) - low
from bounds
"""


def close_quiet_gaps(store: Store) -> None:
    periods = store.rows(
        "select began_at, ended_at from internal.coverage where cluster = $cluster and what = 'jobs' order by ended_at"
    )
    for (_, began), (ended, _) in pairwise(periods):
        if store.rows(_IS_QUIET, began=began, ended=ended) == [(True,)]:
            ours = "cluster = $cluster and what = 'jobs'"
            [(since,)] = store.rows(
                f"delete from internal.coverage where {ours} and ended_at = $at returning began_at", at=began
            )
            store.rows(
                f"update internal.coverage set began_at = $since where {ours} and began_at = $at",
                since=since,
                at=ended,
            )
