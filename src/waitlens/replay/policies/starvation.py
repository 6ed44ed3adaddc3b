"""Rules against starvation."""

from waitlens.replay.hooks import Standing
from waitlens.replay.job import Job
from waitlens.replay.keys import Key, Rules
from waitlens.replay.policies.eviction_terms import Terms
from waitlens.replay.policies.evictor import Evictor
from waitlens.replay.policies.parts.tally import Tally
from waitlens.replay.policy import FIRST, LEVEL, MOST_LEVELS, PROTECTED, Policy
from waitlens.replay.remarks import Remark, remark, seconds
from waitlens.replay.world import World


class Ageing(Policy):
    """A job that has waited past a threshold rises, level by level."""

    keys = (
        Key("ageing.after", "seconds", None, "A job that has waited this long rises one level.", least=1),
        Key("ageing.every", "seconds", None, "Time to each further level. Default: ageing.after.", least=1),
        Key("ageing.levels", "integer", 10, "The most levels that a job rises.", least=1, most=MOST_LEVELS),
    )

    @classmethod
    def missing(cls, rules: Rules, world: World) -> Remark | None:
        return None if rules["ageing.after"] else remark("key_unset", key="ageing.after")

    def begin(self) -> None:
        self._every = self.rules["ageing.every"] or self.rules["ageing.after"]
        self._levels: dict[Job, int] = {}
        self._unused = remark("nobody_ages", time=seconds(self.rules["ageing.after"]))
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

    def spares(self, victim: Job, job: Job) -> bool:
        """A job keeps its levels while it runs, so those that it has overtaken cannot evict it."""
        level = self.sim.policy(Evictor).level
        return victim in self._levels and level(victim) + self.tier(victim) > level(job)

    def on_done(self, job: Job) -> None:
        self._levels.pop(job, None)


class MinimumShare(Policy):
    """A minimum share for a class of low priority, which grows while the class starves.

    While a class holds less than its share, its jobs go first. Nothing is kept idle for it.
    """

    keys = (
        Key(
            "class.*.min_share", "number", None, "Below this share of the cluster its jobs go first.", most=1
        ),
        Key(
            "min_share.growth",
            "number",
            0.05,
            "Added for each period that its oldest job has waited.",
            most=1,
        ),
        Key("min_share.period", "seconds", 3_600, "That period.", least=1),
        Key("min_share.most", "number", 0.5, "The share at which growth stops.", most=1),
    )

    @classmethod
    def missing(cls, rules: Rules, world: World) -> Remark | None:
        return None if rules.is_set(cls.keys[0]) else remark("no_min_share")

    def begin(self) -> None:
        given = self.rules.each("class.*.min_share")
        self._shares = {name: share for name, share in given.items() if share is not None}
        self._tally = Tally(self.sim)
        self._waiting: dict[str | None, set[Job]] = {name: set() for name in self._shares}
        self._short: set[str | None] = set()
        self._let_in: set[Job] = set()  # they run because their class was short

    def _class(self, job: Job) -> str | None:
        return next((name for name in job.spec.classes if name in self._shares), None)

    def on_queue(self, job: Job) -> None:
        if name := self._class(job):
            self._waiting[name].add(job)

    def on_start(self, job: Job) -> None:
        if name := self._class(job):
            self._waiting[name].discard(job)
            self._tally.add(job, name)
            self._let_in |= {job} if name in self._short else set()
            self.before_pass()

    def on_release(self, job: Job) -> None:
        self._tally.remove(job)
        self._let_in.discard(job)

    def on_done(self, job: Job) -> None:
        self._waiting.get(self._class(job), set()).discard(job)

    def before_pass(self) -> None:
        tally = self._tally
        short = {name for name in self._shares if tally.held[name] < self._share(name) * tally.size}
        if short != self._short:
            self._short = short
            self.sim.rerank()

    def _share(self, name: str) -> float:
        rules, now, least = self.rules, self.sim.now, self._shares[name]
        since = min((job.ready_since for job in self._waiting[name] if job.state == "waiting"), default=None)
        if since is None:
            return float(least)
        periods = (now - since + 1e-6) // rules["min_share.period"]
        grown = least + periods * rules["min_share.growth"]
        if rules["min_share.growth"] and grown < rules["min_share.most"]:
            self.sim.wake(since + (periods + 1) * rules["min_share.period"])
        return float(max(least, min(grown, rules["min_share.most"])))

    def tier(self, job: Job) -> float:
        return FIRST if self._short and self._class(job) in self._short else 0

    def spares(self, victim: Job, job: Job) -> bool:
        """A job that the share let in, or without which its class would be below it, would only go first again."""
        name, tally = self._class(victim), self._tally
        if name is None or name == self._class(job):
            return False
        return (
            victim in self._let_in or tally.held[name] - victim.shape.size < self._shares[name] * tally.size
        )


class MaximumWait(Policy):
    """A job that has waited the maximum is protected: it goes first, room is kept for it, and nobody evicts it.

    The waits of all its attempts count. Protected jobs go in the order in which they became so.
    """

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
            job.keeps_room = True
            self.sim.rerank()
            self.sim.stir()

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


class PreemptionBoost(Terms):
    """A job rises each time that it is preempted.

    A victim is not evicted again by a job that it now stands above.
    """

    keys = (
        Key("preempt_boost", "integer", 0, "Levels that a job rises with each preemption.", most=MOST_LEVELS),
    )

    def tier(self, job: Job) -> float:
        return float(min(job.preemptions * self.rules["preempt_boost"], MOST_LEVELS) * LEVEL)

    def spares(self, victim: Job, job: Job) -> bool:
        return victim.preemptions > 0 and self.sim.standing(victim) > self.sim.standing(job)
