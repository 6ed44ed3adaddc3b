"""How much of the cluster a lane, or one person in it, may hold."""

from collections import defaultdict
from math import inf

from waitlens.model.errors import UsageError
from waitlens.replay.job import Job
from waitlens.replay.keys import Key, Rules
from waitlens.replay.policies.parts.ceiling import Ceiling
from waitlens.replay.policy import Policy
from waitlens.replay.remarks import Remark, remark
from waitlens.replay.world import World

Lane = str | None


class Guarantees(Ceiling[Lane]):
    keys = (
        Key("lane.*.guarantee", "number", 0, "The share of the cluster that is kept for it.", most=1),
        Key(
            "lane.*.lend_guarantee",
            "flag",
            False,
            "Others may use its guarantee while none of its jobs waits.",
        ),
    )

    @classmethod
    def prepare(cls, rules: Rules, world: World) -> None:
        if (total := round(sum(rules.each("lane.*.guarantee").values()), 6)) > 1:
            raise UsageError(f"The lanes' guarantees add up to {total:g} of the cluster. Keep them within 1.")

    def begin(self) -> None:
        super().begin()
        given, with_jobs = self.rules.each("lane.*.guarantee"), self.sim.world.names("lane")
        self._shares: dict[Lane, float] = {
            lane: share for lane, share in given.items() if share and lane in with_jobs
        }
        lenders = self.rules.each("lane.*.lend_guarantee").items()
        self._waiting: dict[Lane, set[Job]] = {lane: set() for lane, lends in lenders if lends}

    def on_queue(self, job: Job) -> None:
        if job.spec.lane in self._waiting:
            self._waiting[job.spec.lane].add(job)

    def on_start(self, job: Job) -> None:
        super().on_start(job)
        self.on_done(job)

    def on_done(self, job: Job) -> None:
        if job in self._waiting.get(job.spec.lane, ()):
            self._waiting[job.spec.lane].remove(job)
            self.sim.stir()

    def group(self, job: Job) -> Lane:
        """Lanes without a guarantee share what is left."""
        return job.spec.lane if job.spec.lane in self._shares else None

    def left(self, group: Lane) -> float:
        kept = 0.0
        for lane in self._shares:
            if lane != group and self._waiting.get(lane, True):
                kept += max(0, self._unused(lane))
        return self.tally.free - kept if kept else inf

    def _unused(self, lane: Lane) -> float:
        return self._shares[lane] * self.tally.size - self.tally.held[lane]

    def makes_room(self, running: Job, group: Lane) -> bool:
        lane = self.group(running)
        return lane in (group, None) or self._unused(lane) < 0

    def why(self, group: Lane) -> Remark:
        return remark("guaranteed_to_others")


class Caps(Ceiling[Lane]):
    keys = (Key("lane.*.cap", "number", None, "The largest share of the cluster that it may hold.", most=1),)

    def group(self, job: Job) -> Lane:
        return job.spec.lane

    def left(self, group: Lane) -> float:
        cap = self.rules.of("lane.*.cap", group)
        return inf if cap is None else cap * self.tally.size - self.tally.held[group]

    def makes_room(self, running: Job, group: Lane) -> bool:
        return running.spec.lane == group

    def why(self, group: Lane) -> Remark:
        return remark("lane_capped", lane=group or "")


Person = tuple[str | None, str | None]  # lane and owner


class PerPerson(Policy):
    """Limits per person, so that nobody can fill a fast lane.

    A person's first job always passes. Jobs without a recorded owner are not limited.
    """

    keys = (
        Key("lane.*.jobs_per_person", "integer", None, "The most jobs that one person runs in it.", least=1),
        Key("lane.*.size_per_person", "number", None, "The most GPUs (or CPUs) that one person holds in it."),
    )
    needs = "owner"

    def begin(self) -> None:
        self._most_jobs, self._most_size = (self.rules.each(key.name) for key in self.keys)
        self._running: dict[Person, set[Job]] = defaultdict(set)
        self._left: dict[Person, float] = {}  # the largest job that each may still start

    def admit(self, job: Job) -> Remark | None:
        lane = job.spec.lane
        over = job.shape.size > self._left.get((lane, job.spec.owner), inf)
        return remark("owner_capped", lane=lane or "") if over else None

    def on_start(self, job: Job) -> None:
        if job.spec.lane and job.spec.owner:
            self._running[job.spec.lane, job.spec.owner].add(job)
            self._count((job.spec.lane, job.spec.owner))

    def on_end(self, job: Job) -> None:
        if job.spec.lane and job.spec.owner:
            self._running[job.spec.lane, job.spec.owner].remove(job)
            self._count((job.spec.lane, job.spec.owner))

    def _count(self, person: Person) -> None:
        theirs, jobs, size = (
            self._running[person],
            self._most_jobs.get(person[0]),
            self._most_size.get(person[0]),
        )
        if jobs is not None and len(theirs) >= jobs:
            self._left[person] = -inf
        elif size is not None and theirs:
            self._left[person] = size * self.sim.outcome.per_unit - sum(job.shape.size for job in theirs)
        else:
            self._left[person] = inf
