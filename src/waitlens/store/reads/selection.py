"""Queries about some jobs: those first submitted in a period, perhaps of one tenant or queue, or a single one.

A query is a `Row` class, whose fields name the columns of its `SQL`. Beside its own parameters, that may use:

    $cluster, $began, $ended   the cluster and the period
    $horizon                   a time by which their waits are over
    $size                      the column that measures a job: gpus, or cpus where there are none
    $holdings                  what jobs held, each on its node or pool
    $their_jobs                the chosen rows of internal.jobs, with their `size`
    $their_NAME                the rows of internal.NAME that belong to those jobs
    $ours                      a condition: the job or attempt is of the cluster, and of the chosen tenant and queue
"""

import re
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any, ClassVar, Final, Generic, TypeVar

from waitlens.model.causes import QUEUED_SEGMENTS, WITH_ROOM
from waitlens.model.data import Data
from waitlens.store.open import Store, as_dicts, quoted
from waitlens.store.reads.site import knowledge
from waitlens.store.reads.usage import holdings
from waitlens.store.schema import IS_DATED

if TYPE_CHECKING:
    import polars as pl

MOST_LISTED: Final = 50
QUEUED: Final = f"segment in {QUEUED_SEGMENTS}"
PREEMPTED: Final = "(state = 'preempted' or preempted_by is not null)"
# Of a preempted attempt: since its last checkpoint, or all of it where no interval is known.
UNSAVED: Final = "coalesce((ran_until - started_at) % nullif(checkpoint_seconds, 0), ran_until - started_at)"
WHOLE_GPUS: Final = (
    "if(size_unknown or (gpus = 0 and gpu_share is not null), null, gpus)"  # as the views have it
)
PRIORITY_TEXT: Final = "format('{:.12g}', priority)"
HAD_ROOM: Final = f"otherwise in {WITH_ROOM}"  # only a limit held it


class Row(Data):
    """A field that is a `datetime` is read from epoch seconds."""

    SQL: ClassVar[str]


class Hit(Row):
    """A job that a pattern concerns. Where it has a row for each attempt, the costliest stands for it."""

    job_no: int
    job_id: str
    size: float
    seconds: int
    cost: float  # GPU-seconds

    MOST: ClassVar[str] = "seconds"


R = TypeVar("R", bound=Row)
H = TypeVar("H", bound=Hit)


class Affected(Data, Generic[H]):
    worst: list[H] = field(default_factory=list)
    count: int = 0
    cost: float | None = None
    most: float = 0  # the largest value of the column Hit.MOST, over the unlisted jobs too

    @classmethod
    def among(cls, hits: list[H]) -> "Affected[H]":
        """As `Selection.affected`, of rows that were sifted in Python."""
        ranked = sorted(hits, key=lambda hit: (-hit.cost, hit.job_id))
        jobs: dict[int, H] = {}
        for hit in ranked:
            jobs.setdefault(hit.job_no, hit)
        most = max((getattr(hit, hit.MOST) for hit in hits), default=0)
        return cls(list(jobs.values())[:MOST_LISTED], len(jobs), sum(hit.cost for hit in hits), most)

    def __bool__(self) -> bool:
        return bool(self.count)


class Extent(Row):
    """All of a cluster's jobs."""

    first: int | None
    last: int
    has_gpus: bool
    is_dated: bool  # some list of jobs says when it was taken

    SQL = f"""select min(submitted_at) as first, max(submitted_at) as last, max(gpus) > 0 as has_gpus, exists (
            from internal.sources where cluster = $cluster and {IS_DATED}
        ) as is_dated
        from internal.jobs where cluster = $cluster"""


class OneJob(Row):
    submitted_at: int
    until: int | None
    gpus: int
    size: float  # its GPUs, or without any its CPUs
    nodes: int
    state: str
    cause: str | None
    attempts: int
    accelerator: str | None

    SQL = """select submitted_at, coalesce(ended_at, observed_at) as until, gpus, nodes, state, cause, attempts,
        accelerator, if(gpus > 0, gpus, coalesce(cpus, 0)) as size from internal.jobs where job_no = $job_no"""


class Overall(Row):
    jobs: int
    used: float  # GPU-seconds
    p90: float | None  # of the waits of those that started

    SQL = """select count(*) as jobs, coalesce(sum(size * run_seconds), 0)::double as used,
        quantile_cont(wait_seconds::double, 0.9) filter (started_at is not null) as p90 from $their_jobs"""


