"""The mechanics of preemption: find the fewest victims, see them out, and keep their nodes for the job."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Final

from waitlens.cluster.fit import NodeSet
from waitlens.replay.job import Eviction, Job
from waitlens.replay.keys import Key, Rules
from waitlens.replay.policy import Policy
from waitlens.replay.remarks import remark
from waitlens.replay.world import World

_MODES: Final = ("requeue", "cancel", "suspend", "off")
_CLAIM_TIER: Final = 1e9
_MOST_PREEMPTIONS: Final = 100  # ends a loop of jobs that evict each other


def _scoped(key: Key) -> tuple[Key, ...]:
    """The key, and its overrides for a queue and for a QOS."""
    overrides = (
        Key(f"{scope}.*.{key.name}", key.kind, None, f"{key.name} for its jobs.", key.choices, names=scope)
        for scope in ("queue", "qos")
    )
    return key, *overrides


class Evictor(Policy):
    """Other policies say who may be evicted (`victims`, `spares`) and how they leave (`leave`)."""

    switch = remark("switch_preemption")
    keys = (
        *_scoped(Key("preempt_mode", "choice", "requeue", "What becomes of a victim.", _MODES)),
        *_scoped(Key("grace", "seconds", 0, "How long a victim runs on after it is told to leave.")),
        *_scoped(Key("preempt_exempt", "seconds", 0, "A job is safe for this long after its start.")),
        Key(
            "suspend_keeps_gpus", "flag", False, "Suspending a job frees no GPUs, so nobody does it for them."
        ),
        Key("requeue_delay", "seconds", 0, "Time until a requeued victim is eligible again."),
    )

    @classmethod
    def applies(cls, rules: Rules, world: World) -> bool:
        return False  # only when another policy uses it

    def begin(self) -> None:
        self._victims, self._spares = self.sim.hooks("victims"), self.sim.hooks("spares")
        self._leave, self._on_preempt = self.sim.hooks("leave"), self.sim.hooks("on_preempt")
        self._exposes = self.sim.hooks("exposes")
        self.rankers = [
            each for each in self.sim.policies if isinstance(each, Policy) and each.ranks_eviction
        ]
        self._claims: dict[Job, NodeSet] = {}  # the nodes that victims are leaving for each job
        self._left_for: dict[Job, Job] = {}  # the job for which each victim last left
        self._leaving: dict[Job, Job] = {}  # victim, and the job that it leaves for

    def setting(self, name: str, job: Job) -> Any:
        for own in (
            self.rules.of(f"qos.*.{name}", job.spec.qos),
            self.rules.of(f"queue.*.{name}", job.spec.queue),
        ):
            if own is not None:
                return own
        return self.rules[name]

    def level(self, job: Job) -> float:
        """Its levels in the queue, less those that it only has for having waited."""
        return sum(each.tier(job) for each in self.rankers)

    def awaits_victims(self, job: Job) -> bool:
        return job in self._claims and job in self._leaving.values()

    def may_evict(self, victim: Job, job: Job) -> bool:
        if victim.eviction or victim.preemptions >= _MOST_PREEMPTIONS or victim.spec.interruptible is False:
            return False
        if self._left_for.get(job) is victim or self._left_for.get(victim) is job:
            return False  # rules that contradict each other would go round in circles
        mode = self.setting("preempt_mode", victim)
        if (
            mode == "suspend"
            and self.rules["suspend_keeps_gpus"]
            and victim.spec.request.gpus
            and job.spec.request.gpus
        ):
            return False
        if mode == "off" and not any(exposes(victim, job) for exposes in self._exposes):
            return False
        if self.sim.now < (safe_until := victim.started_at + self.setting("preempt_exempt", victim)):
            self.sim.wake(safe_until)
            return False
        return not any(spares(victim, job) for spares in self._spares)

    def offered(self, job: Job, helps: Callable[[Job], bool]) -> Iterator[Job]:
        """Those that it may evict and whose leaving would help, the most expendable first."""
        victims = dict.fromkeys(victim for victims in self._victims for victim in victims(job))
        return (victim for victim in victims if helps(victim) and self.may_evict(victim, job))

    def on_blocked(self, job: Job, usable: NodeSet) -> None:
        if self.awaits_victims(job):
            return
        self._drop_claim(job)
        room, shape = self.sim.room, job.shape
        if usable.bit_count() < shape.node_count:
            return
        near = self.offered(job, lambda victim: bool(victim.nodes & usable))
        victims = fewest(near, room.shift, lambda: room.place(job, usable))
        self.evict(victims, job)

    def evict(self, victims: list[Job], job: Job) -> None:
        """Tell them to leave. Until it starts, the job goes first and nobody else gets their nodes."""
        for victim in victims:
            self._claims[job] = self._claims.get(job, 0) | victim.nodes
            self._leaving[victim] = self._left_for[victim] = job
            eviction = victim.eviction = self._terms(victim, job)
            victim.preemptions += 1
            self.sim.outcome.preempted[victim.spec.no] += 1
            for hook in self._on_preempt:
                hook(victim, eviction)
            self.sim.at(self.sim.now + eviction.grace, self._see_out, victim, eviction)
            self.sim.rerank()

    def _terms(self, victim: Job, job: Job) -> Eviction:
        mode, grace = self.setting("preempt_mode", victim), self.setting("grace", victim)
        done = (self.sim.now + grace - victim.started_at) * victim.speed
        checkpoint = victim.spec.checkpoint_seconds
        spec = victim.spec
        release = spec.release if spec.release_if_evicted is None else spec.release_if_evicted
        eviction = Eviction(by=job, grace=grace, release=release, cancel=mode == "cancel")
        if mode == "suspend":
            eviction.keeps_place = True
        else:
            eviction.lost = done % checkpoint if checkpoint and mode != "cancel" else done
            eviction.delay = self.rules["requeue_delay"]
        for hook in self._leave:
            hook(victim, eviction)
        return eviction

    def _see_out(self, victim: Job, eviction: Eviction) -> None:
        if victim.eviction is not eviction or victim.state != "running":
            return
        sim = self.sim
        done = (sim.now - victim.started_at) * victim.speed
        lost = min(eviction.lost, done)
        victim.work -= done - lost
        sim.outcome.lost += lost * victim.shape.size
        if not eviction.keeps_place:
            victim.queued_at = sim.now
        sim.stop(victim, eviction.release, None if eviction.cancel else eviction.delay)

    def tier(self, job: Job) -> float:
        return _CLAIM_TIER if job in self._claims else 0

    def usable(self, job: Job, nodes: NodeSet) -> NodeSet:
        for other, claimed in self._claims.items():
            if other is job:
                break  # an earlier claim comes before a later one
            made_way = self._left_for.get(job) is other and self.awaits_victims(other)
            if other.state == "waiting" and (made_way or not other.refusal):
                nodes &= ~claimed
        return nodes

    def on_release(self, job: Job) -> None:
        self._leaving.pop(job, None)

    def _drop_claim(self, job: Job) -> None:
        if self._claims.pop(job, None) is not None and job.state == "waiting":
            self.sim.rerank()

    on_start = on_done = _drop_claim


def fewest(
    candidates: Iterable[Job], shift: Callable[[Job, int], object], fits: Callable[[], object]
) -> list[Job]:
    """Take candidates away until it fits, then put back each one that it can do without.

    `shift(job, 1)` takes a job away and `shift(job, -1)` puts it back. All are back on return,
    and the list is empty if it never fits.
    """
    taken = []
    for candidate in candidates:
        shift(candidate, 1)
        taken.append(candidate)
        if fits():
            break
    else:
        for candidate in taken:
            shift(candidate, -1)
        return []
    needed = taken[-1:]
    for candidate in reversed(taken[:-1]):
        shift(candidate, -1)
        if not fits():
            shift(candidate, 1)
            needed.append(candidate)
    for candidate in needed:
        shift(candidate, -1)
    return needed
