"""Admission as a step of its own, before a job looks for nodes."""

from waitlens.cluster.fit import NodeSet
from waitlens.replay.job import Job
from waitlens.replay.keys import Key
from waitlens.replay.policies.limits import Quota
from waitlens.replay.policy import Policy
from waitlens.replay.remarks import Remark, remark


class StrictQueues(Policy):
    """In a strict queue no job passes an earlier one."""

    keys = (
        Key("queue.*.strict", "flag", False, "No job of this queue passes an earlier one.", names="queue"),
    )

    def begin(self) -> None:
        self._strict = {queue for queue, strict in self.rules.each("queue.*.strict").items() if strict}
        self._heads: dict[str | None, Job] = {}

    def before_pass(self) -> None:
        self._heads.clear()

    def admit(self, job: Job) -> Remark | None:
        queue = job.spec.queue
        if queue not in self._strict or job.granted:
            return None
        head = self._heads.get(queue)
        if head is None or head.state != "waiting" or head.granted or job.rank < head.rank:
            waiting = (other for other in self.sim.queue if other.spec.queue == queue and not other.granted)
            head = self._heads[queue] = next(waiting, job)
        return None if head is job else remark("strict_queue", job=head.spec.job_id, queue=queue or "")


class TwoStep(Policy):
    """Quota first, then nodes: a job keeps its quota while it looks for a place.

    Jobs within their own share are granted before those that must borrow.
    """

    keys = (
        Key("two_step", "flag", False, "Quota is granted first, and kept while the job looks for nodes."),
        Key("queue.*.two_step", "flag", None, "two_step for this queue.", names="queue"),
    )
    uses = (Quota,)

    def begin(self) -> None:
        self.sim.checks_requests = False  # granting looks at no node, so even a hopeless job takes quota
        self._quota = self.sim.policy(Quota)
        self._on_grant = self.sim.hooks("on_grant")
        self._lending = any(limit.cohort for limit in self.sim.world.limits)

    def covers(self, job: Job) -> bool:
        own = self.rules.of("queue.*.two_step", job.spec.queue)
        return bool(self.rules["two_step"] if own is None else own)

    def before_pass(self) -> None:
        if self._lending:
            self._grant(may_borrow=False)
        self._grant(may_borrow=True)

    def _grant(self, *, may_borrow: bool) -> None:
        stopped = set()
        for job in self.sim.queue:
            if job.granted or job.spec.queue in stopped or not self.covers(job) or self.sim.refusal(job):
                continue
            if not may_borrow and self._quota.borrows(job):
                stopped.add(job.spec.queue)
                continue
            job.granted = True
            for hook in self._on_grant:
                hook(job)


class Overcommit(Policy):
    """Admit no more than a multiple of the cluster: the enqueue step of a gang scheduler.

    A granted job that can never be placed still counts, and keeps others out.
    """

    keys = (
        Key(
            "overcommit",
            "number",
            None,
            "Running and granted jobs may ask for this multiple of the cluster.",
            least=1,
        ),
    )

    def begin(self) -> None:
        size = self.sim.room.size(self.sim.world.fleet.present(int(self.sim.now)))
        self._budget = self.rules["overcommit"] * size or float("inf")
        self._granted: dict[Job, int] = {}

    def admit(self, job: Job) -> Remark | None:
        if job.granted or self.sim.room.used + sum(self._granted.values()) + job.shape.size <= self._budget:
            return None
        return remark("overcommitted")

    def on_grant(self, job: Job) -> None:
        self._granted[job] = job.shape.size

    def on_start(self, job: Job) -> None:
        self._granted.pop(job, None)

    on_done = on_start


class Flavors(Policy):
    """A job runs on the nodes of the quota flavor that it was granted."""

    keys = (Key("queue.*.flavor.*", "names", (), "The features that the nodes of a queue's flavor have."),)
    uses = (Quota,)

    def begin(self) -> None:
        self._quota = self.sim.policy(Quota)
        clauses = self.rules.each("queue.*.flavor.*")
        self._nodes = {named: self.sim.world.fleet.meeting(each) for named, each in clauses.items()}

    def usable(self, job: Job, nodes: NodeSet) -> NodeSet:
        flavor = self._quota.flavors.get(job)
        if flavor is None and (option := self._quota.open_option(job)):
            flavor = option.flavor
        return nodes & self._nodes.get((job.spec.queue, flavor), nodes)
