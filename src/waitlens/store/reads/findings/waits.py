"""Waits that went mostly to some $causes, and the jobs that held their nodes meanwhile."""

from typing import Final

from waitlens.store.reads.selection import QUEUED, Hit

# The attempts that gave them $min_seconds, and $wait_share of their queued time.
GIVEN: Final = f"""(
    select * from (
        select attempt_no, sum(seconds) filter (cause in $causes)::bigint as seconds, sum(seconds)::bigint as queued,
            max(rule) filter (cause in $causes) as rule
        from $their_cause_seconds where {QUEUED} group by attempt_no
    ) where seconds >= greatest($min_seconds, 1, $wait_share * queued))"""
HELD: Final = "(h.size * (least(h.released_at, w.until) - greatest(h.began_at, w.since)))"  # within the wait
SIZES: Final = (
    "(select name as node, max($size) as size from internal.machines where cluster = $cluster group by name)"
)

# Each wait is compared with every job that ran during it, so a busy period cannot afford them all.
_MOST_EXAMINED, _FEWEST_EXAMINED, _MOST_PAIRS = 500, 10, 1_500_000


class Examined(Hit):
    """One of the costliest waits."""

    since: int  # when its queued time began
    until: int
    examined: int
    possible: int


def costliest(only: str = "true") -> str:
    """A common table `waits`, of attempts with the columns of `Examined`. `only` is a condition on the attempt."""
    return f"""waits as materialized (
        select *, count(*) over () as examined from (
            select attempt_no, job_no, job_id, tenant, owner, queue, qos, project, gpu_model, flavors, priority, nodes,
                members_share_nodes, started_at,
                coalesce(ran_until - started_at, 0) as ran, $size as size, rule, seconds, queued,
                seconds * size as cost, waited_until - queued as since, waited_until as until,
                count(*) over () as possible
            from $their_attempts join {GIVEN} using (attempt_no) where size > 0 and {only}
            window so_far as (order by cost desc, since, job_id rows unbounded preceding)
            qualify row_number() over so_far <= {_FEWEST_EXAMINED} or (row_number() over so_far <= {_MOST_EXAMINED}
                and sum(queued) over so_far * (select sum(nodes) / ($ended - $began) from $their_jobs) <= {_MOST_PAIRS})
        ))"""


def with_holders(figures: str, only: str = "true") -> str:
    """The costliest waits, each with its pool's `room` and `places`, and aggregates over what others held there.

    `figures` may read the wait `w`, the holding `h` with its attempt's columns, and HELD.
    """
    during = "cluster = $cluster and released_at > $began and began_at < $horizon and $size > 0"
    return f"""with {costliest(only)}, nodes as materialized (
            select attempt_no, unnest(nodes) as node from internal.pools join (
                select attempt_no, max(pool_no) as pool_no from $their_stretch_rows semi join waits using (attempt_no)
                group by attempt_no
            ) using (pool_no)
        ), held as (
            select h.node, h.began_at, h.released_at, h.$size as size, a.held_$size as job_size, a.job_no, a.job_id,
                a.submitted_at, a.started_at, a.priority, a.qos, sizes.size as node_size
            from (select * from $holdings where {during}) h
            semi join nodes using (node) join internal.attempts a on a.attempt_no = h.attempt_no
            join {SIZES} sizes on sizes.node = h.node
            where a.submitted_at < $horizon and coalesce(a.released_at, a.ran_until, a.waited_until) >= $began
        ), overlapping as materialized (  -- or the join on nodes would come first, and pair each wait with all time
            select w.attempt_no as waiter, h
            from waits w join held h on h.began_at < w.until and h.released_at > w.since
        )
        select * from waits join (
            select w.attempt_no, {figures}
            from overlapping semi join nodes n on n.attempt_no = waiter and n.node = h.node
            join waits w on w.attempt_no = waiter
            where h.job_no <> w.job_no group by w.attempt_no
        ) using (attempt_no) join (
            select attempt_no, sum(size) as room, count(*) as places from nodes join {SIZES} using (node) group by all
        ) using (attempt_no)"""
