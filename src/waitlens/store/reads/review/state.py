"""Spans of time, from which the cluster's state at any instant is added up. Each is for `Selection.frame`."""

from typing import Final

from waitlens.store.reads.findings.waits import SIZES
from waitlens.store.reads.selection import HAD_ROOM, PREEMPTED, QUEUED, Row

_DURING = "cluster = $cluster and coalesce(began_at < $ended, true) and coalesce(ended_at > $began, true)"
_HELD = (
    "internal.holdings where cluster = $cluster and began_at < $ended and released_at > $began and $size > 0"
)

# By the name of their amount.
NODE_SPANS: Final = {
    "capacity": """select name as node, valid_from as began_at, valid_until as ended_at, coalesce($size, 0) as capacity
        from internal.machines where cluster = $cluster""",
    "busy": f"select coalesce(node, '') as node, began_at, ended_at, $size as busy from {_HELD}",
    "unreleased": f"""select coalesce(node, '') as node, ended_at as began_at, released_at as ended_at,
        $size as unreleased from {_HELD} and released_at > ended_at""",
    "out": f"""select node, began_at, ended_at, if(kind = 'out', size, gpus) as out
        from internal.node_spells join {SIZES} using (node)
        where {_DURING} and (kind = 'out' or (kind = 'partly out' and '$size' = 'gpus'))""",
    "is_reserved": f"""select node, began_at, ended_at, 1 as is_reserved
        from internal.node_spells where {_DURING} and kind = 'reserved'""",
}
HELD_BY_TENANT: Final = """select tenant, started_at as began_at, ran_until as ended_at, held_$size as held
    from internal.attempts where $ours and started_at < $ended and ran_until > $began and tenant is not null"""

# Attempts that fail the same tests have the same verdicts replaced, so one of them stands for all on a track.
_ROWS = f"""(
    select s.*, coalesce(a.$size, 0) as size, alike from (from internal.stretch_rows where {_DURING}) s
    join (select attempt_no, $size from internal.attempts where $ours) a using (attempt_no) left join (
        select attempt_no, min(attempt_no) over (partition by tests) as alike from (
            select attempt_no, list_sort(list(distinct test)) as tests from internal.refutations group by attempt_no)
    ) using (attempt_no))"""
_STANDING = """left join internal.replacements r on r.attempt_no = s.alike and r.verdict_no = s.verdict_no
    join internal.verdicts v on v.verdict_no = coalesce(r.fallback_no, s.verdict_no)"""
# `limit` stands for a job that would have fitted, had a limit not held it.
_CAUSE = f"""case when segment = 'admission' and {HAD_ROOM} then 'limit' when segment = 'admission' then 'not_admitted'
    else cause end as cause"""
OWN_WAITS: Final = (
    f"select {_CAUSE}, pool_no, began_at, ended_at, 1 as jobs, size from {_ROWS} s {_STANDING} where {QUEUED}"
)
RIDERS: Final = f"""select hash(track_no, alike) as track, pool_no, began_at, ended_at, 1 as jobs, size
    from {_ROWS} where track_no is not null"""
TRACKS: Final = f"""select hash(track_no, alike) as track, began_at, ended_at, {_CAUSE} from (
        from (from internal.track_rows where {_DURING}) join (select distinct track_no, alike from {_ROWS})
            using (track_no)
    ) s {_STANDING}"""

# By the time of an attempt that places it in a step. A measure is null where no attempt says.
_MEASURES = {
    "submitted_at": """count(*) filter (attempt = 1) as arrivals, median(started_at - submitted_at) as median_wait,
        quantile_cont((started_at - submitted_at)::double, 0.9) as p90_wait""",
    "started_at": """avg(backfilled::int) as backfill_share, avg(process_at - started_at) as preparation,
        avg(first_step_at - process_at) as startup""",
    "ran_until": f"count(*) filter ({PREEMPTED}) as preemptions, avg(released_at - ran_until) as release",
}
BY_STEP: Final = [
    f"""select $origin + ({time} - $origin) // $step * $step as "at", {measures} from internal.attempts
        where $ours and {time} >= $began and {time} < $ended group by 1"""
    for time, measures in _MEASURES.items()
]


