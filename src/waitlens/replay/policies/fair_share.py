"""Orders that share the cluster among tenants."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from math import exp, inf, log

from waitlens.cluster.resources import UNBOUNDED
from waitlens.replay.job import Job
from waitlens.replay.keys import Key, Rules
from waitlens.replay.policy import Policy
from waitlens.replay.remarks import remark
from waitlens.replay.world import World

Member = tuple[str | None, str | None]  # tenant and owner
Branch = Member | str  # an owner, or a tenant with all that is under it

_ROOT = ""
_TIE_BREAK = 1e-18
BILLED = ("gpus", "cpus", "memory_mb")
SHARES = Key("tenant.*.shares", "number", 1, "The tenant's shares among its siblings.", names="tenant")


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
        self._usage: dict[Member, float] = dict.fromkeys(sorted(members, key=str), 0.0)
        for past in world.usage:
            member, used = (past.tenant, past.owner), (past.gpus, past.cpus, past.memory_mb)
            self._usage[member] = self._usage.get(member, 0) + self._cost(past.queue, used)
        self._rates: dict[Member, float] = dict.fromkeys(self._usage, 0.0)
        self._settled: dict[Member, float] = dict.fromkeys(self._usage, self.sim.now)
        self._decay = log(2) / rules["half_life"] if rules["half_life"] else 0
        self._weight = rules["weight.fair_share"]
        self._grow_tree()
        self._recalculate()
        self.sim.every(rules["priority_period"], self._recalculate)

    def _grow_tree(self) -> None:
        self._children: dict[str, list[tuple[Branch, float]]] = defaultdict(list)
        placed = {_ROOT}
        for member in self._usage:
            tenant = member[0] or _ROOT
            self._children[tenant].append((member, self.rules.of("owner.*.shares", f"{tenant}/{member[1]}")))
            path = set()
            while tenant not in placed:
                placed.add(tenant)
                path.add(tenant)
                parent = self.rules.of("tenant.*.parent", tenant) or _ROOT
                parent = _ROOT if parent in path else parent  # a loop of parents is cut here
                self._children[parent].append((tenant, self.rules.of("tenant.*.shares", tenant)))
                tenant = parent

    def _cost(self, queue: str | None, amounts: tuple[float, ...]) -> float:
        own = [self.rules.of(f"queue.*.billing.{unit}", queue) for unit in BILLED]
        prices = own if any(own) else [self.rules[f"billing.{unit}"] for unit in BILLED]
        if not any(prices):
            return amounts[1] or amounts[0]
        return float(sum((price or 0) * amount for price, amount in zip(prices, amounts, strict=True)))

    def on_start(self, job: Job) -> None:
        self._change_rate(job, 1)

    def on_end(self, job: Job) -> None:
        self._change_rate(job, -1)

    def _change_rate(self, job: Job, sign: int) -> None:
        member, request = (job.spec.tenant, job.spec.owner), job.spec.request
        self._settle(member)
        amounts = (request.gpus, request.cpus or 0, request.memory_mb or 0)
        self._rates[member] = max(0, self._rates[member] + sign * self._cost(job.spec.queue, amounts))

    def _settle(self, member: Member) -> None:
        seconds = self.sim.now - self._settled[member]
        self._settled[member] = self.sim.now
        left = exp(-seconds * self._decay)
        counted = (1 - left) / self._decay if self._decay else seconds
        self._usage[member] = self._usage[member] * left + self._rates[member] * counted

    def _recalculate(self) -> None:
        for member in self._usage:
            self._settle(member)
        self._used: dict[Branch, float] = {}
        self._add_up(_ROOT)
        self._scores: dict[Member, float] = {}
        for tied in self._walk([_ROOT]):
            self._scores |= dict.fromkeys(tied, self._weight * (1 - len(self._scores) / len(self._usage)))
        self.sim.rerank()

    def _add_up(self, branch: Branch) -> float:
        if isinstance(branch, str):
            self._used[branch] = sum(self._add_up(child) for child, _ in self._children[branch])
        else:
            self._used[branch] = self._usage[branch]
        return self._used[branch]

    def _walk(self, tenants: list[str]) -> Iterator[list[Member]]:
        """Owners from best to worst, in groups that tie. Tenants that tie pool their children."""
        siblings = []
        for tenant in tenants:
            all_shares = sum(shares for _, shares in self._children[tenant]) or 1
            for child, shares in self._children[tenant]:
                used = self._used[child]
                level = shares / all_shares / (used / self._used[tenant]) if used else inf if shares else 0
                siblings.append((level, child))
        siblings.sort(key=lambda sibling: -sibling[0])
        for _, group in groupby(siblings, key=lambda sibling: sibling[0]):
            tied = [child for _, child in group]
            if owners := [child for child in tied if not isinstance(child, str)]:
                yield owners
            if below := [child for child in tied if isinstance(child, str)]:
                yield from self._walk(below)

    def score(self, job: Job) -> float:
        return self._scores[job.spec.tenant, job.spec.owner]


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
