"""What a replay reads: submissions, requests and run times, and the state that it begins from."""

from collections.abc import Iterator
from math import log
from typing import Final, NamedTuple

from waitlens.cluster.request import Request
from waitlens.model.period import Period
from waitlens.model.vocabulary import OPEN_STATES
from waitlens.store.open import Store, key_of
from waitlens.store.reads.usage import Held, with_holders

_STILL_SEEN: Final = 600  # the files of one export are taken minutes apart
_BATCH: Final = 20_000


class Submitted(NamedTuple):
    jobs: int
    first: int
    last: int
    latest: int | None  # of all jobs, in the period or not


def submitted(store: Store, began: int | None, ended: int | None) -> Submitted:
    [found] = store.read(
        Submitted,
        """(select count(*) filter (inside) as jobs, min(submitted_at) filter (inside) as first,
                max(submitted_at) filter (inside) as last, max(submitted_at) as latest
            from (select submitted_at, submitted_at >= coalesce($began, submitted_at)
                    and submitted_at < coalesce($ended, submitted_at + 1) as inside
                from internal.jobs where cluster = $cluster))""",
        began=began,
        ended=ended,
    )
    return found


def typical_run_of_jobs(store: Store, period: Period, jobs: int) -> Period:
    """That many jobs in a row whose mean wait is nearest to the period's, or the period if it has no more."""
    [(began, ended)] = store.rows(
        f"""select first(began order by distance, began) filter (whole),
                first(ended order by distance, began) filter (whole)
            from (select min(submitted_at) over run as began, submitted_at + 1 as ended,
                    count(*) over run = {jobs:d} and count(*) over () > {jobs:d} as whole,
                    abs(avg(queued_seconds) over run - avg(queued_seconds) over ()) as distance
                from internal.jobs
                where cluster = $cluster and submitted_at >= {period.began:d} and submitted_at < {period.ended:d}
                window run as (order by submitted_at, job_id rows {jobs - 1:d} preceding))"""
    )
    return period if began is None else Period(began, ended)


def unfinished(store: Store) -> int:
    return int(
        store.rows(f"select count(*) from internal.jobs where cluster = $cluster and state in {OPEN_STATES}")[
            0
        ][0]
    )


class Asker(NamedTuple):
    """What many attempts have in common besides their request."""

    tenant: str | None
    owner: str | None
    project: str | None
    job_type: str | None
    queue: str | None
    qos: str | None
    reservation: str | None
    array_limit: int | None
    checkpoint_seconds: int | None
    interruptible: bool | None
    min_gpus: int | None
    nice: float | None
    ages: bool | None
    was_limited: bool | None  # by the scheduler's own word
    flavors: tuple[str, ...] = ()
    prefers: tuple[str, ...] = ()


class Attempted(NamedTuple):
    """An attempt, and what became of it."""

    request_key: int
    asker_key: int
    job_no: int
    attempt_no: int
    job_id: str
    name: str | None
    array_id: str | None
    priority: float | None
    priority_at: int | None
    deadline: int | None
    value: float | None
    submitted_at: int
    time_limit: int | None
    state: str
    eligible_at: int | None
    gate_cause: str | None
    depends_on: list[str] | None
    started_at: int | None
    waited_until: int
    ran_until: int | None
    preparation: int
    run: int | None
    release: int


class Spell(NamedTuple):
    attempt_no: int
    began_at: int
    ended_at: int | None


class PriorityEdit(NamedTuple):
    job_no: int
    happened_at: int
    value: float


class Member(NamedTuple):
    attempt_no: int
    node: str | None
    left_at: int | None  # if it left before its job ended, as a replica may
    held: Held