class Pool(Row):
    """Nodes that some waiting job could use. There are none to tell apart if a job ran on unknown nodes."""

    pool_no: int
    nodes: list[str]

    SQL = f"""select pool_no, nodes from internal.pools
        where cluster = $cluster and pool_no in (select pool_no from internal.stretch_rows where {_DURING})
            and not exists (from {_HELD} and node is null) order by pool_no"""


class MemberShape(Row):
    member: float
    asked: float

    SQL = """select ceil($size / greatest(nodes, 1)) as member, sum($size) as asked from internal.attempts
        where cluster = $cluster and submitted_at < $ended and waited_until >= $began and $size > 0 group by member"""


class Held(Row):
    """Within the period, by each tenant or project ($by), the largest first."""

    name: str | None
    gpu_hours: float
    share: float

    SQL = """select name, held / 3600 as gpu_hours, held / sum(held) over () as share from (
            select if($by = 'tenant', tenant, project) as name,
                sum(held_$size * (least(ran_until, $ended) - greatest(started_at, $began))) as held
            from internal.attempts where cluster = $cluster and started_at < $ended and ran_until > $began group by 1
        ) where held > 0 order by held desc, name"""


class QueueLoad(Row):
    name: str
    mean_wait: float | None
    backlog: float  # jobs queued, on average
    in_use: float  # GPUs, on average

    SQL = """select queue as name, avg(wait_seconds) filter (started_at is not null) as mean_wait,
            coalesce(sum(queued_seconds), 0) / ($ended - $began) as backlog,
            coalesce(any_value(held), 0) / ($ended - $began) as in_use
        from $their_jobs left join (
            select queue, sum(held_$size * (least(ran_until, $ended) - greatest(started_at, $began))) as held
            from internal.attempts where $ours and started_at < $ended and ran_until > $began group by queue
        ) using (queue) where queue is not null group by queue order by backlog desc, queue"""


class PoolLoad(QueueLoad):
    """Of the nodes of one GPU model. A job counts where it ran, or else for the model that it asked for."""

    installed: float

    SQL = """with models as (
            select name as node, max(gpu_model) as model, sum(gpus * greatest(
                least(valid_until, $ended) - greatest(valid_from, $began), 0)) / ($ended - $began) as gpus
            from internal.machines where cluster = $cluster and gpus > 0 and gpu_model is not null group by name
        ), held as (
            select job_no, model, h.gpus * greatest(least(ended_at, $ended) - greatest(began_at, $began), 0) as held
            from internal.holdings h join models using (node) where cluster = $cluster and ended_at > $began
        )
        select model as name, installed, coalesce(in_use, 0) as in_use, mean_wait, coalesce(backlog, 0) as backlog
        from (select model, sum(gpus) as installed from models group by model)
        left join (select model, sum(held) / ($ended - $began) as in_use from held group by model) using (model)
        left join (
            select coalesce(ran_on, gpu_model) as model, avg(wait_seconds) filter (started_at is not null) as mean_wait,
                sum(queued_seconds) / ($ended - $began) as backlog
            from $their_jobs left join (select job_no, min(model) as ran_on from held group by job_no) using (job_no)
            where gpus > 0 group by 1
        ) using (model) where installed > 0 order by backlog desc, model"""


class RunBand(Row):
    """Jobs that ran for up to one of the $bounds, and for more than the one before."""

    up_to: int | None
    jobs: int
    job_share: float
    use_share: float | None
    p90_wait: float

    SQL = """select list_filter($bounds, lambda bound: run_seconds <= bound)[1] as up_to, count(*) as jobs,
            jobs / sum(jobs) over () as job_share,
            sum(size * run_seconds) / nullif(sum(sum(size * run_seconds)) over (), 0) as use_share,
            quantile_cont(wait_seconds::double, 0.9) as p90_wait
        from $their_jobs where started_at is not null and ended_at is not null and run_seconds is not null
        group by 1 order by 1 nulls last"""
