"""Who goes first: a higher tier, then a higher priority, which may grow with age, then an earlier submission."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from waitlens.model.units import FOREVER

_FIRST_STEP = 30  # seconds


class Standing(NamedTuple):
    """What is known of one waiting job's priority."""

    priority: float
    since: int  # when it began to age
    seen_at: int | None = None  # when it had that priority; None: before it had aged
    ages: bool = True
    edits: tuple[tuple[int, float], ...] = ()  # a priority that was set by hand no longer ages


class Ageing(NamedTuple):
    weight: float = 0
    max_age: int = 0

    def points(self, seconds: float) -> float:
        return self.weight * min(max(seconds, 0) / self.max_age, 1) if self.max_age else 0

    def all_points(self, at: float, beginnings: Iterable[float]) -> list[float]:
        """`points` for jobs that began to age at these times, written out for a long queue."""
        weight, most = self
        return [
            0 if (age := at - since) <= 0 else weight if age >= most else weight * (age / most)
            for since in beginnings
        ]

    def priority(self, job: Standing, at: int) -> float:
        if edited := job.edits and [value for time, value in job.edits if time <= at]:
            return edited[-1]
        if not job.ages:
            return job.priority
        return (
            job.priority + self.points(at - job.since) - self.points((job.seen_at or job.since) - job.since)
        )

    def priorities(self, jobs: Sequence[Standing], at: int) -> list[float]:
        """The same for a long line."""
        gained = self.all_points(at, [job.since for job in jobs]) if self.max_age else [0] * len(jobs)
        return [
            job.priority + points if job.ages and not (job.seen_at or job.edits) else self.priority(job, at)
            for job, points in zip(jobs, gained, strict=True)
        ]

    def rank(self, job: Standing, at: int) -> tuple[float, int]:
        """A number that orders jobs as `priority` does, the lowest first, and until when it holds.

        Jobs that age at one rate never change places, so a rank is minus the priority that the job would have had
        at time zero. One that has stopped ageing falls behind, and is ranked anew at growing intervals.
        """
        until = next((time for time, _ in job.edits if time > at), FOREVER) if job.edits else FOREVER
        if not (self.weight and self.max_age):
            return -(self.priority(job, at) if job.edits else job.priority), until
        rate, edited = self.weight / self.max_age, job.edits and [time for time, _ in job.edits if time <= at]
        if job.ages and not edited and at < job.since + self.max_age:
            unaged = job.priority - self.points(job.seen_at - job.since) if job.seen_at else job.priority
            return rate * job.since - unaged, min(until, job.since + self.max_age)
        # The first to pass one that never aged are those that came just after it.
        first_step = self.max_age // 4 + 1 if job.ages and not edited else min(_FIRST_STEP, self.max_age)
        since, age, next_age = edited[-1] if edited else job.since, 0, first_step
        while since + next_age <= at:
            age, next_age = next_age, next_age + min(next_age, max(next_age, self.max_age) // 4 + 1)
        return rate * (since + age) - self.priority(job, at), min(until, since + next_age)
