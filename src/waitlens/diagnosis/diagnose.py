"""One job's post-mortem. Each part is worked out when a report first asks for it."""

from dataclasses import dataclass
from functools import cached_property

from waitlens.diagnosis import evidence, history
from waitlens.diagnosis.chain import chain
from waitlens.diagnosis.crowd import Crowd, crowd
from waitlens.diagnosis.delay import Delay, longest_delay
from waitlens.diagnosis.job import Life
from waitlens.diagnosis.lookup import Match, find_job
from waitlens.diagnosis.reference import Reference, reference
from waitlens.model.causes import CAUSES
from waitlens.model.settings import Settings
from waitlens.model.stretch import Stretch
from waitlens.store.open import Store
from waitlens.store.reads.around import Overtaker
from waitlens.timeline.blockers import at_the_end, look_up
from waitlens.timeline.confirming import Confirmation, confirmation
from waitlens.timeline.line import Place
from waitlens.timeline.site import load_site
from waitlens.timeline.suspects import Suspect, suspects

_NAMESAKES = 10


@dataclass
class Diagnosis:
    life: Life
    settings: Settings
    match: Match
    against: Life | None

    @cached_property
    def delay(self) -> Delay | None:
        """The verdict: the cause with the most seconds."""
        return longest_delay(self.life, self.life.stretches, self.settings.min_cause_seconds)

    @cached_property
    def now(self) -> Delay | None:
        """What the job was still waiting for when it was last seen."""
        stretch = self.life.ongoing
        if stretch is None or stretch.cause is None or self.life.job.matching_seconds is None:
            return None
        return (
            self.delay if self.delay and self.delay.is_ongoing else Delay(self.life, stretch.cause, [stretch])
        )

    @property
    def pressing(self) -> Delay | None:
        """A job that still waits is helped by acting on its present cause rather than on its longest."""
        now = self.now
        if not (self.delay and now and self.life.job.state == "pending"):
            return self.delay
        is_passing = now.cause in ("scheduler_latency", "unknown") and now.seconds <= self.life.site.patience
        return self.delay if is_passing else now

    @cached_property
    def confirmation(self) -> Confirmation | None:
        life = self.life
        return confirmation(life.site, life.job_no, life.stretches, self.delay.cause) if self.delay else None

    def suspects(self, delay: Delay | None) -> list[Suspect]:
        return (
            suspects(self.life.site, self.life.job_no, delay.focus)
            if delay and delay.cause == "unknown"
            else []
        )

    @cached_property
    def reference(self) -> Reference | None:
        return reference(self.life, self.delay, self.against, self.settings.min_cause_seconds)

    @cached_property
    def first_block(self) -> Stretch | None:
        return evidence.proven(self._first_delay) if self._first_delay else None

    @cached_property
    def _first_delay(self) -> Delay | None:
        return evidence.first_delay(self.life, self.delay, self.settings.min_cause_seconds)

    def look_up_blockers(self) -> None:
        """Those that a report is likely to ask for."""
        site, delays = self.life.site, filter(None, (self.delay, self.now, self._first_delay))
        questions = [question for delay in delays for question in delay.questions]
        if self.delay and not self.delay.is_ongoing:
            waits = [each for each in self.life.stretches if CAUSES[each.cause or "unknown"].lacks_room]
            questions += [at_the_end(site, last) for last in (self.delay.stretches[-1], *waits[-1:])]
        look_up(site, self.life.job_no, questions)

    @cached_property
    def chain(self) -> list[Delay]:
        return chain(self.delay, self.settings.min_cause_seconds) if self.delay else []

    @cached_property
    def crowd(self) -> Crowd | None:
        if not self.delay or self.life.others_are_hidden:
            return None
        return crowd(self.delay, self.settings.min_cause_seconds)

    @cached_property
    def caveats(self) -> evidence.Caveats:
        return evidence.caveats(self.life, self.delay)

    @cached_property
    def places(self) -> list[Place]:
        return history.places(self.life)

    @cached_property
    def overtakers(self) -> list[Overtaker]:
        return history.overtakers(self.life)

    @cached_property
    def file_names(self) -> dict[str, str]:
        return evidence.short_names(self.life.site)

    @property
    def namesakes(self) -> list[Life]:
        return [self.life.of(job_no) for job_no in self.match.namesakes[:_NAMESAKES]]


def diagnose(
    store: Store, job: str | Match, settings: Settings, against: str | Match | None = None
) -> Diagnosis:
    match = _matched(store, job)
    life = Life(load_site(store), match.job_no)
    found = Diagnosis(life, settings, match, life.of(_matched(store, against).job_no) if against else None)
    found.look_up_blockers()
    return found


def _matched(store: Store, job: str | Match) -> Match:
    return find_job(store, job) if isinstance(job, str) else job
