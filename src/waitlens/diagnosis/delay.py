"""The time that a job lost to one cause, with the evidence for it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from waitlens.diagnosis.job import Job, Life
from waitlens.model.records import Reservation
from waitlens.model.stretch import Blockers, Moment, RuleHit, Stretch
from waitlens.timeline.blockers import blockers
from waitlens.timeline.moment import moment

_UNSEEN = {"no_limits": "a limit", "no_reservations": "a reservation", "no_outages": "a drained node"}
_WHYS = {
    "requeue_delay": "a requeued job must wait before it may start again",
    "queue_stopped": "the queue was stopped",
    "gate_unexplained": "it was not eligible to start, and no source says why",
    "would_have_fitted": "it would have fitted, and no job or rule that the sources show was in its way",
    "started_without_room": "it started although, as the sources have it, nothing came free",
    "started_over_limit": "it started although, as the sources have it, it was still over a limit",
    "passed_over_room": "it left free GPUs unused, and started as those that it got came free",
    "not_behind_others": "it would have fitted, and the jobs ahead were not what held it",
}
_STEADY = 0.85  # of all the blockers' weight, that those of one moment must carry to stand for them


def seconds_by(stretches: Iterable[Stretch], field: str) -> Counter[Any]:
    totals: Counter[Any] = Counter()
    for stretch in stretches:
        totals[getattr(stretch, field)] += stretch.seconds
    return totals


@dataclass
class Delay:
    """Stretches of one job that share a cause."""

    life: Life
    cause: str
    stretches: list[Stretch]

    @property
    def seconds(self) -> int:
        return sum(stretch.seconds for stretch in self.stretches)

    @property
    def segment(self) -> str:
        return str(self.mostly("segment"))

    @cached_property
    def rule(self) -> str | None:
        return self.mostly("rule")

    @property
    def assumes(self) -> list[str]:
        return sorted({assumption for stretch in self.stretches for assumption in stretch.assumes})

    @property
    def unseen_obstacles(self) -> list[str]:
        """What could have kept out a job that seems to fit, for all that the sources say."""
        unseen = [obstacle for assumption, obstacle in _UNSEEN.items() if assumption in self.assumes]
        return [*unseen, "what it asked for before an edit"] if self.was_edited else unseen

    @property
    def was_edited(self) -> bool:
        """Its request changed while it stood in line, and no source says which part."""
        edits = (
            event.happened_at for event in self.life.events if event.kind == "edited" and not event.field
        )
        is_judged = self.segment in ("admission", "matching") and self.focus.evidence != "recorded"
        began, ended = self.stretches[0].began_at, self.life.attempts[-1].waited_until
        return is_judged and any(began < at <= ended for at in edits)

    @property
    def detail(self) -> str | None:
        if "last_reason_held" in self.focus.assumes and self.focus.detail:
            return f"the scheduler's reason was {self.focus.detail}"
        return _WHYS.get(self.focus.why or "") or self.focus.detail

    @property
    def is_ongoing(self) -> bool:
        return self.focus is self.life.ongoing

    @property
    def is_steady(self) -> bool:
        """One moment can speak for it: that is the present, or little changed."""
        if self.is_ongoing or 2 * self.focus.seconds < self.seconds:
            return self.is_ongoing
        then, ever = self.blockers_then, self.blockers
        weights = [sum(job.gpu_seconds or job.seconds for job in jobs.heaviest) for jobs in (then, ever)]
        return 2 * then.count >= ever.count and weights[0] >= _STEADY * weights[1]

    @cached_property
    def focus(self) -> Stretch:
        """The stretch that stands for all: the present one, else the longest under the main rule."""
        ruled = [stretch for stretch in self.stretches if stretch.rule == self.rule]
        return ruled[-1] if ruled[-1] is self.life.ongoing else max(ruled, key=lambda s: s.seconds)

    @property
    def instant(self) -> int:
        """The middle of that stretch, or its end if it lasts."""
        began, ended = self.focus.began_at, self.focus.ended_at
        return max(began, ended - 1) if self.is_ongoing else (began + ended) // 2

    @cached_property
    def moment(self) -> Moment | None:
        """What the job faced at that instant, if it stood in line."""
        in_line = self.segment in ("admission", "matching")
        return moment(self.life.store, self.life.job_no, self.instant) if in_line else None

    @property
    def rule_hit(self) -> RuleHit | None:
        hits = self.moment.rule_hits if self.moment else []
        return next((hit for hit in hits if hit.rule == self.rule), None)

    @property
    def reservation(self) -> Reservation | None:
        """The one that its rule names; of a repeating one, the next to end."""
        named = (one for one in self.life.site.reservations if one.name == self.rule)
        return next((one for one in named if one.ended_at is None or one.ended_at > self.instant), None)

    @property
    def reservation_is_ahead(self) -> bool:
        """It had not begun, so only the job's time limit ran into it."""
        since = self.instant if self.is_ongoing else self.focus.began_at
        return self.reservation is not None and self.reservation.began_at > since

    @property
    def asks_too_much(self) -> bool:
        """The request is over a limit by itself."""
        hit = self.rule_hit
        return bool(hit and self.cause == "policy" and hit.resource != "jobs" and hit.wanted > hit.limit)

    @property
    def is_array_throttle(self) -> bool:
        throttled = self.cause == "policy" and not self.rule and self.life.attempts[-1].array_limit
        return bool(throttled and self.blockers.count)

    @property
    def is_requeue_delay(self) -> bool:
        attempts = self.life.attempts[1:]
        follows_requeue = any(attempt.submitted_at == self.focus.began_at for attempt in attempts)
        return self.cause == "policy" and not self.rule and not self.is_array_throttle and follows_requeue

    @property
    def failed_parent(self) -> Job | None:
        """A job that it still depends on, although that has ended badly."""
        if self.cause != "dependency" or not self.is_ongoing or "parents_inferred" in self.assumes:
            return None
        parents = (self.life.of(blocker.job_no).job for blocker in self.blockers.heaviest)
        return next((job for job in parents if job.ended_at and job.state != "completed"), None)

    @property
    def stranded_by(self) -> list[str]:
        """What is lacking beside the free GPUs, if enough nodes lack only that: "cpus", "memory" or both."""
        if not (now := self.moment):
            return []
        nodes = now.nodes_by_verdict
        lacking: list[str] = [
            verdict for verdict in ("cpus", "memory") if verdict in nodes and verdict != now.unit
        ]
        enough = sum(len(nodes.get(verdict, ())) for verdict in ("fits", *lacking)) >= now.members
        return lacking if enough else []

    @property
    def share_with_room(self) -> float | None:
        """Of the time under a limit, the share in which the job would have fitted, if that is known."""
        otherwise = seconds_by(self.stretches, "otherwise")
        known = self.seconds - otherwise[None] - otherwise["unknown"]
        with_room = otherwise["scheduler_latency"] + otherwise["priority"] + otherwise["preemption"]
        return with_room / known if known and 2 * known >= self.seconds else None

    @cached_property
    def blockers(self) -> Blockers:
        return self._blockers(self.stretches[0].began_at, self.stretches[-1].ended_at)

    @cached_property
    def blockers_then(self) -> Blockers:
        """Those in the way at that instant, so that a sentence's names agree with its figures."""
        at, every = self.instant, self.blockers
        if every.count > len(every.heaviest):
            return self._blockers(at, at + 1)
        then = [job for job in every.heaviest if job.since <= at and (job.until is None or at < job.until)]
        return Blockers(then, len(then)) if then else every

    @property
    def knows_every_blocker(self) -> bool:
        return 0 < self.blockers.count == len(self.blockers.heaviest)

    def _blockers(self, began: int, ended: int) -> Blockers:
        return blockers(self.life.store, self.life.job_no, self.cause, during=(began, ended))

    def mostly(self, field: str) -> str | None:
        """The value of a stretch's field that held for longest."""
        value: str | None = seconds_by(self.stretches, field).most_common(1)[0][0]
        return value


def longest_delay(life: Life, among: Iterable[Stretch], min_seconds: int) -> Delay | None:
    """The cause with the most seconds, unless it has fewer than `min_seconds`."""
    caused = [stretch for stretch in among if stretch.cause]
    totals = seconds_by(caused, "cause")
    cause = max(sorted(totals), key=totals.__getitem__, default=None)
    if cause is None or totals[cause] < min_seconds:
        return None
    return Delay(life, cause, [stretch for stretch in caused if stretch.cause == cause])
