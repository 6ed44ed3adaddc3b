"""Jobs that others passed, outranked or evicted."""

from waitlens.model.bands import STARVED_QUANTILE
from waitlens.model.units import DAY
from waitlens.store.reads.findings.waits import HELD, Examined, with_holders
from waitlens.store.reads.selection import PREEMPTED, PRIORITY_TEXT, UNSAVED, Hit, Row

_LEVEL = f"coalesce(qos, {PRIORITY_TEXT})"  # a class is one level, however its priorities spread
_LATER = "filter (h.submitted_at > w.since)"
_LEAVES = (
    "(h.began_at > w.since or h.released_at <= w.until)"  # one that stayed throughout was never up for grabs
)
# Relative, since priorities have no common scale, and may be zero or negative.
_LOWER = "filter (w.priority - h.priority > $priority_gap * greatest(abs(w.priority), abs(h.priority)))"


class Overtaken(Examined):
    """The room that changed hands would have been enough for it, and later jobs took most of that."""

    queued: int
    started_at: int | None
    overtakers: int
    later_share: float
    their_wait: float  # that of the overtakers, at STARVED_QUANTILE

    MOST = "queued"
    _FIGURES = f"""count(distinct h.job_no) {_LATER} as overtakers,
        quantile_cont(h.started_at - h.submitted_at, {STARVED_QUANTILE}) {_LATER} as their_wait,
        sum({HELD}) {_LATER} / sum({HELD}) filter ({_LEAVES}) as later_share,
        coalesce(sum(h.size) filter (not {_LEAVES}), 0) as taken_throughout,
        count(distinct h.node) filter (not {_LEAVES} and h.node_size - h.size < w.size / w.nodes) as closed"""
    SQL = f"""select * from ({with_holders(_FIGURES)})
        where overtakers >= $overtakers and later_share > $later_share and room - taken_throughout >= size
            and (closed = 0 or places - closed >= nodes or members_share_nodes) and queued >= $run_share * ran"""


class Inverted(Examined):
    """Lower jobs held all that it asked for, or most of what was held."""

    qos: str | None
    priority: float
    holders: int
    held: float  # on average
    holder: str
    holder_qos: str | None
    holder_priority: float

    _FIGURES = f"""count(distinct h.job_no) {_LOWER} as holders, sum({HELD}) {_LOWER} as by_lower,
        sum({HELD}) as by_all, arg_max(h, ({HELD}, h.job_id)) {_LOWER} as main"""
    SQL = f"""select *, by_lower / (until - since) as held, main.job_id as holder, main.qos as holder_qos,
            main.priority as holder_priority
        from ({with_holders(_FIGURES, only=_LEVEL + " in $levels")})
        where by_lower >= least(size * (until - since), by_all / 2) and coalesce(qos <> holder_qos, true)"""


class Level(Row):
    """Of priority, the highest first. Each job's own score makes very many."""

    name: str
    is_class: bool
    priority: float
    jobs: int
    early: int  # in the first half of the period

    SQL = f"""select {_LEVEL} as name, count(qos) > 0 as is_class, median(priority) as priority, count(*) as jobs,
            count(*) filter (submitted_at < ($began + $ended) // 2) as early
        from $their_jobs where priority is not null group by 1 order by 3 desc, 1"""


class NearbyLevel(Level):
    """Among all the jobs of that time."""

    SQL = Level.SQL.replace(
        "$their_jobs where",
        f"internal.jobs where cluster = $cluster and submitted_at between $began - {DAY} and $ended and",
    )


class AtLevel(Hit):
    SQL = f"select *, queued_seconds as seconds, seconds * size as cost from $their_jobs where {_LEVEL} = $level"


class LevelUser(Row):
    tenant: str
    share: float  # of its jobs

    SQL = f"""select tenant, count(*) filter ({_LEVEL} = $level) as jobs, jobs / count(*) as share from $their_jobs
        where tenant is not null group by tenant having jobs > 0 order by jobs desc, tenant limit 3"""


class Looping(Hit):
    """Its `seconds` are the work that it lost. One preemption fewer will do if it queued for longer than it ran."""

    times: int
    longest_run: int | None
    queued_again: int
    checkpoints: bool

    MOST = "times"
    SQL = f"""select job_no, any_value(job_id) as job_id, max($size) as size, count(*) filter (lost) as times,
            max(ran) filter (lost) as longest_run, coalesce(sum(unsaved) filter (lost), 0) as seconds,
            coalesce(sum(unsaved * held_$size) filter (lost), 0) as cost,
            coalesce(sum(waited_until - submitted_at) filter (attempt > 1), 0) as queued_again,
            bool_and(checkpoint_seconds is not null) as checkpoints
        from (select *, {PREEMPTED} as lost, ran_until - started_at as ran, {UNSAVED} as unsaved from $their_attempts)
        where job_no in (select job_no from $their_jobs where attempts > 1) group by job_no
        having times >= $preemptions
            or (times >= greatest($preemptions - 1, 2) and queued_again > sum(ran) filter (lost))"""
