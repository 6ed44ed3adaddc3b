"""What counted against quotas, and whom they held."""

from typing import Final

from waitlens.store.reads.findings.waits import Examined, costliest
from waitlens.store.reads.selection import HAD_ROOM, Hit, Row

# Every rule that a verdict names. `of_size`: each is a cap on the GPUs held at once, as far as is known.
RULES: Final = """(
    select verdict_no, coalesce(named.rules, [v.rule]) as rules, coalesce(of_size, true) as of_size
    from internal.verdicts v left join (
        select verdict_no, list_sort(list(distinct name)) as rules,
            bool_and(resource = '$size' and measure = 'level') as of_size
        from (select verdict_no, unnest(broken) as meter_no from internal.verdicts)
        join internal.meters using (meter_no) group by verdict_no
    ) named using (verdict_no) where v.cluster = $cluster and v.rule is not null)"""
_BY_QUOTA = f"""(select job_no, job_id, size, rules, of_size, otherwise, seconds
    from $their_cause_seconds c join {RULES} using (verdict_no) join $their_jobs using (job_no)
    where c.cause = 'quota')"""
_CAPS = "internal.meters where cluster = $cluster and resource = '$size' and measure = 'level'"
_DURING = "cluster = $cluster and began_at < $ended and ended_at > $began"

# Spans of use. `unplaced`: admitted, and not yet on nodes.
_SPLIT = """select {key}, began_at, ended_at, {amount} as used, 0 as unplaced from {charges} where {amount} > 0
    union all select {key}, began_at, least(started_at, ended_at), 0, {amount} from {charges}
    where {amount} > 0 and coalesce(started_at > began_at, true)"""
METER_USE: Final = _SPLIT.format(
    key="meter_no",
    amount="amount",
    charges=f"(from internal.limit_use where {_DURING} and meter_no in (select meter_no from {_CAPS}))",
)
QUEUE_USE: Final = _SPLIT.format(
    key="queue", amount="$size", charges=f"(from internal.charges where {_DURING} and queue in $queues)"
)


class Cap(Row):
    """A meter of GPUs held at once."""

    meter_no: int
    name: str
    kind: str
    per: str
    gpu_model: str | None
    owners: list[str] | None
    tenants: list[str] | None

    SQL = f"from {_CAPS}"


class Claim(Row):
    """Jobs of the period that limits cannot tell apart."""

    tenant: str | None
    project: str | None
    queue: str | None
    meters: list[int]

    SQL = f"""select c.*, coalesce(list(meter_no) filter (meter_no is not null), []) as meters from (
            select distinct tenant, owner, queue, qos, project, gpu_model, flavors from internal.charges
            where {_DURING} and $size > 0
        ) c left join internal.meter_users u on u.cluster = $cluster
            and row(u.tenant, u.owner, u.queue, u.qos, u.project, u.gpu_model, u.flavors)
            is not distinct from row(c.tenant, c.owner, c.queue, c.qos, c.project, c.gpu_model, c.flavors)
        group by all"""


class Binding(Row):
    """Quotas that held jobs together, those that did so most needlessly first."""

    rules: list[str]
    of_size: bool
    held: int
    needless: int  # the part of that in which the nodes had room
    usual_size: float  # of the jobs then

    SQL = f"""select rules, of_size, sum(seconds) as held, coalesce(sum(seconds) filter ({HAD_ROOM}), 0) as needless,
            coalesce(quantile_disc(size, 0.5) filter ({HAD_ROOM}), 0) as usual_size
        from {_BY_QUOTA} group by all order by needless desc, held desc, rules, of_size"""


def _held(condition: str) -> str:
    return f"""select job_no, job_id, size, sum(seconds) as seconds, sum(seconds * size) as cost,
            bool_and({HAD_ROOM}) as had_room
        from {_BY_QUOTA} where {condition} group by all"""


class HeldWithRoom(Hit):
    SQL = _held(f"rules = $rules and of_size and {HAD_ROOM}")


class HeldByOthers(Hit):
    had_room: bool  # False: that is not known

    SQL = _held(f"not list_has_any(rules, $idle) and of_size and ({HAD_ROOM} or otherwise = 'unknown')")


class BesideUse(Examined):
    """A wait, with the GPUs that others counted for on average meanwhile."""

    tenant: str | None
    owner: str | None
    queue: str | None
    qos: str | None
    project: str | None
    gpu_model: str | None
    flavors: list[str] | None
    rule: str | None
    by_quota: dict[str, float] | None  # of cohorts' members, under "NAME/FLAVOR"
    by_queue: dict[str, float] | None

    _MEANWHILE = """(select attempt_no, map(list(key), list(used)) as {name} from (
            select w.attempt_no, key,
                sum(amount * (least(ended_at, until) - greatest(began_at, since)) / (until - since)) as used
            from waits w join {name} c on began_at < until and ended_at > since where c.job_no <> w.job_no group by all
        ) group by attempt_no)"""
    SQL = f"""with {costliest()}, by_quota as materialized (
            select u.*, concat(name, '/', flavor) as key
            from internal.limit_use u join (from {_CAPS} and cohort is not null) using (meter_no)
            where began_at < $horizon and ended_at > $began
        ), by_queue as materialized (
            select job_no, began_at, ended_at, $size as amount, coalesce(queue, '') as key from internal.charges
            where $by_weight and cluster = $cluster and began_at < $horizon and ended_at > $began
        )
        from waits left join {_MEANWHILE.format(name="by_quota")} using (attempt_no)
        left join {_MEANWHILE.format(name="by_queue")} using (attempt_no)"""


class QuotaWait(Row):
    """Of an attempt that one of these $meters counts, for quota or for its victims."""

    submitted_at: int
    size: float
    seconds: int

    SQL = """select submitted_at, size, seconds from (
            select attempt_no, sum(seconds) as seconds from internal.cause_seconds
            where cluster = $cluster and cause in ('quota', 'preemption') group by attempt_no
        ) join (
            select attempt_no, submitted_at, $size as size from internal.attempts
            where cluster = $cluster and submitted_at >= $began and submitted_at < $ended
                and hash(tenant, owner, queue, qos, project) in (
                    select hash(tenant, owner, queue, qos, project) from internal.meter_users where meter_no in $meters)
        ) using (attempt_no)"""
