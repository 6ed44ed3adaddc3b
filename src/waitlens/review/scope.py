"""What every section of a review reads: one cluster, one period and the site's settings."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import polars as pl

from waitlens.model.errors import WaitlensError
from waitlens.model.period import Period
from waitlens.model.settings import Settings
from waitlens.store.frames import frame
from waitlens.store.open import Store
from waitlens.timeline.site import TIMELESS, Site, load_site

Data = dict[str, Any]

# A job belongs to the period in which it was first submitted, with all of its wait.
JOBS = """(select * from jobs where cluster = $cluster
    and submitted_at >= to_timestamp($began) and submitted_at < to_timestamp($ended))"""

# An export of some months' submissions goes on until their last job ends, but lists no others by then.
_LONGEST_SILENCE = 14 * 86_400


@dataclass(frozen=True)
class Scope:
    """Its queries may use $began and $ended, and {size} for the column of GPUs, or of CPUs if it has none."""

    store: Store
    site: Site
    settings: Settings
    period: Period
    known: Period  # all the time that the store knows of
    last_submission: int
    size: str  # "gpus" or "cpus"

    @property
    def seen(self) -> Period:
        """The part of the period that the store knows of."""
        began = max(self.period.began, self.known.began)
        return Period(began, max(began, min(self.period.ended, self.known.ended)))

    @property
    def unit(self) -> str:
        return self.size[:3].upper()

    def during(self, period: Period) -> "Scope":
        return replace(self, period=period)

    def dicts(self, sql: str, **parameters: object) -> list[Data]:
        return self.store.dicts(sql.replace("{size}", self.size), **self._bounds(sql), **parameters)

    def one(self, sql: str, **parameters: object) -> Data:
        return self.dicts(sql, **parameters)[0]

    def frame(self, sql: str, **parameters: object) -> pl.DataFrame:
        return frame(self.store, sql.replace("{size}", self.size), **self._bounds(sql), **parameters)

    def time(self, at: int) -> str:
        return datetime.fromtimestamp(at, self.store.zone).isoformat()

    def bounds(self) -> Data:
        return {"from": self.time(self.period.began), "to": self.time(self.period.ended)}

    def overlaps(self, began: int | None, ended: int | None) -> bool:
        """Whether a span, open where it is None, has some time in the period."""
        seen = self.seen
        return (began is None or began < seen.ended) and (ended is None or ended > seen.began)

    def covered(self, what: str) -> list[Period]:
        """The parts of the period for which some source vouches, by key of vocabulary.COVERAGE."""
        seen = self.seen
        spans = [(began, ended) for kind, began, ended in self.site.coverage if kind == what]
        if what == "nodes":
            return [seen] if self.site.node_knowledge == "nodes" else []  # a pool's size is no list of nodes
        if what == "jobs" and self.site.setting("jobs_hidden"):
            return []
        if what in TIMELESS:
            return [seen] if spans else []
        until = seen.ended
        if what == "jobs" and self.known.ended - self.last_submission > _LONGEST_SILENCE:
            until = min(until, self.last_submission + 1)
        parts = (Period(max(began or 0, seen.began), min(ended or until, until)) for began, ended in spans)
        return [part for part in parts if part.seconds > 0]

    def covered_share(self, what: str) -> float:
        return share(sum(part.seconds for part in self.covered(what)), self.seen.seconds) or 0

    @property
    def listed_share(self) -> float:
        """Of the whole period, even where the store ends within it: the part whose jobs are all listed."""
        return share(sum(part.seconds for part in self.covered("jobs")), self.period.seconds) or 0

    def missing(self, *kinds: str) -> list[str]:
        return [what for what in kinds if not self.covered(what)]

    def require_jobs(self) -> None:
        if not self.one(f"select count(*) as jobs from {JOBS}")["jobs"]:
            began, ended = self.bounds().values()
            when = f"from {began} to {ended}" if self.period.seconds > 0 else "in that period"
            raise WaitlensError(
                f"{self.store.path} has no job submitted {when}. Its jobs came from {self.time(self.known.began)} "
                f"to {self.time(self.last_submission)}: choose a period in there, or ingest more."
            )

    def _bounds(self, sql: str) -> dict[str, int]:
        bounds = {"began": self.seen.began, "ended": self.seen.ended}
        return {name: at for name, at in bounds.items() if f"${name}" in sql}


def whole_store(store: Store, settings: Settings) -> Scope:
    [(first, last, has_gpus)] = store.rows(
        "select min(submitted_at), max(submitted_at), max(gpus) > 0 from internal.jobs where cluster = $cluster"
    )
    if first is None:
        raise WaitlensError(f"{store.path} has no jobs yet. `waitlens status` says how to fetch them.")
    known = Period(first, max(last, store.as_of) + 1)
    return Scope(store, load_site(store), settings, known, known, last, "gpus" if has_gpus else "cpus")


def hours(seconds: float | None) -> float | None:
    return None if seconds is None else round(seconds / 3600, 4)


def share(part: float | None, whole: float | None) -> float | None:
    return round(part / whole, 6) if whole and part is not None else None
