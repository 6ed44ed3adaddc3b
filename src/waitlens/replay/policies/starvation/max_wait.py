"""A job that has waited the maximum is protected: it goes first, and nobody evicts it."""

from waitlens.replay.job import Job
from waitlens.replay.keys import Key
from waitlens.replay.policies.parts.levels import PROTECTED
from waitlens.replay.policy import Policy, Standing


class MaximumWait(Policy):
    """The waits of all its attempts count. Protected jobs go in the order in which they became so."""

    keys = (Key("max_wait", "seconds", None, "The wait after which a job is protected.", least=1),)

    def begin(self) -> None:
        self._protected: dict[Job, float] = {}  # since when
        self._waited: dict[Job, float] = {}  # in earlier attempts

    def on_queue(self, job: Job) -> None:
        due = job.ready_since + self.rules["max_wait"] - self._waited.get(job, 0)
        self.sim.at(due, self._protect, job, job.starts, due)

    def _protect(self, job: Job, starts: int, due: float) -> None:
        if job.state == "waiting" and job.starts == starts:
            self._protected.setdefault(job, due)
            self.sim.rerank()

    def on_start(self, job: Job) -> None:
        since = job.waiting_since if job.starts > 1 else job.eligible_at
        self._waited[job] = self._waited.get(job, 0) + max(0, job.started_at - since)

    def on_done(self, job: Job) -> None:
        self._protected.pop(job, None)
        self._waited.pop(job, None)

    def revise(self, job: Job, standing: Standing) -> Standing:
        if job not in self._protected:
            return standing
        return max(standing[0], PROTECTED), -self._protected[job]

    def spares(self, victim: Job, job: Job) -> bool:
        return victim in self._protected
