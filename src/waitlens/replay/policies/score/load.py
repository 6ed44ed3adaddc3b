"""Weights that switch with load, and the base of the factors that they weigh."""

from typing import ClassVar

from waitlens.replay.job import Job
from waitlens.replay.keys import Key, Rules
from waitlens.replay.policies.parts.tally import Tally
from waitlens.replay.policy import Policy
from waitlens.replay.world import World


class LoadSwitch(Policy):
    """The load is what runs and waits, as a multiple of the cluster."""

    keys = (Key("busy.above", "number", 1.5, "The load above which the busy.* weights apply."),)
    busy = False

    @classmethod
    def applies(cls, rules: Rules, world: World) -> bool:
        return any(name.startswith("busy.") and value is not None for name, value in rules.values.items())

    @classmethod
    def missing(cls, rules: Rules, world: World) -> str | None:
        weights = (name for name in rules.values if name.startswith("busy.") and name != "busy.above")
        return None if any(weights) else "no weight such as busy.value is set"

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

    def factor(self, job: Job) -> float:
        raise NotImplementedError

    def begin(self) -> None:
        self._usual: float = self.rules[f"score.{self.name}"]
        self._busy: float | None = self.rules[f"busy.{self.name}"]
        self._switch = None if self._busy is None else self.sim.policy(LoadSwitch)

    def score(self, job: Job) -> float:
        weight = self._busy if self._switch and self._switch.busy else self._usual
        return weight * self.factor(job) if weight else 0
