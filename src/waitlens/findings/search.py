"""Where a detector looks: at one job, or at the jobs of a period. The same query serves both."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Final

from waitlens.model.wording import count, duration
from waitlens.store.open import Store, quoted
from waitlens.timeline.site import TIMELESS, Site, load_site

Row = dict[str, Any]

MOST_LISTED: Final = 50
DAY: Final = 86_400


@dataclass(frozen=True)
class Job:
    number: int
    state: str
    cause: str | None
    attempts: int
    nodes: int


@dataclass(frozen=True)
class Affected:
    """Jobs, as rows with a `job_id` and a `cost` in GPU-seconds."""

    worst: list[Row] = field(default_factory=list)
    count: int = 0
    cost: float | None = None
    most: float = 0  # the largest value of one column, over the unlisted jobs too

    @classmethod
    def among(cls, rows: Iterable[Row], most: str = "seconds") -> "Affected":
        """A job may have a row for each attempt. Its costliest stands for it."""
        ranked = sorted(rows, key=lambda row: (-row["cost"], row["job_id"]))
        jobs: dict[int, Row] = {}
        for row in ranked:
            jobs.setdefault(row["job_no"], row)
        cost, largest = sum(row["cost"] for row in ranked), max(row[most] for row in ranked)
        return cls(list(jobs.values())[:MOST_LISTED], len(jobs), cost, largest)

    @property
    def jobs(self) -> str:
        return count(self.count, "job")

    @property
    def longest(self) -> str:
        """`most` as a time: "up to 2h", or "2h" for one job."""
        return "up to " * (self.count > 1) + duration(self.most)


@dataclass(frozen=True)
class Search:
    store: Store
    began: int
    ended: int
    size: str  # the column that measures a job: "gpus", or "cpus" where there are none
    job: Job | None = None
    spent: Mapping[tuple[str, str], int] = field(default_factory=dict)  # seconds, by segment and cause
    thresholds: Mapping[str, float] = field(default_factory=dict)

    @property
    def site(self) -> Site:
        return load_site(self.store)

    @property
    def unit(self) -> str:
        return self.size[:3].upper()

    @property
    def seconds(self) -> int:
        return self.ended - self.began

    @property
    def jobs(self) -> str:
        """SQL for its rows of internal.jobs, with their `size`. Literals let DuckDB skip the other rows."""
        during = f"cluster = $cluster and submitted_at >= {self.began:d} and submitted_at < {self.ended:d}"
        chosen = f"job_no = {self.job.number:d}" if self.job else during
        return f"(select *, coalesce({self.size}, 0) as size from internal.jobs where {chosen})"

    def theirs(self, table: str) -> str:
        """SQL for the rows of an internal table that belong to its jobs."""
        chosen = f"= {self.job.number:d}" if self.job else f"in (select job_no from {self.jobs})"
        return f"(select * from internal.{table} where job_no {chosen})"

    def rows(self, sql: str, **parameters: object) -> list[Row]:
        """The query may name $cluster and any threshold. They are spelled out, which halves its planning."""
        known = {name: repr(value) for name, value in self.thresholds.items()}
        known["cluster"] = quoted(self.store.cluster)
        spelled = re.sub(r"\$(\w+)", lambda name: known.get(name[1], name[0]), sql)
        cursor = self.store.db.execute(spelled, parameters)
        names = [column[0] for column in cursor.description]
        return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]

    def row(self, sql: str, **parameters: object) -> Row:
        return self.rows(sql, **parameters)[0]

    def affected(self, sql: str, most: str = "0", **parameters: object) -> Affected:
        """The query gives one row for each job, with its `job_id` and `cost`."""
        rows = self.rows(
            f"""select *, count(*) over () as all_jobs, sum(cost) over ()::double as all_cost,
                    max({most}) over () as all_most
                from ({sql}) order by cost desc nulls last, job_id limit {MOST_LISTED}""",
            **parameters,
        )
        if not rows:
            return Affected()
        return Affected(rows, rows[0]["all_jobs"], rows[0]["all_cost"], rows[0]["all_most"])

    def used(self) -> float:
        """The GPU-seconds for which its jobs ran."""
        return float(self.row(f"select sum(size * run_seconds) as used from {self.jobs}")["used"] or 0)

    def spent_on(self, *names: str) -> int:
        """Its jobs' seconds in these segments or causes. It takes no query."""
        return sum(seconds for key, seconds in self.spent.items() if not set(key).isdisjoint(names))

    def share_of_queued(self, *causes: str) -> float:
        return self.spent_on(*causes) / max(self.spent_on("admission", "matching"), 1)

    def lasted(self, *names: str) -> bool:
        """Whether these segments or causes took $min_seconds in all: most queries can be skipped by this."""
        return self.spent_on(*names) >= max(self.thresholds["min_seconds"], 1)

    def overlaps(self, began: int | None, ended: int | None) -> bool:
        return (began is None or began < self.ended) and (ended is None or ended > self.began)

    def knows(self, *kinds: str) -> bool:
        """Whether sources vouch for all these keys of vocabulary.COVERAGE in the period."""
        covered = {what for what, *span in self.site.coverage if what in TIMELESS or self.overlaps(*span)}
        return covered.issuperset(kinds)

    def amount(self, size: float) -> str:
        """ "8 GPUs"."""
        return count(round(size, 1 if size < 10 else None), self.unit)

    def hours(self, cost: float) -> str:
        """ "0.25 GPU-hours", from GPU-seconds."""
        hours = cost / 3600
        return count(max(round(hours, 2 if hours < 10 else None), 0.01), f"{self.unit}-hour")

    def date(self, at: int) -> str:
        return f"{datetime.fromtimestamp(at, self.store.zone):%Y-%m-%d}"


def of_period(store: Store, began: int, ended: int) -> Search:
    """The period is cut to the time that the store knows of."""
    [(first, last, has_gpus)] = store.rows(
        "select min(submitted_at), max(submitted_at), max(gpus) > 0 from internal.jobs where cluster = $cluster"
    )
    began = max(began, began if first is None else first)
    ended = min(ended, max(store.as_of, last or 0) + 1)
    return _with_seconds(Search(store, began, max(began, ended), "gpus" if has_gpus else "cpus"))


def of_job(store: Store, job_no: int) -> Search:
    [(began, ended, gpus, state, cause, attempts, nodes)] = store.rows(
        f"""select submitted_at, coalesce(ended_at, observed_at), gpus, state, cause, attempts, nodes
            from internal.jobs where job_no = {job_no:d}"""
    )
    job = Job(job_no, state, cause, attempts, nodes)
    return _with_seconds(Search(store, began, (ended or store.as_of) + 1, "gpus" if gpus else "cpus", job))


def _with_seconds(search: Search) -> Search:
    rows = search.rows(
        f"select segment, cause, sum(seconds) as total from {search.theirs('cause_seconds')} group by all"
    )
    return replace(search, spent={(row["segment"], row["cause"]): row["total"] for row in rows})
