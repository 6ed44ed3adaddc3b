"""The tenant that holds least of the cluster for its weight goes first."""

from collections import defaultdict

from waitlens.replay.job import Job
from waitlens.replay.policies.fair_tree import SHARES
from waitlens.replay.policy import Policy


class WeightedShares(Policy):
    """Only what is held now counts. `weight.fair_share` is the order that remembers past use."""

    chosen_by = ("order", "shares")
    keys = (SHARES,)
    needs = ("tenant",)

    def begin(self) -> None:
        self._held: dict[str | None, list[int]] = defaultdict(lambda: [0, 0, 0])
        self._scores: dict[str | None, float] = {}

    def portion(self, held: list[int]) -> float:
        """What these GPUs, CPUs and memory count as."""
        return held[self.sim.room.unit] / self.sim.outcome.per_unit

    def score(self, job: Job) -> float:
        return self._scores.get(job.spec.tenant, 0)

    def on_start(self, job: Job) -> None:
        self._shift(job, 1)

    def on_release(self, job: Job) -> None:
        self._shift(job, -1)

    def _shift(self, job: Job, sign: int) -> None:
        tenant = job.spec.tenant
        held = self._held[tenant]
        for _, amounts in job.placement:
            held[:] = (have + sign * amount for have, amount in zip(held, amounts, strict=True))
        self._scores[tenant] = -self.portion(held) / (self.rules.of("tenant.*.shares", tenant) or 1e-9)
        self.sim.rerank()
