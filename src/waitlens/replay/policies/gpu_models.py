"""GPU models differ in speed and price. A job that may use several gets the best first."""

from collections import defaultdict
from math import log
from typing import Final

from waitlens.cluster.fit import NodeSet
from waitlens.cluster.resources import GPUS
from waitlens.replay.job import Job
from waitlens.replay.keys import Key, Rules
from waitlens.replay.policies.parts.models import nodes_of_model
from waitlens.replay.policy import Policy
from waitlens.replay.remarks import Remark, remark
from waitlens.replay.world import World

_COST: Final = "gpu_cost"
_WEIGHT_OF_SPEED: Final = {"cheapest": 0, "fastest": 1}


class ModelSpeeds(Policy):
    """A gang goes at the pace of its slowest node. A job that names one model keeps its run time."""

    keys = (Key("model.*.speed", "number", 1, "Its speed, where recorded run times are at 1.", least=0.01),)

    @classmethod
    def prepare(cls, rules: Rules, world: World) -> None:
        _by_node("speed", rules, world)  # refuses a model that no node has
        world.assumptions.append(remark("speed_one"))

    def begin(self) -> None:
        self._speeds = _by_node("speed", self.rules, self.sim.world)

    def on_start(self, job: Job) -> None:
        request = job.spec.request
        may_choose = request.gpus and "|" in (request.gpu_model or "|")
        if may_choose and not job.is_as_recorded:
            job.speed *= min(self._speeds.get(node, 1) for node, _ in job.placement)


class ModelPrices(Policy):
    """Adds up what the GPUs cost while jobs run. A model without a price costs nothing."""

    keys = (Key("model.*.price", "number", None, "What one of its GPUs costs an hour.", least=1e-6),)

    @classmethod
    def prepare(cls, rules: Rules, world: World) -> None:
        _by_node("price", rules, world)
        given = rules.each("model.*.price").items()
        prices = tuple(remark("model_price", model=model, price=price) for model, price in given if price)
        world.assumptions.append(remark("prices", prices=prices))

    def begin(self) -> None:
        self._prices = _by_node("price", self.rules, self.sim.world)
        self.sim.outcome.figures[_COST] = 0

    def on_end(self, job: Job) -> None:
        hourly = sum(self._prices.get(node, 0) * amounts[GPUS] for node, amounts in job.placement)
        self.sim.outcome.figures[_COST] += hourly * (self.sim.now - job.started_at) / 3_600


class PreferModel(Policy):
    """Within a model, `placement` decides."""

    keys = (
        Key(
            "prefer_model",
            "choice",
            "any",
            "Which GPU model a job gets if several have room.",
            ("any", "cheapest", "fastest", "balanced"),
        ),
        Key("model_balance", "number", 0.5, "The weight of speed against price under balanced.", most=1),
    )

    @classmethod
    def missing(cls, rules: Rules, world: World) -> Remark | None:
        if rules["prefer_model"] == "any":
            return remark("any_model_will_do")
        if len({node.gpu_model for node in world.fleet.nodes if node.gpus}) < 2:
            return remark("one_model")
        if rules["prefer_model"] != "fastest" and not _by_node("price", rules, world):
            return remark("no_price")
        if rules["prefer_model"] != "cheapest" and not _by_node("speed", rules, world):
            return remark("no_speed")
        return None

    def begin(self) -> None:
        rules, world = self.rules, self.sim.world
        weight = _WEIGHT_OF_SPEED.get(rules["prefer_model"], rules["model_balance"])
        speeds, prices = _by_node("speed", rules, world), _by_node("price", rules, world)
        unpriced = 2 * max(prices.values(), default=1)  # after those with a price
        costs: dict[float, NodeSet] = defaultdict(int)
        for node in range(len(world.fleet.nodes)):
            cost = (1 - weight) * log(prices.get(node, unpriced)) - weight * log(speeds.get(node, 1))
            costs[round(cost, 9)] |= 1 << node
        self._best_first = [costs[cost] for cost in sorted(costs)]

    def prefer(self, job: Job, tiers: list[NodeSet]) -> list[NodeSet]:
        return (
            [tier & nodes for nodes in self._best_first for tier in tiers] if job.spec.request.gpus else tiers
        )


def _by_node(what: str, rules: Rules, world: World) -> dict[int, float]:
    given = rules.each(f"model.*.{what}").items()
    return {node: value for model, value in given if value for node in nodes_of_model(model, world)}