class CauseTime(Row):
    segment: str
    cause: str
    seconds: int
    jobs: int
    job_hours: float
    gpu_hours: float

    SQL = """select *, seconds / 3600 as job_hours, weighted / 3600 as gpu_hours from (
            select segment, c.cause, sum(seconds) as seconds, count(distinct job_no) as jobs,
                sum(seconds * size) as weighted
            from $their_cause_seconds c join $their_jobs using (job_no) group by all
        ) where seconds > 0 order by seconds desc, cause, segment"""


@dataclass(frozen=True, eq=False)
class Selection:
    store: Store
    began: int = 0
    ended: int = 0
    size: str = "gpus"
    job_no: int | None = None
    tenant: str | None = None
    queue: str | None = None

    def all(self, kind: type[R], **parameters: object) -> list[R]:
        return [self._made(kind, row) for row in self._dicts(kind.SQL, parameters)]

    def one(self, kind: type[R], **parameters: object) -> R:
        return self.all(kind, **parameters)[0]

    def affected(self, kind: type[H], **parameters: object) -> Affected[H]:
        rows = self._dicts(
            f"""select *, count(distinct job_no) over () as all_jobs, sum(cost) over ()::double as all_cost,
                    max({kind.MOST}) over () as all_most
                from ({kind.SQL}) qualify row_number() over (partition by job_no order by cost desc, seconds) = 1
                order by cost desc nulls last, job_id limit {MOST_LISTED}""",
            parameters,
        )
        totals = [rows[0][name] for name in ("all_jobs", "all_cost", "all_most")] if rows else []
        return Affected([self._made(kind, row) for row in rows], *totals)

    def frame(self, sql: str, **parameters: object) -> "pl.DataFrame":
        import polars as pl  # which takes longer to import than a list of jobs takes to print

        return pl.DataFrame(self.store.db.sql(self._spelled(sql, parameters)))

    def time(self, at: int) -> datetime:
        return datetime.fromtimestamp(at, self.store.zone)

    def _made(self, kind: type[R], row: dict[str, Any]) -> R:
        times, values = (datetime, datetime | None), {each: row[each.name] for each in kind.data_fields()}
        return kind(
            *(
                self.time(value) if value is not None and each.type in times else value
                for each, value in values.items()
            )
        )

    def _dicts(self, sql: str, parameters: dict[str, object]) -> list[dict[str, Any]]:
        return as_dicts(self.store.db.execute(self._spelled(sql, parameters)))

    def _spelled(self, sql: str, parameters: dict[str, object]) -> str:
        """Literals halve the planning, and let DuckDB skip the rows of other times."""
        values = {"cluster": self.store.cluster, "began": self.began, "ended": self.ended, **parameters}
        # A job's wait may outlast the period in which it came.
        values["horizon"] = self.store.as_of + 1 if self.job_no is None else self.ended
        whose = {"cluster": self.store.cluster, "tenant": self.tenant, "queue": self.queue}
        ours = " and ".join(
            f"{column} = {quoted(name)}" for column, name in whose.items() if name is not None
        )
        chosen = f"{ours} and submitted_at >= {self.began:d} and submitted_at < {self.ended:d}"
        theirs = f"job_no in (select job_no from internal.jobs where {chosen})"
        if self.job_no is not None:
            chosen = theirs = f"job_no = {self.job_no:d}"
        jobs = f"(select *, coalesce({self.size}, 0) as size from internal.jobs where {chosen})"
        macros = {"size": self.size, "ours": ours, "their_jobs": jobs}

        def spell(found: re.Match[str]) -> str:
            name, table = found[1], found[1].removeprefix("their_")
            if name == "holdings":
                return f"({holdings(knowledge(self.store).knowledge)})"
            if name in macros or name == table:
                return macros.get(name) or _literal(values[name])
            return f"(select * from internal.{table} where {theirs})"

        return re.sub(r"\$([a-z_]+)", spell, sql)


def _literal(value: object) -> str:
    match value:
        case str():
            return quoted(value)
        case float():
            return f"({value!r})::double"
        case int():
            return f"({value})::bigint"
        case list() | tuple():
            return f"[{', '.join(map(_literal, value))}]"
    return "null"
