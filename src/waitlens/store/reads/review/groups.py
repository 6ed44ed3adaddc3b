"""Waits by group. Every job is in exactly one group of each grouping."""

from typing import Final

from waitlens.model.bands import SIZE_BANDS
from waitlens.store.reads.review.jobs import UNRECORDED
from waitlens.store.reads.selection import PRIORITY_TEXT, Row

_BAND = " ".join(
    f"when {band.resource} > {band.above}"
    + (f" and {band.resource} <= {band.most}" if band.most else "")
    + f" then '{n}'"
    for n, band in enumerate(SIZE_BANDS)
)
# A group's key is text, or null. That of a size is its place in SIZE_BANDS, and that of a quartile, in $edges.
KEYS: Final = {
    "all": "'all'",
    "tenant": "tenant",
    "project": "project",
    "queue": "queue",
    "job_type": "job_type",
    "size": f"case {_BAND} end",
    "gpu_model": "if(gpus > 0, coalesce(gpu_model, ''), null)",
    "qos": "qos",
    "priority": PRIORITY_TEXT,
    "quartile": "if(priority is null, null, len(list_filter($edges::double[], lambda edge: priority > edge))::text)",
}
_KEY = "case $by " + " ".join(f"when '{by}' then {key}" for by, key in KEYS.items()) + " end"
_KEYED = f"(select *, {_KEY} as key, if(started_at is null, null, wait_seconds) as wait from $their_jobs)"

# One row for each job, in order of arrival, with its key in each grouping that is compared.
COMPARED: Final = f"""select submitted_at, tenant, queue, {KEYS["size"]} as size, {_KEY} as priority,
        if(started_at is null, null, wait_seconds) as wait, coalesce(queued_seconds, 0) as queued,
        started_at is null and not {UNRECORDED} as never_started, attempts > 1 as rerun, state = 'pending' as pending,
        coalesce(state = 'failed', false) as failed, coalesce(state = 'timeout', false) as timed_out,
        size::double as asked, coalesce(run_seconds, 0) as ran, started_at, gpu_model
    from $their_jobs order by submitted_at, job_key"""


class Priorities(Row):
    """Of the whole cluster, so that two periods have the same groups."""

    classes: int
    levels: int
    quartiles: list[float] | None

    SQL = """select count(distinct qos) as classes, count(distinct priority) as levels,
        quantile_disc(priority, [0.25, 0.5, 0.75]) as quartiles from internal.jobs where cluster = $cluster"""


class GroupWaits(Row):
    """Sizes and priorities in their own order, and others by their total wait."""

    key: str | None
    jobs: int
    started: int
    unrecorded: int
    quantiles: list[float] | None
    mean: float | None
    max: int | None

    SQL = f"""select key, count(*) as jobs, count(started_at) as started, avg(wait) as mean, max(wait) as max,
            count(*) filter {UNRECORDED} as unrecorded, quantile_cont(wait::double, [0.5, 0.9, 0.99]) as quantiles
        from {_KEYED} group by key order by case when $by = 'size' then try_cast(key as int)
            when $by in ('qos', 'priority', 'quartile') then -avg(priority) else -sum(wait_seconds) end, key"""


class Member(Row):
    """A started job of one of the groups $keys."""

    key: str | None
    job: str
    wait_seconds: int

    SQL = f"""select key, job_id as job, wait_seconds from {_KEYED}
        where started_at is not null and list_position($keys::text[], key) is not null order by wait desc, job_id"""


class Queueing(Row):
    """A tenant's, beside that of other tenants' jobs of the same sizes. All jobs count that were possible."""

    name: str | None
    jobs: int
    never_started: int
    interrupted: int
    queued_share: float | None
    compared_jobs: int
    mean_queued: float | None
    mean_of_others: float | None

    SQL = f"""with cells as (
            select tenant, {KEYS["size"]} as band, count(*) as many, sum(queued_seconds) as queued,
                count(*) filter (started_at is null and not {UNRECORDED}) as unstarted,
                count(*) filter (attempts > 1 or state = 'preempted') as cut
            from $their_jobs where cause is distinct from 'infeasible' group by all
        ), compared as (
            select *, many * (sum(queued) over alike - queued) / nullif(sum(many) over alike - many, 0) as expected
            from cells window alike as (partition by band)
        )
        select tenant as name, sum(many) as jobs, sum(unstarted) as never_started, sum(cut) as interrupted,
            sum(queued) / nullif(sum(sum(queued)) over (), 0) as queued_share,
            coalesce(sum(many) filter (expected is not null), 0) as compared_jobs,
            sum(queued) filter (expected is not null) / compared_jobs as mean_queued,
            sum(expected) / compared_jobs as mean_of_others
        from compared group by tenant order by sum(queued) desc, tenant"""
