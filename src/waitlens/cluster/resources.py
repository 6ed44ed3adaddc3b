"""How amounts of resources are laid out in memory. Nothing else knows which place a resource has."""

from collections.abc import Iterable, Mapping
from typing import Final

from waitlens.model.resources import MODEL_PREFIX

Amounts = tuple[int, ...]

# Every cluster has these three first. Fast paths may rely on that, and nothing else should.
GPUS: Final = 0
CPUS: Final = 1
MEMORY: Final = 2
BASIC: Final = ("gpus", "cpus", "memory_mb")
# A node has UNBOUNDED of this and each member takes 1, so a job that asks for all of it needs an empty node.
WHOLE_NODE: Final = "whole node"

MILLI: Final = 1000  # CPUs are counted in thousandths
UNBOUNDED: Final = 2**48  # a size that no source gives never stands in the way


class Layout:
    """The resources that matter in one cluster: the basic three, and those that are both offered and asked for."""

    def __init__(self, others: Iterable[str] = ()) -> None:
        self.names = (*BASIC, *sorted(set(others) - set(BASIC)))
        self.index = {name: index for index, name in enumerate(self.names)}
        self.models = {
            name.removeprefix(MODEL_PREFIX).lower(): index
            for name, index in self.index.items()
            if name.startswith(MODEL_PREFIX)
        }
        self.nothing: Amounts = (0,) * len(self.names)

    def amounts(self, gpus: float, cpus: float, memory_mb: float, others: Mapping[str, float]) -> Amounts:
        rest = (round(others.get(name, 0)) for name in self.names[len(BASIC) :])
        return (round(gpus), round(cpus * MILLI), round(memory_mb), *rest)

    def with_model(self, amounts: Amounts, model: str | None) -> Amounts:
        """Where a node has several models, GPUs of one also count under its name."""
        index = self.models.get((model or "").lower())
        return amounts if index is None else replaced(amounts, index, amounts[GPUS])

    def shown(self, index: int, amount: int) -> float:
        """In the resource's own unit."""
        return min(amount, UNBOUNDED) / MILLI if index == CPUS else amount


def replaced(amounts: Amounts, index: int, amount: int) -> Amounts:
    return (*amounts[:index], amount, *amounts[index + 1 :])


def plus(one: Amounts, other: Amounts, times: int = 1) -> Amounts:
    return tuple(have + times * more for have, more in zip(one, other, strict=True))
