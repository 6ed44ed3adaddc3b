"""Points for value and deadlines, which are added to a job's priority."""

from typing import ClassVar

from waitlens.replay.job import UNLIMITED, Job
from waitlens.replay.keys import Key, Rules
from waitlens.replay.policies.parts.tally import Tally
from waitlens.replay.policy import Policy
from waitlens.replay.remarks import Remark, remark
from waitlens.replay.world import World


class LoadSwitch(Policy):
    """The load is what runs and waits, as a multiple of the cluster."""

    keys = (Key("busy.above", "number", 1.5, "The load above which the busy.* weights apply."),)
    busy = False

    @classmethod
    def applies(cls, rules: Rules, world: World) -> bool:
        return any(name.startswith("busy.") and value is not None for name, value in rules.values.items())

    @classmethod
    def missing(cls, rules: Rules, world: World) -> Remark | None:
        weights = (name for name in rules.values if name.startswith("busy.") and name != "busy.above")
        return None if any(weights) else remark("no_busy_weight")

    def begin(self) -> None:
        self._tally = Tally(self.sim)

    def before_pass(self) -> None:
        wanted = self.sim.room.used + sum(job.shape.size for job in self.sim.queue)
        if self.busy != (wanted > self.rules["busy.above"] * self._tally.size):
            self.busy = not self.busy
            self.sim.rerank()


def weight_keys(name: str, what: str) -> tuple[Key, Key]:
    return (
        Key(f"score.{name}", "number", 0, f"Priority for {what}."),
        Key(f"busy.{name}", "number", None, f"score.{name} while the cluster is busy."),
    )


class Factor(Policy):
    """Adds its weight times a factor between 0 and 1 to the priority that `order` gives."""

    name: ClassVar[str]
    ranks_eviction = True

    def factor(self, job: Job) -> float:
        raise NotImplementedError

    def begin(self) -> None:
        self._usual: float = self.rules[f"score.{self.name}"]
        self._busy: float | None = self.rules[f"busy.{self.name}"]
        self._switch = None if self._busy is None else self.sim.policy(LoadSwitch)

    @property
    def weight(self) -> float:
        return (self._busy if self._switch and self._switch.busy else self._usual) or 0

    def score(self, job: Job) -> float:
        return weight * self.factor(job) if (weight := self.weight) else 0


class Value(Factor):
    """Priority for business value."""

    name = "value"
    keys = weight_keys(name, "a job's value, as a share of the highest")
    needs = "value"

    def begin(self) -> None:
        super().begin()
        self._highest = max((abs(spec.value or 0) for spec in self.sim.world.submissions), default=0) or 1

    def factor(self, job: Job) -> float:
        return (job.spec.value or 0) / self._highest


class Urgency(Factor):
    """Priority for a deadline, rising steeply as it nears.

    The factor is 1 from the last moment at which the job could start and still end in time.
    """

    name = "urgency"
    keys = (
        *weight_keys(name, "the nearness of a job's deadline"),
        Key("score.urgency_doubles", "seconds", 3_600, "Time in which urgency doubles.", least=1),
    )
    needs = "deadline"

    def begin(self) -> None:
        super().begin()
        self._doubles: float = self.rules["score.urgency_doubles"]
        self.sim.every(self.rules["priority_period"], self.sim.rerank)

    def before_pass(self) -> None:
        self.sim.rerank()

    def factor(self, job: Job) -> float:
        if job.spec.deadline is None:
            return 0
        allowed, left = job.spec.deadline - job.spec.submitted_at, job.spec.deadline - self.sim.now
        # A time limit that reaches past the deadline says nothing of how long the job needs.
        needs = 0 if job.estimate >= UNLIMITED else job.estimate if job.estimate <= allowed else allowed / 2
        nearer_first = 1 - 1e-9 * max(left, 0) if left < UNLIMITED else 0
        return float(0.5 ** (max(left - needs, 0) / self._doubles)) * nearer_first


_MISSED = "deadlines_missed"


class MissedDeadlines(Policy):
    """Count the jobs that end after their deadline, which waits alone do not show.

    A deadline counts as missed until its job has ended in time.
    """

    @classmethod
    def applies(cls, rules: Rules, world: World) -> bool:
        return any(spec.deadline is not None for spec in world.submissions)

    def begin(self) -> None:
        self.sim.outcome.figures[_MISSED] = sum(
            spec.deadline is not None for spec in self.sim.world.submissions
        )

    def on_done(self, job: Job) -> None:
        finished = job.placement and not job.eviction
        if finished and job.spec.deadline is not None and self.sim.now <= job.spec.deadline:
            self.sim.outcome.figures[_MISSED] -= 1