class Attempts:
    """Those that are not over as a period begins, of the jobs submitted before it ends."""

    def __init__(self, store: Store, period: Period) -> None:
        self._store, self._began = store, period.began
        self.chosen = f"""cluster = $cluster and (submitted_at < {period.ended:d} or attempt > 1)
            and (submitted_at >= {period.began:d} or coalesce(released_at, ran_until, waited_until) > {period.began:d}
                or (state in {OPEN_STATES} and coalesce(ran_until, waited_until) >= {period.began - _STILL_SEEN:d}))"""
        self._rows = f"""(select *, reason_cause in ('quota', 'policy', 'license') as was_limited,
                coalesce(process_at - started_at, 0) as preparation, coalesce(released_at - ran_until, 0) as release,
                -- A suspended job keeps its GPUs.
                if(gpus > 0, 0, least(coalesce(suspended_seconds, 0), ran_until - started_at)) as paused,
                coalesce(ran_until - started_at - paused, run_seconds) as run
            from internal.requests where {self.chosen})"""

    def requests(self) -> dict[int, Request]:
        return self._store.distinct(Request, self._rows)

    def askers(self) -> dict[int, Asker]:
        return self._store.distinct(Asker, self._rows)

    def in_order(self) -> Iterator[Attempted]:
        """No other query may run until all are fetched."""
        result = self._store.db.execute(
            f"""select {key_of(Request)}, {key_of(Asker)}, {", ".join(Attempted._fields[2:])} from {self._rows}
                order by submitted_at, length(job_id), job_id, attempt""",
            {"cluster": self._store.cluster},
        )
        while rows := result.fetchmany(_BATCH):
            yield from map(Attempted._make, rows)

    def median_run(self) -> float | None:
        [(median,)] = self._store.rows(f"select median(run) from {self._rows}")
        return None if median is None else float(median)

    def holds(self) -> list[Spell]:
        """One that lasts until a pending job was last seen has no end. So has a rule that no limit accounts for."""
        return self._store.read(
            Spell,
            f"""(select attempt_no, began_at,
                    if(is_open and cause <> 'begin_time', null, coalesce(ended_at, started_at)) as ended_at
                from (select s.*, a.started_at, a.array_limit, a.reason_cause, a.depends_on,
                        a.state = 'pending' and coalesce(s.ended_at >= a.waited_until, true) as is_open
                    from internal.spans s join (from internal.attempts where {self.chosen}) a using (attempt_no))
                where coalesce(firm, true) and (cause in ('user_hold', 'approval', 'begin_time')
                    or cause = 'dependency' and is_open and depends_on is null
                    or cause = 'policy' and is_open and array_limit is null and reason_cause is null)) order by all""",
        )

    def priority_edits(self) -> list[PriorityEdit]:
        return self._store.read(
            PriorityEdit,
            "internal.events where cluster = $cluster and kind = 'priority_changed' and value is not null order by all",
        )

    def members(self) -> Iterator[Member]:
        """Those that are placed as the period begins."""
        placed = f"""from internal.holdings
            where cluster = $cluster and began_at < {self._began:d} and released_at >= {self._began - _STILL_SEEN:d}"""
        rows = self._store.rows(
            f"""select attempt_no, node, if(released_at < ran_until, released_at, null), {", ".join(Held._fields)}
                from ({with_holders(placed)})
                join (select attempt_no, ran_until from internal.attempts) using (attempt_no)
                order by all"""
        )
        return (Member(attempt_no, node, left_at, Held(*held)) for attempt_no, node, left_at, *held in rows)


class PastUse(NamedTuple):
    """Decayed resource-seconds."""

    tenant: str | None
    owner: str | None
    queue: str | None
    gpus: float
    cpus: float
    memory_mb: float


def past_use(store: Store, before: int, half_life: float) -> list[PastUse]:
    return store.read(
        PastUse,
        """(select tenant, owner, queue, sum(gpus * weight) as gpus, sum(coalesce(cpus, 0) * weight) as cpus,
                sum(coalesce(memory_mb, 0) * weight) as memory_mb
            from (select *, (exp($rate * (least(ran_until, $before) - $before)) - exp($rate * (started_at - $before)))
                    / $rate as weight
                from internal.attempts where cluster = $cluster and started_at < $before)
            group by all) order by all""",
        rate=log(2) / half_life if half_life else 1e-12,
        before=before,
    )


class Peak(NamedTuple):
    gpus: int
    cpus: float


def peak_use(store: Store) -> Peak:
    """A job without a recorded start counts from its submission."""
    [peak] = store.read(
        Peak,
        """(with runs as (
                select gpus, coalesce(cpus, 0) as cpus, coalesce(started_at, submitted_at) as began,
                    coalesce(ran_until, submitted_at + run_seconds) as ended
                from internal.attempts where cluster = $cluster and coalesce(ran_until, run_seconds) is not null),
            steps as (select began as t, gpus, cpus from runs
                union all select greatest(ended, began + 1), -gpus, -cpus from runs),
            use as (select sum(gpus) over (order by t) as gpus, sum(cpus) over (order by t) as cpus from steps)
            select coalesce(max(gpus), 0)::bigint as gpus, coalesce(max(cpus), 0) as cpus from use)""",
    )
    return peak


