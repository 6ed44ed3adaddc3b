"""Jobs whose shapes, or place in line, leave GPUs unused."""

from waitlens.store.reads.findings.waits import GIVEN, HELD, Examined, with_holders
from waitlens.store.reads.selection import Hit, Row

_SMALL = "filter (h.job_size <= $small_share * w.size and h.size < w.size / w.nodes)"
_GPU_NODES = """(
    select name as node, max(gpus) as gpus, max(cpus) as cpus, max(memory_mb) as memory_mb from internal.machines
    where cluster = $cluster and gpus > 0 and inferred is not true and is_pool is not true group by name)"""
_WHOLE = "(select attempt_no, as_typed, gpus from $their_requests where exclusive)"


class PartialGang(Hit):
    """Its `size` and `seconds` are what it held idle."""

    nodes: int
    placed: int

    SQL = """select a.job_no, a.job_id, a.nodes, least(count(*), a.nodes - 1) as placed, sum(held) as size,
            max(idle) as seconds, sum(held * idle) as cost
        from (select attempt_no, $size as held, began_at as since, released_at as until from $their_holdings)
        join $their_attempts a using (attempt_no), (select least(until, a.waited_until) - since as idle)
        where a.nodes > 1 and not coalesce(a.independent, false) and held > 0 and idle >= $min_seconds
        group by attempt_no, a.job_no, a.job_id, a.nodes"""


class Behind(Hit):
    """It had room for these seconds, behind a job ahead."""

    rule: str | None  # a strictly ordered queue
    time_limit: int | None
    ran: int | None

    SQL = f"""select job_no, job_id, $size as size, rule, seconds, seconds * size as cost, time_limit,
            ended_at - started_at as ran
        from $their_attempts join {GIVEN} using (attempt_no) where size > 0 and case $remedy
            when 'time_limits' then ran <= seconds and seconds < time_limit  -- its run would have fitted, its limit not
            when 'depth' then time_limit <= seconds else true end"""


class Head(Row):
    """Whom $job_no stood behind the longest."""

    job_id: str
    size: float

    SQL = """select job_id, coalesce($size, 0) as size from internal.attempts where attempt_no = (
        select h.attempt_no from (from internal.caused where job_no = $job_no and cause = 'priority') s
        join internal.heads h on h.pool_no = s.pool_no and h.began_at < s.ended_at and h.ended_at > s.began_at
        where h.attempt_no <> s.attempt_no group by all
        order by sum(least(h.ended_at, s.ended_at) - greatest(h.began_at, s.began_at)) desc, min(h.began_at) limit 1)"""


class Scattered(Examined):
    """A member that needs under half a node is kept out by CPUs or memory rather than by scattered jobs."""

    nodes: int
    holders: int
    spoiled: int  # nodes
    largest: float

    _FIGURES = f"""count(distinct h.job_no) {_SMALL} as holders, count(distinct h.node) {_SMALL} as spoiled,
        max(h.job_size) {_SMALL} as largest, sum({HELD} / h.size) {_SMALL} as node_seconds"""
    _LARGE = "$size / nodes > (select median($size) / 2 from internal.machines where cluster = $cluster and $size > 0)"
    SQL = f"from ({with_holders(_FIGURES, _LARGE)}) where spoiled >= $nodes and node_seconds >= seconds"


class Greedy(Hit):
    share: float  # of a node's CPUs or memory
    by_cpus: bool
    stranded: float

    SQL = f"""with members as (
            select job_no, h.gpus / n.gpus as gpu_share, h.released_at - h.began_at as held_for,
                coalesce(h.cpus / nullif(n.cpus, 0), 0) as cpu_share,
                coalesce(h.memory_mb / nullif(n.memory_mb, 0), 0) as memory_share,
                least(greatest(cpu_share, memory_share), 1) as part, (part - gpu_share) * n.gpus as idle
            from $their_holdings h join {_GPU_NODES} n using (node) anti join {_WHOLE} using (attempt_no)
            where part >= $node_share and part >= $times_its_gpus * gpu_share and held_for >= $min_seconds
        )
        select job_no, job_id, gpus as size, sum(idle * held_for) as cost, max(held_for) as seconds, max(part) as share,
            sum(idle) as stranded, bool_or(cpu_share >= memory_share) as by_cpus
        from members join $their_jobs using (job_no) group by job_no, job_id, gpus"""


class WholeNodes(Hit):
    """Its `size` is what its owner asked for."""

    closed: float  # the GPUs of its nodes

    SQL = f"""select job_no, job_id, asked as size, closed, held_for as seconds, (closed - asked) * held_for as cost
        from (
            select job_no, coalesce(json_extract(a.as_typed, '$.gpus')::double, a.gpus) as asked, sum(n.gpus) as closed,
                max(held_for) as held_for
            from (select job_no, attempt_no, node, max(released_at - began_at) as held_for from $their_holdings
                group by all)
            join {_WHOLE} a using (attempt_no) join {_GPU_NODES} n using (node) group by attempt_no, job_no, asked
        ) join $their_jobs using (job_no) where asked <= $asked_share * closed and held_for >= $min_seconds"""
