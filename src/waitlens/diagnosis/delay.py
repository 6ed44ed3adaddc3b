"""The time that a job lost to one cause, and what it faced meanwhile."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from waitlens.cluster.nodes import is_under_way
from waitlens.diagnosis.job import Life
from waitlens.model.causes import QUEUED_SEGMENTS, WAIT_SEGMENTS, WITH_ROOM
from waitlens.model.records import Outage, Reservation
from waitlens.model.resources import MODEL_PREFIX
from waitlens.model.stretch import Blocker, Blockers, Moment, RuleHit, Stretch
from waitlens.store.blockers import Question
from waitlens.store.reads.job import Event, Job
from waitlens.store.reads.waiting import WaitingAttempt, attempt_at
from waitlens.timeline.blockers import MOST_AT_ONCE, blockers
from waitlens.timeline.edits import as_asked
from waitlens.timeline.ladder import UNSEEN_OBSTACLES
from waitlens.timeline.moment import moment
from waitlens.timeline.turns import CLOCK_SLACK

_STEADY = 0.85  # of all the blockers' weight, that those of one moment must carry to stand for them
_WHOLE = 0.85  # a cause with this share of the wait is the whole story
_NOT_ITS_NODES = ("model", "selector", "taint", "outside_reservation")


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
    def stopped_queue(self) -> str | None:
        """One listing shows only that a queue is stopped now, and the scheduler's reason that this holds the job."""
        if self.why == "queue_stopped":
            return self.rule
        stopped = {outage.queue for outage in self.life.site.outages if outage.queue and not outage.ended_at}
        is_claimed = self.cause == "policy" and self.is_ongoing and not self.rule and not self.why
        return self.life.job.queue if is_claimed and self.life.job.queue in stopped else None

    @property
    def why(self) -> str | None:
        """A key of causes.WHYS."""
        return self.focus.why

    @property
    def assumes(self) -> list[str]:
        return sorted({assumption for stretch in self.stretches for assumption in stretch.assumes})

    def mostly(self, field: str) -> str | None:
        """The value of a stretch's field that held for longest."""
        value: str | None = seconds_by(self.stretches, field).most_common(1)[0][0]
        return value

    @property
    def is_whole_wait(self) -> bool:
        """Little of its wait had another cause, so what would not help against this one would not help at all."""
        beside = 0 if self.segment in WAIT_SEGMENTS else self.seconds
        return self.seconds >= _WHOLE * (self.life.job.wait_seconds + beside)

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

    # What the job asked for

    @cached_property
    def _as_asked(self) -> tuple[WaitingAttempt, tuple[str, ...]]:
        return as_asked(attempt_at(self.life.waits, self.instant), self.instant, self.life.site.patience)

    @property
    def asked(self) -> WaitingAttempt:
        """The attempt as it stood then, before any later edit."""
        return self._as_asked[0]

    @property
    def time_limit(self) -> int | None:
        """As it was then; None if it had none, or no source says what it was before an edit."""
        edited = any(
            edit.field == "time_limit" and edit.before is None and edit.at > self.instant
            for edit in self.asked.edits
        )
        return None if edited else self.asked.time_limit

    @property
    def was_edited(self) -> bool:
        """Its request changed while it stood in line, and no source says which part."""
        edits = (
            event.happened_at for event in self.life.events if event.kind == "edited" and not event.field
        )
        is_judged = self.segment in QUEUED_SEGMENTS and self.focus.evidence != "recorded"
        began, ended = self.stretches[0].began_at, self.life.attempts[-1].waited_until
        return is_judged and any(began < at <= ended for at in edits)

    def ended_with(self, *kinds: str) -> Event | None:
        """An action of these kinds that was taken just as the delay ended."""
        ended, patience = self.stretches[-1].ended_at, self.life.site.patience
        taken = (event for event in reversed(self.life.manual_actions) if event.kind in kinds)
        earliest = max(self.stretches[-1].began_at, ended - patience)
        return next((event for event in taken if earliest <= event.happened_at <= ended + CLOCK_SLACK), None)

    @property
    def unseen_obstacles(self) -> list[str]:
        """What could have kept out a job that seems to fit: keys of vocabulary.COVERAGE, or "edit"."""
        unseen = [what for what, assumption in UNSEEN_OBSTACLES.items() if assumption in self.assumes]
        return [*unseen, "edit"] if self.was_edited else unseen

    # What it faced

    @cached_property
    def moment(self) -> Moment | None:
        """At that instant, if it stood in line."""
        in_line = self.segment in QUEUED_SEGMENTS
        return moment(self.life.store, self.life.job_no, self.instant) if in_line else None

    @property
    def unit(self) -> str:
        """What the figures of that moment count."""
        return self.moment.unit if self.moment and self.moment.unit != "gpus" else self.life.unit

    def nodes(self, *verdicts: str) -> list[str]:
        """Its queue's nodes with these keys of NODE_VERDICTS."""
        known = self.moment.nodes_by_verdict if self.moment else {}
        return [name for verdict in verdicts for name in known.get(verdict, ())]

    @property
    def stranded_by(self) -> list[str]:
        """The resources that are lacking beside the free GPUs, if enough nodes lack only those."""
        if not (now := self.moment):
            return []
        lacking = set(
            self.nodes(*(verdict for verdict in ("cpus", "memory", "other") if verdict != now.unit))
        )
        if len(lacking) + len(self.nodes("fits")) < now.members:
            return []
        return [
            name for name, nodes in now.short_of.items() if name != now.unit and lacking.intersection(nodes)
        ]

    @property
    def rule_hits(self) -> list[RuleHit]:
        """A time limit that is only assumed to have been too long breaks no rule but the one that held the job."""
        hits = self.moment.rule_hits if self.moment else []
        is_assumed = "time_limit_was_longer" in self._as_asked[1]
        return [hit for hit in hits if not is_assumed or hit.rule == self.rule or not hit.counts_time]

    @property
    def rule_hit(self) -> RuleHit | None:
        return next((hit for hit in self.rule_hits if hit.rule == self.rule), None) if self.rule else None

    @property
    def asks_too_much(self) -> bool:
        """The request is over a limit by itself."""
        hit = self.rule_hit
        if not hit or hit.resource == "jobs" or hit.role != "own" or hit.lent:
            return False
        return hit.wanted > hit.limit and (self.cause == "policy" or hit.per in ("job", "node"))

    @property
    def is_array_throttle(self) -> bool:
        throttled = self.cause == "policy" and not self.rule and self.life.attempts[-1].array_limit
        return self.why == "array_throttle" or bool(throttled and self.blockers.count)

    @property
    def share_with_room(self) -> float | None:
        """Of the time under a limit, the share in which the job would have fitted, if that is known."""
        otherwise = seconds_by(self.stretches, "otherwise")
        known = self.seconds - otherwise[None] - otherwise["unknown"]
        return self.seconds_with_room / known if known and 2 * known >= self.seconds else None

    @property
    def seconds_with_room(self) -> int:
        """Of the time under a limit, that in which the job is known to have fitted."""
        return sum(stretch.seconds for stretch in self.stretches if stretch.otherwise in WITH_ROOM)

    @property
    def reservation(self) -> Reservation | None:
        """The one that its rule names; of a repeating one, the next to end."""
        named = (one for one in self.life.site.reservations if one.name == self.rule)
        return next((one for one in named if one.ended_at is None or one.ended_at > self.instant), None)

    @property
    def reservation_is_ahead(self) -> bool:
        """It had not begun, so only the job's time limit ran into it."""
        since, one = self.instant if self.is_ongoing else self.focus.began_at, self.reservation
        return one is not None and (one.began_at > since or bool(one.floats_by))

    @property
    def outages(self) -> list[Outage]:
        """Of its nodes, then."""
        verdicts = self.moment.nodes_by_verdict if self.moment else {}
        own, at = set(self.nodes(*(each for each in verdicts if each not in _NOT_ITS_NODES))), self.instant
        outages = self.life.site.outages
        return [one for one in outages if one.node in own and is_under_way(one, at)]

    @property
    def flavor(self) -> str | None:
        """The quota flavor that it was admitted to, if that keeps it to some nodes."""
        site, attempt = self.life.site, self.life.attempts[self.focus.attempt - 1]
        flavors = attempt.held_flavors or ()
        return next(
            (one for one in flavors if site.setting(f"flavor.{one}", "queue", self.life.job.queue)), None
        )

    # Who was in its way

    @property
    def questions(self) -> tuple[Question, Question]:
        """Who was in the way throughout, and at its instant."""
        began, ended = self.stretches[0].began_at, self.stretches[-1].ended_at
        then = Question(self.cause, self.instant, self.instant + 1)
        # Those that split nodes are the lightest.
        then = then._replace(most=MOST_AT_ONCE) if self.cause == "fragmentation" else then
        return Question(self.cause, began, ended), then

    @cached_property
    def blockers(self) -> Blockers:
        return blockers(self.life.site, self.life.job_no, self.questions[0])

    @cached_property
    def blockers_then(self) -> Blockers:
        """Those in the way at that instant, so that a sentence's names agree with its figures. Splitters lead."""
        then = self._all_then
        if self.cause != "fragmentation":
            return then
        ordered = sorted(then.heaviest, key=self._splits, reverse=True)
        return Blockers(ordered[: self.questions[0].most], then.count)

    @cached_property
    def _all_then(self) -> Blockers:
        at, every = self.instant, self.blockers
        if every.count > len(every.heaviest):
            return blockers(self.life.site, self.life.job_no, self.questions[1])
        then = [job for job in every.heaviest if job.since <= at and (job.until is None or at < job.until)]
        return Blockers(then, len(then)) if then else every

    @property
    def in_the_way(self) -> Blockers:
        """Those of the present while the delay lasts, and else all."""
        return self.blockers_then if self.is_ongoing else self.blockers

    @property
    def knows_every_blocker(self) -> bool:
        return 0 < self.blockers.count == len(self.blockers.heaviest)

    @property
    def newcomers(self) -> list[Blocker]:
        """The blockers that took their resources while the job was already in line."""
        since = next(iter(self.life.competing), self.focus).began_at
        return [blocker for blocker in self.blockers.heaviest if blocker.since > since]

    @property
    def whole_node_takers(self) -> Blockers:
        """The blockers that hold more GPUs than they asked for, since they share no node."""
        takers = [job for job in self.in_the_way.heaviest if job.took_whole_nodes]
        return Blockers(takers, len(takers))

    @property
    def splitters(self) -> Blockers:
        """The jobs beside the free pieces, if all are known."""
        holders = self._all_then
        beside = (
            list(filter(self._splits, holders.heaviest)) if holders.count == len(holders.heaviest) else []
        )
        return Blockers(beside, len(beside))

    def _splits(self, job: Blocker) -> bool:
        """One that fills its nodes splits nothing, nor does one without GPUs where nothing but GPUs is lacking."""
        if not self.moment or self.moment.free_by_node.keys().isdisjoint(job.nodes):
            return False
        return bool(job.gpus or job.gpu_share) or not self._lacks_only_gpus

    @cached_property
    def _lacks_only_gpus(self) -> bool:
        is_in_gpus = self.unit == "gpus" or self.unit.startswith(MODEL_PREFIX)
        return is_in_gpus and not (self.stranded_by or self.nodes("other_owner"))

    @property
    def ended_parent(self) -> Job | None:
        """A job that it still depends on, although that has ended."""
        is_stuck = self.why == "never_satisfied"
        if (
            self.cause != "dependency"
            or not (is_stuck or self.is_ongoing)
            or "parents_inferred" in self.assumes
        ):
            return None
        ended = [job for one in self.blockers.heaviest if (job := self.life.of(one.job_no).job).ended_at]
        return next(
            (job for job in ended if job.state != "completed"), ended[0] if ended and is_stuck else None
        )


def longest_delay(life: Life, among: Iterable[Stretch], min_seconds: int) -> Delay | None:
    """The cause with the most seconds, unless it has fewer than `min_seconds`."""
    caused = [stretch for stretch in among if stretch.cause]
    totals = seconds_by(caused, "cause")
    cause = max(sorted(totals), key=totals.__getitem__, default=None)
    if cause is None or totals[cause] < min_seconds:
        return None
    return Delay(life, cause, [stretch for stretch in caused if stretch.cause == cause])
