"""GPU-hour budgets: a tenant that has spent its own falls a level until the next period."""

from dataclasses import dataclass
from datetime import datetime, time
from math import inf
from typing import Final

from waitlens.model.errors import UsageError
from waitlens.model.units import HOUR
from waitlens.replay.job import Job
from waitlens.replay.keys import Key, Rules
from waitlens.replay.policy import LEVEL, Policy
from waitlens.replay.remarks import Remark, remark
from waitlens.replay.world import World

_SLACK: Final = 1e-3  # GPU-seconds, against rounding


@dataclass
class _Account:
    """In GPU-seconds, or CPU-seconds."""

    budget: float
    advance: float
    settled_at: float
    renews_at: float
    used: float = 0
    rate: float = 0
    spent: bool = False
    next_look: float = inf


class Budgets(Policy):
    """The first period begins at midnight before the replay, with nothing spent."""

    ranks_eviction = True
    keys = (
        Key("tenant.*.budget", "number", None, "Its GPU-hours (or CPU-hours) per period.", names="tenant"),
        Key("tenant.*.advance", "number", 0, "Hours that it may draw from its next period.", names="tenant"),
        Key("tenant.*.transfer.*", "number", 0, "Hours that it gives another, each period.", names="tenant"),
        Key("budget_period", "seconds", 7 * 86_400, "Time after which budgets are renewed.", least=60),
    )

    @classmethod
    def missing(cls, rules: Rules, world: World) -> Remark | None:
        return None if rules.is_set(cls.keys[0]) else remark("no_budget")

    @classmethod
    def prepare(cls, rules: Rules, world: World) -> None:
        _budgets(rules)
        world.assumptions.append(remark("budgets_unspent"))

    def begin(self) -> None:
        sim, self._period = self.sim, self.rules["budget_period"]
        zone = sim.world.zone
        midnight = datetime.combine(datetime.fromtimestamp(sim.now, zone), time(), zone).timestamp()
        renews_at = sim.now + self._period - (sim.now - midnight) % self._period
        self._accounts: dict[str | None, _Account] = {
            tenant: _Account(
                hours * HOUR, self.rules.of("tenant.*.advance", tenant) * HOUR, sim.now, renews_at
            )
            for tenant, hours in _budgets(self.rules).items()
        }
        for account in self._accounts.values():
            self._review(account)

    def tier(self, job: Job) -> float:
        account = self._accounts.get(job.spec.tenant)
        return -LEVEL if account and account.spent else 0

    def on_start(self, job: Job) -> None:
        self._charge(job, 1)

    def on_end(self, job: Job) -> None:
        self._charge(job, -1)

    def _charge(self, job: Job, sign: int) -> None:
        if account := self._accounts.get(job.spec.tenant):
            self._settle(account)
            account.rate = round(account.rate + sign * job.shape.size / self.sim.outcome.per_unit, 6)
            self._review(account)

    def _settle(self, account: _Account) -> None:
        """What was drawn in advance is owed. What was used beyond that, at the lower level, is not."""
        while account.settled_at < self.sim.now:
            until = min(self.sim.now, account.renews_at)
            account.used += account.rate * (until - account.settled_at)
            account.settled_at = until
            if until == account.renews_at:
                account.used = min(max(account.used - account.budget, 0), account.advance)
                account.renews_at += self._period

    def _review(self, account: _Account) -> None:
        self._settle(account)
        now, left = self.sim.now, account.budget + account.advance - account.used
        if account.spent != (left < _SLACK):
            account.spent = not account.spent
            self.sim.rerank()
        if account.spent:
            look = account.renews_at if account.budget else inf
        else:
            look = now + max(left / account.rate, _SLACK) if account.rate else inf
        if look < account.next_look or account.next_look <= now:
            account.next_look = look
            self.sim.at(look, self._review, account)


def _budgets(rules: Rules) -> dict[str, float]:
    """Hours per period, after transfers."""
    hours = {tenant: given for tenant, given in rules.each("tenant.*.budget").items() if given is not None}
    transfers = rules.each("tenant.*.transfer.*")
    parties = {*rules.each("tenant.*.advance"), *(tenant for pair in transfers for tenant in pair)}
    if tenant := min(parties - hours.keys(), default=None):
        raise UsageError(
            f"An advance or a transfer names {tenant}, which has no budget. Set tenant.{tenant}.budget."
        )
    for (giver, taker), given in transfers.items():
        hours[giver] -= given
        hours[taker] += given
    if overdrawn := [tenant for tenant, left in hours.items() if left < 0]:
        raise UsageError(f"Tenant {overdrawn[0]} transfers more than its budget. Lower the transfer.")
    return hours
