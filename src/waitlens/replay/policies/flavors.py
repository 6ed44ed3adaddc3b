"""A job runs on the nodes of the quota flavor that it was granted."""

from waitlens.cluster.fit import NodeSet
from waitlens.replay.job import Job
from waitlens.replay.keys import Key
from waitlens.replay.policies.quota import Quota
from waitlens.replay.policy import Policy


class Flavors(Policy):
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
