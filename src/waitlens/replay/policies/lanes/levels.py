"""Multi-level queues: a higher lane goes first, and each level has an order of its own."""

from collections.abc import Callable
from typing import Final

from waitlens.model.errors import UsageError
from waitlens.replay.job import Job
from waitlens.replay.keys import Key, Rules
from waitlens.replay.policies.parts.levels import LEVEL, MOST_LEVELS
from waitlens.replay.policies.parts.selection import named
from waitlens.replay.policy import Policy, Standing
from waitlens.replay.world import World

_ORDERS: Final[dict[str, Callable[[Job], float]]] = {
    "fifo": lambda job: 0,
    "sjf": lambda job: -job.estimate,
    "smallest": lambda job: -job.shape.size,
    "largest": lambda job: job.shape.size,
}


class Levels(Policy):
    keys = (
        Key(
            "lane.*.level",
            "integer",
            0,
            "A higher level goes first. Jobs in no lane are at 0.",
            least=-MOST_LEVELS,
            most=MOST_LEVELS,
        ),
        Key("lane.*.order", "choice", None, "The lane's own order, in place of `order`.", tuple(_ORDERS)),
    )

    @classmethod
    def prepare(cls, rules: Rules, world: World) -> None:
        orders: dict[int, str | None] = {0: None} if any(not spec.lane for spec in world.submissions) else {}
        for lane in named("lane", rules):
            level, order = rules.of("lane.*.level", lane), rules.of("lane.*.order", lane)
            if orders.setdefault(level, order) != order:
                raise UsageError(
                    f"Lane {lane} shares level {level} with jobs in another order. Give lane.{lane}.level its own."
                )

    def begin(self) -> None:
        self._levels = self.rules.each("lane.*.level")
        self._orders = {lane: _ORDERS[name] for lane, name in self.rules.each("lane.*.order").items() if name}

    def tier(self, job: Job) -> float:
        return float(self._levels.get(job.spec.lane, 0) * LEVEL)

    def revise(self, job: Job, standing: Standing) -> Standing:
        order = self._orders.get(job.spec.lane)
        return (standing[0], order(job)) if order else standing
