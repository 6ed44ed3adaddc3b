"""A minimum share for a class of low priority, which grows while the class starves."""

from waitlens.replay.job import Job
from waitlens.replay.keys import Key, Rules
from waitlens.replay.policies.parts.levels import FIRST
from waitlens.replay.policies.parts.tally import Tally
from waitlens.replay.policy import Policy
from waitlens.replay.world import World


class MinimumShare(Policy):
    """While a class holds less than its share, its jobs go first. Nothing is kept idle for it."""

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
    def missing(cls, rules: Rules, world: World) -> str | None:
        return None if rules.is_set(cls.keys[0]) else "no class has a min_share"

    def begin(self) -> None:
        given = self.rules.each("class.*.min_share")
        self._shares = {name: share for name, share in given.items() if share is not None}
        self._tally = Tally(self.sim)
        self._waiting: dict[str | None, set[Job]] = {name: set() for name in self._shares}
        self._short: set[str | None] = set()

    def _class(self, job: Job) -> str | None:
        return next((name for name in job.spec.classes if name in self._shares), None)

    def on_queue(self, job: Job) -> None:
        if name := self._class(job):
            self._waiting[name].add(job)

    def on_start(self, job: Job) -> None:
        if name := self._class(job):
            self._waiting[name].discard(job)
            self._tally.add(job, name)
            self.before_pass()

    def on_release(self, job: Job) -> None:
        self._tally.remove(job)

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
