"""What hardware could be added, and the least of it that meets a target."""

from collections.abc import Iterator
from math import ceil
from typing import NamedTuple

from waitlens.findings.actions.trials import Trial, Trials
from waitlens.findings.finding import FOR_ROOM, Changes
from waitlens.findings.scope import Scope
from waitlens.store.reads.findings.choices import WantedModel

_STEPS = (0.02, 0.05, 0.1, 0.2, 0.33, 0.5, 1)  # of what there is
_MOST_MODELS, _LEAST_WANTED = 4, 0.02


class Hardware(NamedTuple):
    """Nodes of one GPU model or of any, or with `is_pool` the GPUs or CPUs of a pool."""

    model: str | None
    is_pool: bool
    present: int
    each: float  # the GPUs of one
    wanted: float = 1  # its share of the waiting for room


class Lot(NamedTuple):
    hardware: Hardware
    needed: int
    spare: int  # recorded outages are replayed, but added nodes never fail


class Order(NamedTuple):
    lots: tuple[Lot, ...]
    trial: Trial

    @property
    def size(self) -> float:
        return sum(lot.needed * lot.hardware.each for lot in self.lots)


def wanted_hardware(scope: Scope) -> list[Hardware]:
    nodes = scope.nodes()
    sizes = [(node.gpu_model, getattr(node, scope.size)) for node in nodes]
    if scope.site.node_knowledge == "pool":
        return [Hardware(None, True, int(sizes[0][1]), 1)] if len(nodes) == 1 else []
    models = [
        Hardware(each.model, False, len(own), max(own), each.share)
        for each in scope.all(WantedModel, causes=FOR_ROOM)[:_MOST_MODELS]
        if each.share >= _LEAST_WANTED and (own := [size for model, size in sizes if model == each.model])
    ]
    return models or ([Hardware(None, False, len(nodes), max(size for _, size in sizes))] if nodes else [])


def orders(
    scope: Scope, kinds: list[Hardware], trials: Trials, fixes: Changes, target: float
) -> Iterator[Order]:
    """For each model alone, and for a mix by how much each was waited for: a binary search for the least."""
    margin = scope.settings.review.failure_margin
    for mix in [[kind] for kind in kinds] + [kinds] * (len(kinds) > 1):
        present, wanted = sum(kind.present for kind in mix), sum(kind.wanted for kind in mix)
        steps = sorted(
            {tuple(ceil(step * present * kind.wanted / wanted) for kind in mix) for step in _STEPS}
        )
        while steps:
            numbers = steps[middle := len(steps) // 2]
            lots = tuple(
                Lot(kind, number, ceil(round(number * margin / (1 - margin), 6)))
                for kind, number in zip(mix, numbers, strict=True)
            )
            trial = trials.run(fixes | dict(_adding(lot, scope.size) for lot in lots), "hardware")
            yield Order(lots, trial)
            if trial.p90 is None:
                return
            steps = steps[:middle] if trial.meets(target) else steps[middle + 1 :]


def _adding(lot: Lot, size: str) -> tuple[str, int]:
    kind = lot.hardware
    if kind.is_pool:
        return f"pool.{size}", kind.present + lot.needed
    return f"model.{kind.model}.add_nodes" if kind.model else "add_nodes", lot.needed
