"""Quota first, then nodes: a job keeps its quota while it looks for a place."""

from waitlens.replay.job import Job
from waitlens.replay.keys import Key
from waitlens.replay.policies.quota import Quota
from waitlens.replay.policy import Policy


class TwoStep(Policy):
    """Jobs within their own share are granted before those that must borrow."""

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
