"""A job that has waited past a threshold rises, level by level."""

from waitlens.model.wording import duration
from waitlens.replay.job import Job
from waitlens.replay.keys import Key, Rules
from waitlens.replay.policies.parts.levels import LEVEL, MOST_LEVELS
from waitlens.replay.policy import Policy
from waitlens.replay.world import World


class Ageing(Policy):
    keys = (
        Key("ageing.after", "seconds", None, "A job that has waited this long rises one level.", least=1),
        Key("ageing.every", "seconds", None, "Time to each further level. Default: ageing.after.", least=1),
        Key("ageing.levels", "integer", 10, "The most levels that a job rises.", least=1, most=MOST_LEVELS),
    )

    @classmethod
    def missing(cls, rules: Rules, world: World) -> str | None:
        return None if rules["ageing.after"] else "ageing.after is not set"

    def begin(self) -> None:
        self._every = self.rules["ageing.every"] or self.rules["ageing.after"]
        self._levels: dict[Job, int] = {}
        self._unused = f"No job waits the {duration(self.rules['ageing.after'])} of ageing.after."
        self.sim.outcome.remarks.add(self._unused)

    def on_queue(self, job: Job) -> None:
        self._levels.pop(job, None)
        self.sim.at(job.ready_since + self.rules["ageing.after"], self._rise, job, job.ready_since, 1)

    def _rise(self, job: Job, since: float, level: int) -> None:
        if job.state == "waiting" and job.ready_since == since:
            self._levels[job] = level
            self.sim.outcome.remarks.discard(self._unused)
            self.sim.rerank()
            if level < self.rules["ageing.levels"]:
                at = since + self.rules["ageing.after"] + level * self._every
                self.sim.at(at, self._rise, job, since, level + 1)

    def tier(self, job: Job) -> float:
        return self._levels.get(job, 0) * LEVEL

    def on_done(self, job: Job) -> None:
        self._levels.pop(job, None)
