"""The hours at which a lane's jobs start."""

from waitlens.replay.job import Job
from waitlens.replay.keys import Key, Rules
from waitlens.replay.policies.parts.windows import windows
from waitlens.replay.policy import Policy
from waitlens.replay.remarks import Remark, remark
from waitlens.replay.world import World


class OpeningHours(Policy):
    """A lane whose jobs start only at certain hours, such as batch work at night.

    A job that has started runs on after closing time.
    """

    keys = (Key("lane.*.hours", "text", None, "When its jobs may start, such as 20:00-06:00."),)

    @classmethod
    def prepare(cls, rules: Rules, world: World) -> None:
        for lane, window in windows("lane.*.hours", rules, world.zone).items():
            world.assumptions.append(
                remark("lane_hours", lane=lane or "", hours=window.text, zone=str(world.zone))
            )

    def begin(self) -> None:
        self._windows = windows("lane.*.hours", self.rules, self.sim.world.zone)

    def admit(self, job: Job) -> Remark | None:
        window, now = self._windows.get(job.spec.lane), self.sim.now
        if window is None or window.is_open(now):
            return None
        self.sim.wake(window.around(now)[0])
        return remark("lane_closed", lane=job.spec.lane or "")


_CLOSED = remark("awaits_window")


class DedicatedWindow(Policy):
    """A window in which one lane has the cluster to itself, for very large jobs.

    While one of its jobs waits, no other job starts whose time limit reaches into the window.
    """

    keys = (Key("lane.*.dedicated", "text", None, "When its jobs, and no others, start, such as Sat-Sun."),)

    @classmethod
    def prepare(cls, rules: Rules, world: World) -> None:
        for lane, window in windows("lane.*.dedicated", rules, world.zone).items():
            world.assumptions.append(
                remark("lane_window", lane=lane or "", hours=window.text, zone=str(world.zone))
            )

    def begin(self) -> None:
        self._windows = windows("lane.*.dedicated", self.rules, self.sim.world.zone)
        self._waiting: dict[str | None, dict[Job, None]] = {lane: {} for lane in self._windows}

    def on_queue(self, job: Job) -> None:
        if job.spec.lane in self._waiting:
            self._waiting[job.spec.lane][job] = None

    def on_start(self, job: Job) -> None:
        if job in self._waiting.get(job.spec.lane, ()):
            del self._waiting[job.spec.lane][job]
            self.sim.stir()

    on_done = on_start

    def admit(self, job: Job) -> Remark | None:
        now = self.sim.now
        if own := self._windows.get(job.spec.lane):
            self.sim.wake(own.around(now)[0])
            return None if own.is_open(now) else _CLOSED
        for lane, window in self._windows.items():
            opening, closing = window.around(now)
            if now + job.estimate > opening and self._is_wanted(lane):
                self.sim.wake(closing)
                return remark("into_window", lane=lane or "")
        return None

    def spares(self, victim: Job, job: Job) -> bool:
        window = self._windows.get(victim.spec.lane)
        return window is not None and job.spec.lane != victim.spec.lane and window.is_open(self.sim.now)

    def _is_wanted(self, lane: str | None) -> bool:
        """A job that another rule holds back keeps nobody out."""
        return any(
            job.state == "waiting" and self.sim.refusal(job) in (None, _CLOSED) for job in self._waiting[lane]
        )