class JobWait(NamedTuple):
    """Over all of a job's attempts. The rest is of the last."""

    submitted_at: int
    waited_until: int
    waited: int
    queued: int
    ran: bool | None  # to its end
    state: str
    gate_cause: str | None  # which it never passed
    as_typed: str | None
    grown_by: list[str] | None
    exclusive: bool | None  # by its own request


def job_wait(store: Store, job_no: int) -> JobWait:
    [found] = store.read(
        JobWait,
        f"""(select min(a.submitted_at) as submitted_at, max(waited_until) as waited_until,
                sum(waited_until - a.submitted_at)::bigint as waited,
                coalesce(any_value(queued_seconds), waited) as queued,
                bool_or(a.ended_at > a.started_at and a.state <> 'preempted') as ran, any_value(j.state) as state,
                coalesce(last(if(a.eligible_at is null, a.gate_cause, null) order by attempt), (
                    select last(cause order by began_at) from internal.spans
                    where job_no = {job_no:d} and cause in ('user_hold', 'approval', 'policy', 'dependency')))
                    as gate_cause,
                last(a.as_typed order by attempt) as as_typed, last(a.grown_by order by attempt) as grown_by,
                last(a.exclusive or a.exclusive_owner order by attempt) as exclusive
            from internal.attempts a join internal.jobs j using (job_no) where job_no = {job_no:d})""",
    )
    return found


class Lull(NamedTuple):
    began_at: int
    ended_at: int
    was_planned: bool  # the last job to end had no time limit that reached beyond it
    jobs: int  # that waited


def lulls(store: Store, period: Period, least_seconds: int) -> list[Lull]:
    """The times in which nothing ran, although jobs waited."""
    return store.read(
        Lull,
        f"""(with runs as (
                select started_at, coalesce(max(ran_until) over earlier, {period.began:d}) as quiet_from,
                    arg_max(started_at + time_limit, ran_until) over earlier as last_due
                from internal.attempts where cluster = $cluster and started_at is not null
                window earlier as (order by started_at, attempt_no rows between unbounded preceding and 1 preceding)),
            gaps as materialized (
                from runs where started_at - quiet_from >= {least_seconds:d}
                    and started_at > {period.began:d} and quiet_from < {period.ended:d})
            select quiet_from as began_at, g.started_at as ended_at,
                coalesce(any_value(last_due) <= g.started_at, false) as was_planned, count(*) as jobs
            from gaps g join internal.attempts a on a.cluster = $cluster and a.waited_until >= g.started_at
                and greatest(a.submitted_at, a.eligible_at) <= g.started_at - {least_seconds:d}
                and (a.eligible_at is not null or a.gate_cause is null)
            group by quiet_from, g.started_at) order by began_at""",
    )


class Crowding(NamedTuple):
    """The most jobs that anybody ran at once in a queue."""

    queue: str | None
    jobs: int
    times: int  # that somebody reached it


def crowding(store: Store, period: Period) -> list[Crowding]:
    return store.read(
        Crowding,
        f"""(with runs as (
                from internal.attempts where cluster = $cluster and owner is not null and ran_until > started_at
                    and submitted_at >= {period.began:d} and submitted_at < {period.ended:d}),
            steps as (select queue, owner, started_at as t, 1 as step from runs
                union all select queue, owner, ran_until, -1 from runs),
            running as (select queue, step, sum(step) over (partition by queue, owner order by t) as jobs from steps)
            select queue, jobs::bigint as jobs, count(*) as times from running where step = 1 group by queue, jobs
            qualify jobs = max(jobs) over (partition by queue)) order by all""",
    )


class Queued(NamedTuple):
    submitted_at: int
    seconds: int


def latest_queued(store: Store, most: int) -> list[Queued]:
    """How long each of the latest jobs queued, in the order of their submission."""
    latest = f"""(select submitted_at, coalesce(queued_seconds, 0) as seconds from internal.jobs
        where cluster = $cluster order by submitted_at desc, job_key limit {most:d})"""
    return store.read(Queued, f"{latest} order by all")
