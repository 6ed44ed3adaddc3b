"""Queues that have jobs share the cluster by weight, and none may take more than it deserves."""

from collections import Counter

from waitlens.cluster.fit import NodeSet
from waitlens.replay.job import Job
from waitlens.replay.keys import Key, Rules
from waitlens.replay.policy import Policy
from waitlens.replay.remarks import remark
from waitlens.replay.world import World

Queue = str | None


class Proportion(Policy):
    """Shares are of GPUs. Among queues, the one furthest below its share is served first."""

    keys = (
        Key("proportion", "flag", False, "Queues share the cluster by weight."),
        Key("queue.*.weight", "number", 1, "The queue's weight under proportion.", names="queue"),
        Key(
            "queue.*.guarantee_gpus", "number", 0, "GPUs kept for the queue under proportion.", names="queue"
        ),
    )

    @classmethod
    def applies(cls, rules: Rules, world: World) -> bool:
        return bool(rules["proportion"])

    def begin(self) -> None:
        self._held: Counter[Queue] = Counter()
        self._deserved: dict[Queue, float] = {}
        self._guarantees = self.rules.each("queue.*.guarantee_gpus")
        self._total = self.sim.room.size(self.sim.world.fleet.present(int(self.sim.now)))

    def before_pass(self) -> None:
        wanted = +self._held
        for job in self.sim.queue:
            if job.granted or not self.sim.refusal(job):
                wanted[job.spec.queue] += job.shape.size
        self._deserved = self._divide(wanted)
        self.sim.rerank()

    def _divide(self, wanted: Counter[Queue]) -> dict[Queue, float]:
        """Split what is left by weight, again and again, among the queues that want more."""
        kept = sum(self._guarantees.values())
        caps = {
            queue: min(size, self._total - kept + self._guarantees.get(queue, 0))
            for queue, size in wanted.items()
        }
        deserved: dict[Queue, float] = dict.fromkeys(wanted, 0)
        while True:
            hungry = {
                queue: self.rules.of("queue.*.weight", queue)
                for queue in caps
                if deserved[queue] < caps[queue]
            }
            left, weights = self._total - sum(deserved.values()), sum(hungry.values())
            if left < 0.01 or not weights:
                return deserved
            for queue, weight in hungry.items():
                share = min(deserved[queue] + left * weight / weights, caps[queue])
                deserved[queue] = max(share, self._guarantees.get(queue, 0))

    def tier(self, job: Job) -> float:
        queue = job.spec.queue
        taken = self._held[queue] / (self._deserved.get(queue) or 1)
        return float(self.rules.of("queue.*.priority", queue)) - min(taken, 1) / 2

    def usable(self, job: Job, nodes: NodeSet) -> NodeSet:
        queue = job.spec.queue
        if not job.shape.size or self._held[queue] + job.shape.size <= self._deserved.get(queue, 0) + 0.01:
            return nodes
        job.refusal = remark("over_share", queue=queue or "")
        return 0

    def on_start(self, job: Job) -> None:
        self._held[job.spec.queue] += job.shape.size
        self.sim.rerank()

    def on_release(self, job: Job) -> None:
        self._held[job.spec.queue] -= job.shape.size
