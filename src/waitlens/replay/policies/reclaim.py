"""Evict for quota: take back what was lent to the cohort, or displace lower priorities in the same queue."""

from waitlens.cluster.meters import Meter
from waitlens.replay.job import Eviction, Job
from waitlens.replay.keys import Key
from waitlens.replay.policies.evictor import Evictor, fewest
from waitlens.replay.policies.limits import Option, Quota
from waitlens.replay.policies.preemption import priority_of
from waitlens.replay.policy import Policy

_WHOM = ("never", "lower", "any")


class Reclaim(Policy):
    """Only a job that stays within its own share reclaims, and only from queues that are above theirs."""

    keys = (
        Key("queue.*.reclaim", "choice", "never", "Which borrowers it may evict.", _WHOM, names="queue"),
        Key(
            "queue.*.preempt_within",
            "choice",
            "never",
            "Which of its own jobs it may evict.",
            _WHOM,
            names="queue",
        ),
    )
    uses = (Quota, Evictor)

    def begin(self) -> None:
        self._quota, self._evictor = self.sim.policy(Quota), self.sim.policy(Evictor)

    def on_refused(self, job: Job) -> None:
        reclaim = self.rules.of("queue.*.reclaim", job.spec.queue)
        within = self.rules.of("queue.*.preempt_within", job.spec.queue)
        if reclaim == within == "never" or self._evictor.awaits_victims(job) or self._quota.open_option(job):
            return
        for option in self._quota.options(job):
            if victims := self._victims(job, option, reclaim, within):
                self._evictor.evict(victims, job)
                return

    def _victims(self, job: Job, option: Option, reclaim: str, within: str) -> list[Job]:
        short = [(check.meters[0], check.amount) for check in option.checks if not check.passes()]
        own = {meter for meter, _ in short}
        peers = {peer for meter in own for peer in meter.cohort} - own
        if any(meter.used + amount > meter.limit.amount for meter, amount in short):
            peers = set()
        priority = priority_of(job, self.rules)

        def may_go(victim: Job, whom: str, meters: set[Meter], *, borrowing: bool) -> bool:
            return (
                (whom == "any" or (whom == "lower" and priority_of(victim, self.rules) < priority))
                and any(
                    meter in meters and (not borrowing or meter.used > meter.limit.amount)
                    for meter, _ in self._quota.charged.get(victim, ())
                )
                and self._evictor.may_evict(victim, job)
            )

        running = sorted(
            self.sim.running, key=lambda victim: (priority_of(victim, self.rules), -victim.started_at)
        )
        # Tested one by one as they are taken, so a queue that is back within its share loses no more.
        borrowers = (victim for victim in running if may_go(victim, reclaim, peers, borrowing=True))
        juniors = (
            victim
            for victim in running
            if may_go(victim, within, own, borrowing=False) and self._is_junior(victim, job)
        )
        return fewest(
            (victim for group in (borrowers, juniors) for victim in group),
            lambda victim, sign: self._quota.shift(victim, -sign),
            lambda: self.sim.refusal(job) is None,
        )

    def _is_junior(self, victim: Job, job: Job) -> bool:
        """Within a queue, even `any` never evicts a higher priority, or an equal that came first."""
        theirs, ours = priority_of(victim, self.rules), priority_of(job, self.rules)
        return (theirs, -victim.queued_at) < (ours, -job.queued_at)

    def leave(self, victim: Job, eviction: Eviction) -> None:
        eviction.keeps_place = True
