"""Reservations, exceptions, and rules and queues that make no difference."""

from datetime import datetime

from waitlens.store.reads.findings.quotas import RULES
from waitlens.store.reads.findings.waits import SIZES
from waitlens.store.reads.selection import Hit, Row


def _reservations(windows: str) -> str:
    """The use of each, between the `opens` and `closes` that the relation `windows` gives for its name."""
    return f"""with reserved as materialized (
            select name, maintenance, tenants, owners, unnest(nodes) as node,
                greatest(began_at, opens) as since, least(ended_at, closes) as until
            from internal.reservations join {windows} using (name)
            where cluster = $cluster and floats_by is null and since < until
        ), used as (
            select name, sum(h.$size * (least(h.released_at, until) - greatest(h.began_at, since))) as used
            from reserved r join internal.holdings h on h.node = r.node and h.began_at < until and h.released_at > since
            where h.cluster = $cluster and h.began_at < $horizon and h.released_at > $began group by name
        )
        select name, coalesce(bool_or(maintenance), false) as maintenance, count(distinct node) as nodes,
            coalesce(any_value(tenants), any_value(owners), []) as users, min(since) as began, max(until) as ended,
            sum(size * (until - since)) / 3600 as reserved_gpu_hours,
            coalesce(any_value(used), 0) / 3600 as used_gpu_hours
        from reserved left join {SIZES} using (node) left join used using (name)
        group by name order by reserved_gpu_hours desc, name"""


class ReservationUse(Row):
    name: str
    maintenance: bool
    nodes: int
    users: list[str]
    began: datetime
    ended: datetime
    reserved_gpu_hours: float | None
    used_gpu_hours: float

    SQL = _reservations(
        "(select distinct name, $began as opens, $ended as closes from internal.reservations)"
    )

    @property
    def idle_hours(self) -> float:
        return (self.reserved_gpu_hours or 0) - self.used_gpu_hours

    @property
    def idle_share(self) -> float:
        return self.idle_hours / (self.reserved_gpu_hours or 1)


class WantedReservation(ReservationUse):
    """From the first wait for it to the last."""

    SQL = _reservations("""(
        select rule as name, min(began_at) as opens, max(ended_at) as closes from $their_caused
        where cause = 'reservation' group by rule having sum(ended_at - began_at) >= $min_seconds)""")


class KeptOut(Hit):
    rule: str

    SQL = """select job_no, job_id, size, arg_max(rule, seconds) as rule, sum(seconds) as seconds,
            sum(seconds * size) as cost
        from $their_cause_seconds c join $their_jobs using (job_no)
        where c.cause = 'reservation' and c.rule in $names group by all"""


class HeldPastExpiry(KeptOut):
    SQL = f"""select job_no, job_id, size, max(overdue) as rule, sum(past) as seconds, seconds * size as cost
        from (
            select job_no, arg_min(name, expired) as overdue, until - greatest(since, min(expired)) as past
            from (select job_no, verdict_no, began_at as since, ended_at as until from $their_caused)
            join {RULES} using (verdict_no)
            join (select unnest($names) as name, unnest($times) as expired) on name in rules and until > expired
            group by job_no, since, until
        ) join $their_jobs using (job_no) group by job_no, job_id, size"""


class RuleThatHeld(Row):
    """Any job that waited in the period."""

    rule: str

    SQL = f"""select distinct unnest(rules) as rule from {RULES} semi join (
        select verdict_no from internal.cause_seconds join internal.attempts a using (attempt_no)
        where a.cluster = $cluster and a.waited_until > $began and a.submitted_at < $ended) using (verdict_no)"""


class QueueUse(Row):
    queue: str
    jobs: int
    wait: float
    tenants: list[str | None]
    defaults: list[str]  # keys of causes.GROWTH that show the queue to have defaults or caps of its own

    SQL = """select queue, count(*) as jobs, coalesce(median(queued_seconds), 0) as wait,
            list(distinct tenant) as tenants,
            list_sort(list_intersect(flatten(list(distinct grown_by)), ['default_per_gpu', 'memory_per_cpu']))
                as defaults
        from $their_jobs join (select job_no, grown_by from $their_attempts where attempt = 1) using (job_no)
        where queue is not null group by queue having jobs >= $jobs order by jobs desc, queue"""
