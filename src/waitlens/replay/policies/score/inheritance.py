"""Priority inheritance: a job stands as high as the highest job that waits for it."""

from waitlens.replay.job import Job
from waitlens.replay.keys import Key
from waitlens.replay.policies.score.graph import Graph
from waitlens.replay.policy import Policy, Standing


class Inheritance(Policy):
    keys = (Key("inherit_priority", "flag", False, "A job takes the priority of those that depend on it."),)
    needs, uses = ("parents",), (Graph,)

    def begin(self) -> None:
        self._graph = self.sim.policy(Graph)

    def revise(self, job: Job, standing: Standing) -> Standing:
        return max([standing, *map(self.sim.standing, self._graph.depths(job))])

    def spares(self, victim: Job, job: Job) -> bool:
        standing = self.sim.standing
        inherited = max(map(standing, self._graph.depths(victim)), default=None)
        return inherited is not None and standing(victim) < inherited >= standing(job)
