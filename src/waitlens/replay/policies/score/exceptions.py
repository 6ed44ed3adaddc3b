"""An exception lifts a class of jobs, until it expires."""

from math import inf

from waitlens.model.errors import UsageError
from waitlens.replay.job import Job
from waitlens.replay.keys import Key, Rules
from waitlens.replay.policies.parts.levels import LEVEL, MOST_LEVELS
from waitlens.replay.policies.parts.selection import of_class
from waitlens.replay.policies.parts.windows import moment
from waitlens.replay.policy import Policy
from waitlens.replay.world import World


class Exceptions(Policy):
    keys = (
        Key(
            "class.*.boost",
            "integer",
            None,
            "Levels that its jobs rise.",
            least=-MOST_LEVELS,
            most=MOST_LEVELS,
        ),
        Key("class.*.boost_from", "text", None, "When the boost begins, such as 2026-03-01."),
        Key("class.*.boost_until", "text", None, "When the boost expires."),
    )

    @classmethod
    def missing(cls, rules: Rules, world: World) -> str | None:
        ends = [ended for _, ended in _periods(rules, world).values()]
        if not ends:
            return "no class has a boost"
        return None if max(ends) > world.began else "every boost expires before the replay begins"

    @classmethod
    def prepare(cls, rules: Rules, world: World) -> None:
        for name, (began, ended) in _periods(rules, world).items():
            if ended <= began:
                raise UsageError(
                    f"The boost of class {name} would never apply. "
                    f"Set class.{name}.boost_until later than boost_from; a date alone means its 00:00."
                )

    def begin(self) -> None:
        self._boosts: dict[str, int | None] = {}
        for name, (began, ended) in _periods(self.rules, self.sim.world).items():
            if ended > self.sim.now:
                self.sim.at(began, self._set, name, self.rules.of("class.*.boost", name))
                self.sim.at(ended, self._set, name, None)

    def _set(self, name: str, boost: int | None) -> None:
        self._boosts[name] = boost
        self.sim.rerank()

    def tier(self, job: Job) -> float:
        return float((of_class(self._boosts, job.spec) or 0) * LEVEL)


def _periods(rules: Rules, world: World) -> dict[str, tuple[float, float]]:
    def when(key: str, name: str, otherwise: float) -> float:
        text = rules.of(f"class.*.{key}", name)
        return otherwise if text is None else moment(f"class.{name}.{key}", text, world.zone)

    boosted = (name for name, boost in rules.each("class.*.boost").items() if boost)
    return {name: (when("boost_from", name, -inf), when("boost_until", name, inf)) for name in boosted}
