"""Raise, lower, add or lift a limit."""

from dataclasses import replace
from math import inf

from waitlens.cluster.limits import is_shared
from waitlens.model.records import Limit
from waitlens.replay.keys import Key, Rules
from waitlens.replay.policy import Policy
from waitlens.replay.world import World, unknown_name


class QuotaChanges(Policy):
    keys = (
        Key("quota.*.gpus", "number", None, "The GPUs that a tenant, QOS or queue may hold at once."),
        Key("limit.*.enforced", "flag", True, "false lifts every limit of that name."),
    )

    @classmethod
    def applies(cls, rules: Rules, world: World) -> bool:
        return any(rules.each(key.name) for key in cls.keys)

    @classmethod
    def prepare(cls, rules: Rules, world: World) -> None:
        recorded = gpu_quotas(world.limits)
        for name, gpus in rules.each("quota.*.gpus").items():
            if name not in recorded:
                world.limits = [*world.limits, _new(world, name, inf if gpus is None else gpus)]
            if gpus is None:
                world.limits = _lifted(world.limits, name, only_gpus=True)
            elif gpus != recorded.get(name):
                world.limits = _resized(world.limits, name, gpus, recorded.get(name, 0))
        for name, enforced in rules.each("limit.*.enforced").items():
            if name not in (known := {limit.name for limit in world.limits}):
                raise unknown_name(name, "limit", known)
            if not enforced:
                world.limits = _lifted(world.limits, name)


def is_gpu_quota(limit: Limit) -> bool:
    return limit.resource == "gpus" and limit.measure == "level"


def _main_limits(limits: list[Limit], name: str) -> list[Limit]:
    """The GPU limits that `quota.NAME.gpus` stands for: the group's before a person's, any model's first."""
    named = [limit for limit in limits if limit.name == name and is_gpu_quota(limit) and is_shared(limit)]

    def narrowness(limit: Limit) -> tuple[bool, bool, bool]:
        return limit.per != "group", limit.owners is not None, limit.gpu_model is not None

    widest = min(map(narrowness, named), default=None)
    return [limit for limit in named if narrowness(limit) == widest]


def gpu_quotas(limits: list[Limit]) -> dict[str, float]:
    """The newest GPU quota of each name. Flavors and models are added up."""
    by_name: dict[str, list[Limit]] = {}
    for limit in limits:
        if limit.valid_until is None:
            by_name.setdefault(limit.name, []).append(limit)
    quotas = {}
    for name, named in by_name.items():
        if main := _main_limits(named, name):
            quotas[name] = sum({(limit.flavor, limit.gpu_model): limit.amount for limit in main}.values())
    return quotas


def _resized(limits: list[Limit], name: str, gpus: float, recorded: float) -> list[Limit]:
    main = _main_limits(limits, name)
    split = len({(limit.flavor, limit.gpu_model) for limit in main}) > 1 and recorded
    chosen = set(map(id, main))
    return [
        replace(limit, amount=gpus * limit.amount / recorded if split else gpus)
        if id(limit) in chosen
        else limit
        for limit in limits
    ]


def _lifted(limits: list[Limit], name: str, *, only_gpus: bool = False) -> list[Limit]:
    """A lifted limit stays in the list, since it may override a lower one."""
    return [
        replace(limit, amount=inf, cohort=None)
        if limit.name == name and (not only_gpus or is_gpu_quota(limit))
        else limit
        for limit in limits
    ]


def _new(world: World, name: str, gpus: float) -> Limit:
    limit = Limit(name=name, kind="tenant", resource="gpus", amount=gpus)
    tenants, qos, queues = map(world.names, ("tenant", "qos", "queue"))
    if name in tenants:
        return replace(limit, tenants=[name])
    if name in qos:
        return replace(limit, kind="QOS", qos=name)
    if name in queues:
        return replace(limit, kind="queue", queues=[name])
    for other in world.limits:
        if other.name == name:  # such as a parent account, which has no jobs of its own
            return replace(limit, kind=other.kind, tenants=other.tenants, queues=other.queues, qos=other.qos)
    raise unknown_name(name, "tenant, QOS or queue", tenants | qos | queues)
