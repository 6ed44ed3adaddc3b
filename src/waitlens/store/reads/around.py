"""The jobs that one job is compared with, and those that held its nodes."""

from collections.abc import Sequence
from typing import NamedTuple

from waitlens.model.causes import SEGMENTS, WAIT_SEGMENTS
from waitlens.model.units import WEEK
from waitlens.store.open import Store
from waitlens.store.reads.job import Job
from waitlens.store.reads.line import in_one_line

_NEARBY = WEEK
_LOST = " + ".join(f"coalesce(other.{segment}_seconds, 0)" for segment in SEGMENTS)
_SAME_SHAPE = "other.gpus = $gpus and other.nodes = $nodes and ($gpus > 0 or other.cpus = $cpus)"
_SAME_QUEUE = "other.queue is not distinct from $queue"
_COMPARED = (
    "job_no",
    "gpus",
    "nodes",
    "cpus",
    "queue",
    "name",
    "gpu_model",
    "owner",
    "tenant",
    "submitted_at",
)
# Groups that may have been slow together, widest first, with the test for belonging to them.
_GROUPS = {
    "everyone": "true",
    "queue": "queue is not distinct from $queue",
    "tenant": "tenant is not distinct from $tenant",
    "size": "queue is not distinct from $queue and gpus >= $gpus and nodes >= $nodes",
}


class Others(NamedTuple):
    groups: dict[str, dict[str, int]]  # for each, how many `jobs` it has and how many of them were `slow`
    same_cause: int
    queue_median_seconds: float | None
    usual_median_seconds: float | None  # in the week before
    usual_is_lower_bound: bool  # it may yet rise, since some of those jobs still wait


class Overtaker(NamedTuple):
    job: str
    tenant: str | None
    gpus: int
    cpus: float | None
    priority: float | None
    started_at: int
    why: str
    by_reason: dict[str, int]  # of all overtakers


class Held(NamedTuple):
    node: str
    job_no: int
    job_id: str
    tenant: str | None
    owner: str | None
    gpus: int | None
    cpus: float | None
    memory_mb: int | None
    began_at: int
    ended_at: int
    released_at: int


def others(store: Store, job: Job, segment: str, cause: str, period: tuple[int, int], slow: int) -> Others:
    """Those submitted in the period, of which the slow lost `slow` seconds in the segment. An array counts once."""
    lost, since = f"{segment}_seconds", "ended_at" if segment == "release" else "submitted_at"
    alike = "cause = $cause" if segment == "submission" else "true"  # each owner sets their own conditions
    # Counting distinct values nine times over would cost far more than marking each submission once.
    marks = ", ".join(
        f"bool_or(meanwhile and {test}) as in_{group}, bool_or(slow and {test}) as slow_in_{group}"
        for group, test in _GROUPS.items()
    )
    groups = ", ".join(
        f"'{group}': {{'jobs': count(*) filter (in_{group}), 'slow': count(*) filter (slow_in_{group})}}"
        for group in _GROUPS
    )
    return store.read(
        Others,
        f"""(with arrays as (
                select job_no, min(job_no) over (partition by array_id) as first_task from internal.attempts
                where cluster = $cluster and attempt = 1 and array_id is not null
                    and submitted_at between $earlier and $ended),
            others as materialized (
                select queue, tenant, gpus, nodes, cause, {lost} as lost, coalesce(first_task, job_no) as submission,
                    state = 'pending' and {segment in WAIT_SEGMENTS} as goes_on,
                    {since} >= $began as meanwhile, meanwhile and {lost} >= $slow and {alike} as slow
                from internal.jobs left join arrays using (job_no)
                where cluster = $cluster and {since} between $earlier and $ended and {lost} is not null
                    and submission <> coalesce((select first_task from arrays where job_no = $job_no), $job_no))
            from (select {{{groups}}} as groups, count(*) filter (has_cause) as same_cause from (
                    select {marks}, bool_or(slow and cause = $cause) as has_cause from others where meanwhile
                    group by submission)),
                (select median(lost) filter (meanwhile) as queue_median_seconds,
                    median(lost) filter (not meanwhile) as usual_median_seconds,
                    coalesce(median(if(goes_on, 1e12, lost)) filter (not meanwhile) > usual_median_seconds, false)
                        as usual_is_lower_bound
                from others where {_GROUPS["queue"]}))""",
        job_no=job.job_no,
        queue=job.queue,
        tenant=job.tenant,
        gpus=job.gpus,
        nodes=job.nodes,
        cause=cause,
        slow=slow,
        earlier=period[0] - _NEARBY,
        began=period[0],
        ended=period[1],
    )[0]


