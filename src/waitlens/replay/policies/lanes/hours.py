"""A lane whose jobs start only at certain hours, such as batch work at night."""

from waitlens.replay.job import Job
from waitlens.replay.keys import Key, Rules
from waitlens.replay.policies.parts.windows import windows
from waitlens.replay.policy import Policy
from waitlens.replay.world import World


class OpeningHours(Policy):
    """A job that has started runs on after closing time."""

    keys = (Key("lane.*.hours", "text", None, "When its jobs may start, such as 20:00-06:00."),)

    @classmethod
    def prepare(cls, rules: Rules, world: World) -> None:
        for lane, window in windows("lane.*.hours", rules, world.zone).items():
            world.assumptions.append(f"Lane {lane} is open {window.text}, {world.zone} time.")

    def begin(self) -> None:
        self._windows = windows("lane.*.hours", self.rules, self.sim.world.zone)

    def admit(self, job: Job) -> str | None:
        window, now = self._windows.get(job.spec.lane), self.sim.now
        if window is None or window.is_open(now):
            return None
        self.sim.wake(window.around(now)[0])
        return f"lane {job.spec.lane} is closed"
