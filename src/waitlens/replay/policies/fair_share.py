"""Orders that share the cluster among tenants."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from itertools import chain, groupby
from math import exp, inf, log

from waitlens.cluster.resources import UNBOUNDED
from waitlens.replay.job import Job
from waitlens.replay.keys import Key, Rules
from waitlens.replay.policy import Policy
from waitlens.replay.remarks import remark
from waitlens.replay.world import World

Member = tuple[str | None, str | None]  # tenant and owner

_ROOT = ""
_TIE_BREAK = 1e-18
BILLED = ("gpus", "cpus", "memory_mb")
SHARES = Key("tenant.*.shares", "number", 1, "The tenant's shares among its siblings.", names="tenant")


@dataclass(eq=False)
class _Tenant:
    owners: slice  # of the members
    shares: float = 1
    owner_shares: list[float] = field(default_factory=list)
    below: list["_Tenant"] = field(default_factory=list)
    size: int = 0  # members under it
    used: float = 0

    def settle_shares(self) -> None:
        """Makes the shares of all that is under it fractions among their siblings."""
        whole = sum(self.owner_shares, 0.0) + sum([each.shares for each in self.below], 0.0) or 1.0
        self.owner_shares = [shares / whole for shares in self.owner_shares]
        for each in self.below:
            each.shares /= whole
            each.settle_shares()
        self.size = len(self.owner_shares) + sum(each.size for each in self.below)

    def add_up(self, usage: list[float]) -> float:
        self.used = sum(usage[self.owners], 0.0) + sum([each.add_up(usage) for each in self.below], 0.0)
        return self.used

    def levels(self, shares: list[float], usage: list[float]) -> list[float]:
        """Of its children: minus their share over their part of its use, so that the least served is lowest."""
        whole = self.used
        return [
            -share / (used / whole) if used else -inf if share else 0
            for share, used in zip(shares, usage, strict=True)
        ]


class FairTree(Policy):
    """Fair share by Fair Tree: owners are ranked by walking the tenants, the least served sibling first.

    The factor is a rank, not a ratio: 1 for the first of n owners, and 1/n for the last.
    """

    switch = remark("switch_fair_share")
    keys = (
        Key("half_life", "seconds", 7 * 86_400, "Past use counts half after this long; 0 keeps it for ever."),
        *(
            Key(f"billing.{unit}", "number", None, f"What one of a job's {unit} costs a second.")
            for unit in BILLED
        ),
        *(
            Key(f"queue.*.billing.{unit}", "number", None, f"billing.{unit} in this queue.", names="queue")
            for unit in BILLED
        ),
        SHARES,
        Key("tenant.*.parent", "text", None, "The tenant above it in the tree.", names="tenant"),
        Key("owner.*.shares", "number", 1, "The shares of TENANT/OWNER within its tenant."),
    )

    @classmethod
    def applies(cls, rules: Rules, world: World) -> bool:
        return bool(
            rules["order"] == "recorded" and rules["weight.fair_share"] and rules["priorities"] == "computed"
        )

    def begin(self) -> None:
        world, rules = self.sim.world, self.rules
        listed = {(name.partition("/")[0], name.partition("/")[2]) for name in rules.each("owner.*.shares")}
        members = listed | {(spec.tenant, spec.owner) for spec in world.submissions}
        members |= {
            (differs.get("tenant", spec.tenant), spec.owner)
            for spec in world.submissions
            for _, differs in spec.earlier
        }
        members |= {(past.tenant, past.owner) for past in world.usage}
        ordered = sorted(members, key=lambda member: (member[0] or _ROOT, str(member)))
        self._numbers = {member: number for number, member in enumerate(ordered)}
        # These three are by number.
        self._usage, self._rates, self._ahead = [0.0] * len(ordered), [0.0] * len(ordered), [0] * len(ordered)
        for past in world.usage:
            used = (past.gpus, past.cpus, past.memory_mb)
            self._usage[self._numbers[past.tenant, past.owner]] += self._cost(past.queue, used)
        self._settled_at = self.sim.now
        self._settled_later: dict[int, float] = {}
        self._decay = log(2) / rules["half_life"] if rules["half_life"] else 0
        self._score_after: list[float] = [
            rules["weight.fair_share"] * (1 - at / len(ordered)) for at in range(len(ordered))
        ]
        self._number_of: dict[Job, int] = {}
        self._rate_of = cache(lambda queue, *amounts: self._cost(queue, amounts))
        self._root = self._grow_tree(ordered)
        self._recalculate()
        self.sim.every(rules["priority_period"], self._recalculate)

    def _grow_tree(self, members: list[Member]) -> _Tenant:
        tenants: dict[str, _Tenant] = defaultdict(lambda: _Tenant(slice(0)))
        placed = {_ROOT}
        for name, group in groupby(members, lambda member: member[0] or _ROOT):
            own = list(group)
            tenants[name].owners = slice(self._numbers[own[0]], self._numbers[own[-1]] + 1)
            tenants[name].owner_shares = [
                self.rules.of("owner.*.shares", f"{name}/{owner}") for _, owner in own
            ]
            path, tenant = set(), name
            while tenant not in placed:
                placed.add(tenant)
                path.add(tenant)
                parent = self.rules.of("tenant.*.parent", tenant) or _ROOT
                parent = _ROOT if parent in path else parent  # a loop of parents is cut here
                tenants[tenant].shares = self.rules.of("tenant.*.shares", tenant)
                tenants[parent].below.append(tenants[tenant])
                tenant = parent
        tenants[_ROOT].settle_shares()
        return tenants[_ROOT]

    def _cost(self, queue: str | None, amounts: tuple[float, ...]) -> float:
        own = [self.rules.of(f"queue.*.billing.{unit}", queue) for unit in BILLED]
        prices = own if any(own) else [self.rules[f"billing.{unit}"] for unit in BILLED]
        if not any(prices):
            return amounts[1] or amounts[0]
        return float(sum([(price or 0) * amount for price, amount in zip(prices, amounts, strict=True)]))

    def on_submit(self, job: Job) -> None:
        self.on_edit(job)

    def on_edit(self, job: Job) -> None:
        self._number_of[job] = self._numbers[job.spec.tenant, job.spec.owner]

    def on_done(self, job: Job) -> None:
        del self._number_of[job]

    def on_start(self, job: Job) -> None:
        self._change_rate(job, 1)

    def on_end(self, job: Job) -> None:
        self._change_rate(job, -1)

    def _change_rate(self, job: Job, sign: int) -> None:
        number, request = self._number_of[job], job.spec.request
        self._usage[number], self._settled_later[number] = self._usage_of(number), self.sim.now
        rate = self._rate_of(job.spec.queue, request.gpus, request.cpus or 0, request.memory_mb or 0)
        self._rates[number] = max(0.0, self._rates[number] + sign * rate)

    def _usage_of(self, number: int) -> float:
        left, counted = self._decayed(self._settled_later.get(number, self._settled_at))
        return self._usage[number] * left + self._rates[number] * counted

    def _decayed(self, since: float) -> tuple[float, float]:
        """What is left of the use until then, and how many of the seconds since then count."""
        left = exp((since - self.sim.now) * self._decay)
        return left, (1 - left) / self._decay if self._decay else self.sim.now - since

    def _recalculate(self) -> None:
        left, counted = self._decayed(self._settled_at)
        usage = [used * left + rate * counted for used, rate in zip(self._usage, self._rates, strict=True)]
        for number in self._settled_later:
            usage[number] = self._usage_of(number)
        self._usage, self._settled_at, self._settled_later = usage, self.sim.now, {}
        self._root.add_up(usage)
        self._walk([self._root], 0)
        self.sim.rescore()

    def _walk(self, tied: list[_Tenant], ahead: int) -> None:
        """Counts who is ahead of each owner. Tenants that tie pool their children, and go after an owner that ties."""
        owners = [tenant.levels(tenant.owner_shares, self._usage[tenant.owners]) for tenant in tied]
        below: dict[float, list[_Tenant]] = defaultdict(list)
        for tenant in tied:
            if children := tenant.below:
                levels = tenant.levels([each.shares for each in children], [each.used for each in children])
                for level, child in zip(levels, children, strict=True):
                    below[level].append(child)
        line = sorted(chain(*owners))
        for level, children in sorted(below.items()):
            place = bisect_right(line, level)
            self._walk(children, ahead + place)
            line[place:place] = [level] * sum(each.size for each in children)
        for tenant, levels in zip(tied, owners, strict=True):
            self._ahead[tenant.owners] = [ahead + bisect_left(line, level) for level in levels]

    def score(self, job: Job) -> float:
        return self._score_after[self._ahead[self._number_of[job]]]

    def scores(self, jobs: list[Job]) -> list[float]:
        score_after, ahead, number_of = self._score_after, self._ahead, self._number_of
        return [score_after[ahead[number_of[job]]] for job in jobs]


class WeightedShares(Policy):
    """The tenant that holds least of the cluster for its weight goes first.

    Past use only breaks ties. `weight.fair_share` is the order that remembers past use.
    """

    chosen_by = ("order", "shares")
    keys = (SHARES,)
    needs = "tenant"

    def begin(self) -> None:
        self._held: dict[str | None, list[int]] = defaultdict(
            lambda: list(self.sim.world.fleet.layout.nothing)
        )
        self._served: dict[str | None, float] = defaultdict(float)
        self._scores: dict[str | None, float] = {}

    def portion(self, held: list[int]) -> float:
        """What these resources count as."""
        return held[self.sim.room.unit] / self.sim.outcome.per_unit

    def score(self, job: Job) -> float:
        return self._scores.get(job.spec.tenant, 0)

    def on_start(self, job: Job) -> None:
        self._shift(job, 1)

    def on_release(self, job: Job) -> None:
        self._served[job.spec.tenant] += job.shape.size * (self.sim.now - job.started_at)
        self._shift(job, -1)

    def _shift(self, job: Job, sign: int) -> None:
        tenant = job.spec.tenant
        held = self._held[tenant]
        for _, amounts in job.placement:
            held[:] = (have + sign * amount for have, amount in zip(held, amounts, strict=True))
        taken = self.portion(held) + _TIE_BREAK * self._served[tenant]
        self._scores[tenant] = -taken / (self.rules.of("tenant.*.shares", tenant) or 1e-9)
        self.sim.rerank()


class DominantResource(WeightedShares):
    """Dominant resource fairness: a tenant is judged by the resource of which it holds the largest share."""

    chosen_by = ("order", "drf")

    def begin(self) -> None:
        super().begin()
        fleet = self.sim.world.fleet
        current = [
            size for node, size in zip(fleet.nodes, fleet.capacity, strict=True) if not node.valid_until
        ]
        self._totals = [sum(amounts) for amounts in zip(*current or fleet.capacity, strict=True)]
        self._totals = [total if total < UNBOUNDED else 0 for total in self._totals]

    def portion(self, held: list[int]) -> float:
        return max((have / total for have, total in zip(held, self._totals, strict=True) if total), default=0)