def overtakers(
    store: Store, job: Job, period: tuple[int, int], held: Sequence[tuple[int, int]], most: int
) -> list[Overtaker]:
    """Jobs of its queue that came later and started in the period, the largest first. A rule held it during `held`."""
    return store.read(
        Overtaker,
        f"""(with overtakers as (
            select other.job_id as job, other.tenant, other.gpus, other.cpus, other.priority, other.started_at, case
                when other.started_at < held.until then 'held_by_rule'
                when other.attempt_no in (select attempt_no from internal.events
                    where kind = 'priority_changed' and happened_at between $submitted and $ended)
                    then 'priority_changed'
                when other.priority > own.priority then 'higher_priority'
                when other.backfilled then 'backfilled'
                when (other.gpus, other.cpus) < (own.gpus, own.cpus) then 'smaller'
                else 'other' end as why
            from internal.attempts other join (from internal.attempts where job_no = {job.job_no:d}) own
                on other.submitted_at >= own.submitted_at
                and (other.submitted_at > own.submitted_at
                    or (length(other.job_id), other.job_id) > (length(own.job_id), own.job_id))
                and other.started_at between coalesce(own.eligible_at, own.submitted_at) and own.waited_until - 1
            asof left join (select unnest($held_from::bigint[]) as since, unnest($held_to::bigint[]) as until) held
                on other.started_at >= held.since
            where other.cluster = $cluster and {in_one_line("other")} and other.attempt = 1
                and other.submitted_at between $submitted and $ended and other.started_at between $began and $ended)
        select *, (select histogram(why) from overtakers) as by_reason from overtakers)
        order by gpus desc, cpus desc, started_at, job limit {most:d}""",
        submitted=job.submitted_at,
        began=period[0],
        ended=period[1],
        held_from=[began for began, _ in held],
        held_to=[ended for _, ended in held],
    )


def most_alike(store: Store, job: Job, segment: str, little: int, avoided: Sequence[int]) -> int | None:
    """Of the jobs that ran and lost at most `little` seconds: first its twins of that fortnight, then any."""
    nearby = f"other.submitted_at between {job.submitted_at - _NEARBY:d} and {job.submitted_at + _NEARBY:d}"
    own = {name: getattr(job, name) for name in _COMPARED}
    for among in (f"{nearby} and {_SAME_SHAPE} and {_SAME_QUEUE}", nearby, "true"):
        found = store.rows(
            f"""select other.job_no from internal.jobs other
            where other.cluster = $cluster and other.job_no <> $job_no and {among}
                and other.started_at is not null and other.attempts = 1 and (other.gpus > 0) = ($gpus > 0)
                and (other.cause is null or {_LOST} <= {little:d})
            order by other.{segment}_seconds is null,
                not coalesce({_SAME_SHAPE}, false), abs(ln((other.gpus + 1) / ($gpus + 1))), not {_SAME_QUEUE},
                other.job_no in {[0, *map(int, avoided)]},
                other.state not in ('completed', 'running'), other.cause is not null,
                other.name is distinct from $name, other.gpu_model is distinct from $gpu_model,
                other.owner is distinct from $owner, other.tenant is distinct from $tenant,
                abs(other.submitted_at - $submitted_at), other.job_key
            limit 1""",
            **own,
        )
        if found:
            return int(found[0][0])
    return None


def held_on(store: Store, nodes: Sequence[str], period: tuple[int, int], own: int, most: int) -> list[Held]:
    """The job `own`'s and the longest, in the order in which they began."""
    return store.read(
        Held,
        f"""(from internal.holdings where cluster = $cluster and node in (select unnest($names::text[]))
                and began_at < $ended and released_at > $began
            order by job_no = {own:d} desc, least(released_at, $ended) - greatest(began_at, $began) desc
            limit {most:d})
        join (select job_no, job_id, tenant, owner from internal.jobs) using (job_no) order by began_at, job_no""",
        names=list(nodes),
        began=period[0],
        ended=period[1],
    )


def held_by_band(
    store: Store, nodes: Sequence[str], size: int, resource: str, period: tuple[int, int], columns: int
) -> dict[tuple[int, int], float]:
    """How much was held on each `size` nodes, at the middle of each of so many parts of the period."""
    rows = store.rows(
        f"""select band, slot, coalesce(sum(amount), 0) from (
            select (position - 1) // {size:d} as band, {resource} as amount, unnest(range(
                greatest(0, ceil((began_at - $began) / $step - 0.5))::int,
                least({columns:d}, ceil((released_at - $began) / $step - 0.5))::int)) as slot
            from internal.holdings join unnest($names::text[]) with ordinality listed(node, position) using (node)
            where cluster = $cluster and began_at < $ended and released_at > $began) group by all""",
        names=list(nodes),
        began=period[0],
        ended=period[1],
        step=(period[1] - period[0]) / columns,
    )
    return {(band, column): amount for band, column, amount in rows}
