"""A guarantee and a cap for each lane, as shares of the nodes that are up."""

from math import inf

from waitlens.model.errors import UsageError
from waitlens.replay.job import Job
from waitlens.replay.keys import Key, Rules
from waitlens.replay.policies.parts.ceiling import Ceiling
from waitlens.replay.world import World

Lane = str | None


class Guarantees(Ceiling[Lane]):
    keys = (Key("lane.*.guarantee", "number", 0, "The share of the cluster that is kept for it.", most=1),)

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

    def group(self, job: Job) -> Lane:
        """Lanes without a guarantee share what is left."""
        return job.spec.lane if job.spec.lane in self._shares else None

    def left(self, group: Lane) -> float:
        kept = 0.0
        for lane in self._shares:
            if lane != group:
                kept += max(0, self._unused(lane))
        return self.tally.free - kept if kept else inf

    def _unused(self, lane: Lane) -> float:
        return self._shares[lane] * self.tally.size - self.tally.held[lane]

    def makes_room(self, running: Job, group: Lane) -> bool:
        lane = self.group(running)
        return lane in (group, None) or self._unused(lane) < 0

    def why(self, group: Lane) -> str:
        return "what is free is guaranteed to another lane"


class Caps(Ceiling[Lane]):
    keys = (Key("lane.*.cap", "number", None, "The largest share of the cluster that it may hold.", most=1),)

    def group(self, job: Job) -> Lane:
        return job.spec.lane

    def left(self, group: Lane) -> float:
        cap = self.rules.of("lane.*.cap", group)
        return inf if cap is None else cap * self.tally.size - self.tally.held[group]

    def makes_room(self, running: Job, group: Lane) -> bool:
        return running.spec.lane == group

    def why(self, group: Lane) -> str:
        return f"lane {group} is at its cap"
