"""A tenant may go over its GPU quota on what others leave idle, and may have to give it back."""

from collections.abc import Iterator
from dataclasses import replace
from math import inf

from waitlens.cluster.meters import Meter
from waitlens.model.records import Limit
from waitlens.replay.job import Job
from waitlens.replay.keys import Key, Rules
from waitlens.replay.policies.evictor import Evictor
from waitlens.replay.policies.limit_changes import is_gpu_quota
from waitlens.replay.policies.limits import Quota
from waitlens.replay.policies.parts.tally import Tally
from waitlens.replay.policy import LEVEL, Policy
from waitlens.replay.remarks import Remark, remark
from waitlens.replay.world import World, unknown_name

_MODES = ("off", "idle", "reclaim")


class Borrowing(Policy):
    """A quota is raised by what it may borrow, which is noted as its `borrowing_limit`."""

    keys = (
        Key(
            "borrow", "choice", "off", "Jobs over quota use idle GPUs; reclaim evicts them on demand.", _MODES
        ),
        Key("quota.*.borrow", "number", None, "The most GPUs that it may hold above its quota."),
        Key("quota.*.lend", "number", None, "The most GPUs of its quota that borrowers may use."),
    )
    uses = (Quota, Evictor)

    @classmethod
    def missing(cls, rules: Rules, world: World) -> Remark | None:
        if rules["borrow"] == "off":
            return remark("key_off", key="borrow")
        return None if any(map(_is_quota, world.limits)) else remark("no_quota")

    @classmethod
    def prepare(cls, rules: Rules, world: World) -> None:
        known = {limit.name for limit in world.limits if _is_quota(limit)}
        if unknown := sorted({*rules.each("quota.*.borrow"), *rules.each("quota.*.lend")} - known):
            raise unknown_name(unknown[0], "GPU quota", known)
        pooled = sorted({limit.name for limit in world.limits if _is_quota(limit) and _is_pooled(limit)})
        gpus = sum(node.gpus for node in world.fleet.nodes)
        world.limits = [_opened(limit, rules, gpus) if _is_quota(limit) else limit for limit in world.limits]
        if pooled:
            world.assumptions.append(remark("cohorts_borrow", names=tuple(pooled)))

    def begin(self) -> None:
        self._quota, self._tally = self.sim.policy(Quota), Tally(self.sim)
        self._keeping = [
            limit for limit in self.sim.world.limits if _bends(limit) and limit.lending_limit is not None
        ]

    def _borrows(self, job: Job) -> bool:
        meters = ((check.meters[0], check.amount) for check in self._quota.options(job)[0].checks)
        return not job.granted and any(_excess(meter) + amount > 0 for meter, amount in meters)

    def tier(self, job: Job) -> float:
        return -LEVEL if self._borrows(job) else 0

    def admit(self, job: Job) -> Remark | None:
        if self._keeping and self._borrows(job) and job.shape.size > self._tally.free - self._kept_from(job):
            return remark("not_lent")
        return None

    def _kept_from(self, job: Job) -> float:
        """The idle GPUs that other quotas than its own do not lend."""
        own = {check.meters[0].limit.name for check in self._quota.options(job)[0].checks}
        meters = (meter for charges in self._quota.charged.values() for meter, _ in charges)
        used = {meter.limit.name: meter.used for meter in meters if _bends(meter.limit)}
        kept = {limit.name: _own_share(limit) - (limit.lending_limit or 0) for limit in self._keeping}
        return sum(max(0, gpus - used.get(name, 0)) for name, gpus in kept.items() if name not in own)

    def on_start(self, job: Job) -> None:
        if any(_bends(meter.limit) for meter, _ in self._quota.charged.get(job, ())):
            self.sim.rerank()

    def on_release(self, job: Job) -> None:
        self.sim.rerank()

    def victims(self, job: Job) -> Iterator[Job]:
        """The latest to start, and no more of them than are above their quota."""
        if self.rules["borrow"] != "reclaim" or self._borrows(job):
            return
        offered: dict[Meter, float] = {}
        for victim in reversed(self.sim.running):
            charges = self._quota.charged.get(victim, ())
            if any(_excess(meter) > offered.get(meter, 0) for meter, _ in charges):
                offered |= {meter: offered.get(meter, 0) + amount for meter, amount in charges}
                yield victim

    def exposes(self, victim: Job, job: Job) -> bool:
        charges = self._quota.charged.get(victim, ())
        return self.rules["borrow"] == "reclaim" and any(_excess(meter) > 0 for meter, _ in charges)


def _is_quota(limit: Limit) -> bool:
    return is_gpu_quota(limit) and limit.per in ("group", "tenant") and limit.amount < inf


def _is_pooled(limit: Limit) -> bool:
    """A flavor's quota stands for certain nodes, so it can only borrow from others of that flavor."""
    return bool(limit.cohort or limit.flavor)


def _opened(limit: Limit, rules: Rules, gpus: int) -> Limit:
    borrow, lend = (rules.of(f"quota.*.{key}", limit.name) for key in ("borrow", "lend"))
    limit = limit if lend is None else replace(limit, lending_limit=lend)
    if _is_pooled(limit):
        most = limit.borrowing_limit if borrow is None else borrow
        return replace(limit, cohort=limit.cohort or "cluster", borrowing_limit=most)
    most = gpus if borrow is None else borrow
    return replace(limit, amount=limit.amount + most, borrowing_limit=most)


def _bends(limit: Limit) -> bool:
    return limit.borrowing_limit is not None and not _is_pooled(limit)


def _own_share(limit: Limit) -> float:
    return limit.amount - (limit.borrowing_limit or 0)


def _excess(meter: Meter) -> float:
    return meter.used - _own_share(meter.limit) if _bends(meter.limit) else -inf
