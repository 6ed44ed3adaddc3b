"""Priority for a job's place in the dependency graph, as far as that has been submitted."""

from collections import defaultdict

from waitlens.cluster.meters import Meter
from waitlens.replay.hooks import Standing
from waitlens.replay.job import Job
from waitlens.replay.keys import Key, Rules
from waitlens.replay.policies.limits import Quota
from waitlens.replay.policies.scores import Factor, weight_keys
from waitlens.replay.policy import Policy
from waitlens.replay.remarks import Remark
from waitlens.replay.world import World


class Graph(Policy):
    """Who waits for whom."""

    @classmethod
    def applies(cls, rules: Rules, world: World) -> bool:
        return False  # only when another policy uses it

    def begin(self) -> None:
        self.children: dict[int, dict[Job, None]] = defaultdict(dict)  # by the parent's `no`

    def on_submit(self, job: Job) -> None:
        for parent in job.spec.parents:
            self.children[parent][job] = None
            self.sim.rerank()

    def on_done(self, job: Job) -> None:
        for parent in job.spec.parents:
            self.children[parent].pop(job, None)
            self.sim.rerank()

    def depths(self, job: Job) -> dict[Job, float]:
        """Each job that waits for it, with the longest chain of time limits that ends with that job."""
        depths: dict[Job, float] = {}
        layer = {job: 0.0} if self.children.get(job.spec.no) else {}
        for _ in self.sim.jobs if layer else ():  # a bound, in case the records hold a loop
            deeper: dict[Job, float] = {}
            for parent, above in layer.items():
                for child in self.children.get(parent.spec.no, ()):
                    if (depth := above + child.estimate) > depths.get(child, -1):
                        depths[child] = deeper[child] = depth
            if not (layer := deeper):
                break
        return depths


class CriticalPath(Factor):
    """The factor is a half for a chain as long as the median time limit."""

    name = "critical_path"
    keys = weight_keys(name, "the longest chain of jobs that waits for it")
    needs, uses = "parents", (Graph,)

    def begin(self) -> None:
        super().begin()
        self._graph = self.sim.policy(Graph)
        limits = sorted(spec.time_limit or spec.run for spec in self.sim.world.submissions)
        self._typical = max(limits[len(limits) // 2], 1)

    def factor(self, job: Job) -> float:
        chain = max(self._graph.depths(job).values(), default=0)
        return chain / (chain + self._typical)


class FanOut(Factor):
    name = "fan_out"
    keys = weight_keys(name, "the number of jobs that wait for it directly")
    needs, uses = "parents", (Graph,)

    def begin(self) -> None:
        super().begin()
        self._graph = self.sim.policy(Graph)

    def factor(self, job: Job) -> float:
        children = len(self._graph.children.get(job.spec.no, ()))
        return children / (children + 1)


class Inheritance(Policy):
    """A job stands as high as the highest job that depends on it, or needs the quota that it has been granted."""

    keys = (Key("inherit_priority", "flag", False, "A job takes the priority of those that wait for it."),)
    needs, uses = "parents", (Graph,)

    @classmethod
    def missing(cls, rules: Rules, world: World) -> Remark | None:
        grants = rules["two_step"] or any(rules.each("queue.*.two_step").values())
        return None if grants and world.limits else super().missing(rules, world)

    def begin(self) -> None:
        self._graph = self.sim.policy(Graph)
        self._wanted: dict[Meter, Standing] = {}  # by the highest job that each limit holds

    def before_pass(self) -> None:
        if self.sim.has(Quota) and any(job.granted for job in self.sim.queue):
            quota, wanted = self.sim.policy(Quota), dict[Meter, Standing]()
            for job in sorted(self.sim.queue, key=self.sim.standing):
                wanted |= {check.meters[0]: self.sim.standing(job) for check in quota.broken(job)}
            if wanted != self._wanted:
                self._wanted = wanted
                self.sim.rerank()

    def revise(self, job: Job, standing: Standing) -> Standing:
        charges = self.sim.policy(Quota).charged.get(job, ()) if self._wanted and job.granted else ()
        held_up = (self._wanted[meter] for meter, _ in charges if meter in self._wanted)
        return max([standing, *map(self.sim.standing, self._graph.depths(job)), *held_up])

    def spares(self, victim: Job, job: Job) -> bool:
        standing = self.sim.standing
        inherited = max(map(standing, self._graph.depths(victim)), default=None)
        return inherited is not None and standing(victim) < inherited >= standing(job)
