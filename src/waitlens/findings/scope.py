"""What a review, a comparison or a detector looks at: some jobs of one cluster, and what is known of their time."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from waitlens.cluster.nodes import in_force
from waitlens.model.causes import QUEUED_SEGMENTS
from waitlens.model.errors import WaitlensError
from waitlens.model.period import Period
from waitlens.model.records import Dated, Node
from waitlens.model.settings import Settings
from waitlens.model.units import DAY, HOUR
from waitlens.store.open import Store
from waitlens.store.reads.selection import CauseTime, Extent, OneJob, Overall, Selection
from waitlens.timeline.site import Site, load_site

if TYPE_CHECKING:
    from waitlens.findings.grid import Grid

# An export of some months' submissions goes on until their last job ends, but lists no others by then.
_LONGEST_SILENCE, _LONGEST_UNDATED_SILENCE = 14 * DAY, DAY


@dataclass(frozen=True, eq=False, kw_only=True)
class Scope(Selection):
    """`began` and `ended` are those of the `period`, cut to the time that the store knows of."""

    settings: Settings
    period: Period
    known: Period
    extent: Extent
    job: OneJob | None = None

    @property
    def site(self) -> Site:
        return load_site(self.store)

    @property
    def seconds(self) -> int:
        return self.ended - self.began

    @property
    def is_narrowed(self) -> bool:
        return self.tenant is not None or self.queue is not None

    @cached_property
    def overall(self) -> Overall:
        return self.one(Overall)

    @cached_property
    def causes(self) -> list[CauseTime]:
        """The longest first."""
        if self.job_no is None or not self.job:
            return self.all(CauseTime)
        totals = Counter[tuple[str, str]]()
        for each in self.site.caused(self.job_no):  # which a diagnosis has read already
            totals[each.cause, each.segment] += each.ended_at - each.began_at
        return [
            CauseTime(segment, cause, seconds, 1, seconds / HOUR, seconds * self.job.size / HOUR)
            for (cause, segment), seconds in sorted(totals.items(), key=lambda total: (-total[1], total[0]))
        ]

    @cached_property
    def grid(self) -> "Grid":
        from waitlens.findings.grid import Grid  # one job's findings do without Polars

        return Grid.over(Period(self.began, self.ended), self.covered("jobs"))

    def during(self, period: Period) -> "Scope":
        began = max(period.began, self.known.began)
        return replace(
            self, period=period, began=began, ended=max(began, min(period.ended, self.known.ended))
        )

    def spent_on(self, *names: str) -> int:
        """Its jobs' seconds in these segments or causes."""
        return sum(row.seconds for row in self.causes if row.segment in names or row.cause in names)

    @property
    def queued(self) -> list[CauseTime]:
        return [row for row in self.causes if row.segment in QUEUED_SEGMENTS]

    @property
    def queued_seconds(self) -> int:
        return self.spent_on(*QUEUED_SEGMENTS)

    def share_of_queued(self, *causes: str) -> float:
        return self.spent_on(*causes) / max(self.queued_seconds, 1)

    def nodes(self, at: int | None = None) -> list[Node]:
        """Those with some of what the scope counts: at that time, or by default the newest."""
        there = (node for node in self.site.fleet.nodes if getattr(node, self.size))
        return [node for node in there if (node.valid_until is None if at is None else in_force(node, at))]

    def installed(self, at: int | None = None) -> float:
        return sum(getattr(node, self.size) for node in self.nodes(at))

    def overlaps(self, began: int | None, ended: int | None) -> bool:
        """Whether a span, open where it is None, has some time in the period."""
        return (began is None or began < self.ended) and (ended is None or ended > self.began)

    def lasted_through(self, version: Dated) -> bool:
        return (version.valid_from or 0) <= self.began and (version.valid_until or self.ended) >= self.ended

    def covered(self, what: str) -> list[Period]:
        """The parts of the period for which some source vouches, by key of vocabulary.COVERAGE."""
        whole, site, last = [Period(self.began, self.ended)], self.site, self.extent.last
        if what == "nodes":
            return whole if site.node_knowledge == "nodes" else []  # a pool's size is no list of nodes
        if what == "jobs" and site.setting("jobs_hidden"):
            return []
        silence = _LONGEST_SILENCE if self.extent.is_dated else _LONGEST_UNDATED_SILENCE
        until = (
            min(self.ended, last + 1) if what == "jobs" and self.known.ended - last > silence else self.ended
        )
        return [Period(*part) for part in site.covered_between(what, self.began, until)]

    def covered_share(self, what: str) -> float:
        return share(sum(part.seconds for part in self.covered(what)), self.seconds) or 0

    @property
    def listed_share(self) -> float:
        """Of the whole period, even where the store ends within it: the part whose jobs are all listed."""
        return self.covered_share("jobs") * self.seconds / max(self.period.seconds, 1)

    def missing(self, *kinds: str) -> list[str]:
        return [what for what in kinds if not self.covered(what)]

    def require_jobs(self) -> None:
        if not self.overall.jobs:
            began, ended, first, last = (
                self.time(at).isoformat()
                for at in (self.period.began, self.period.ended, self.known.began, self.extent.last)
            )
            when = f"from {began} to {ended}" if self.period.seconds > 0 else "in that period"
            raise WaitlensError(
                f"{self.store.path} has no {'such ' * self.is_narrowed}job submitted {when}. "
                f"Its jobs came from {first} to {last}: choose a period in there, or ingest more."
            )


def whole_store(store: Store, settings: Settings) -> Scope:
    extent = Selection(store).one(Extent)
    if extent.first is None:
        raise WaitlensError(f"{store.path} has no jobs yet. `waitlens status` says how to fetch them.")
    known, size = (
        Period(extent.first, max(extent.last, store.as_of) + 1),
        "gpus" if extent.has_gpus else "cpus",
    )
    return Scope(
        store, known.began, known.ended, size, settings=settings, period=known, known=known, extent=extent
    )


def of_job(store: Store, job_no: int, settings: Settings) -> Scope:
    """A job without GPUs is measured in CPUs, even on a cluster whose reports count GPUs."""
    job = Selection(store).one(OneJob, job_no=job_no)
    life = whole_store(store, settings).during(Period(job.submitted_at, (job.until or store.as_of) + 1))
    return replace(life, job_no=job_no, job=job, size="gpus" if job.gpus else "cpus")


def share(part: float | None, whole: float | None) -> float | None:
    return part / whole if whole and part is not None else None
