"""Keep part of the cluster free for each priority level, where lower levels cannot take it."""

from collections import defaultdict
from math import inf
from statistics import median

from waitlens.replay.job import Job
from waitlens.replay.keys import Key, Rules
from waitlens.replay.policies.parts.ceiling import Ceiling
from waitlens.replay.remarks import Remark, remark
from waitlens.replay.world import World


class Headroom(Ceiling[float]):
    """A level is the priority of a QOS. What a level and those above it hold counts towards its headroom."""

    keys = (
        Key(
            "qos.*.headroom",
            "number",
            0,
            "The share of the cluster kept from lower levels.",
            most=1,
            names="qos",
        ),
        Key(
            "headroom_follows",
            "seconds",
            None,
            "Keep no more than the level asked for within this long.",
            least=1,
        ),
    )

    @classmethod
    def missing(cls, rules: Rules, world: World) -> Remark | None:
        levels = _levels(rules, world)
        lowest = min((levels.get(spec.qos, -inf) for spec in world.submissions), default=0)
        if any(
            share and levels.get(qos, -inf) > lowest for qos, share in rules.each("qos.*.headroom").items()
        ):
            return None
        return remark("no_headroom")

    def begin(self) -> None:
        super().begin()
        self._levels, self._follows = _levels(self.rules, self.sim.world), self.rules["headroom_follows"]
        self._shares: dict[float, float] = defaultdict(float)
        for qos, share in self.rules.each("qos.*.headroom").items():
            self._shares[self._levels.get(qos, -inf)] += share
        self._asked: dict[float, int] = dict.fromkeys(self._shares, 0)
        self._highest_first = sorted(self._shares, reverse=True)
        self._groups = {
            qos: min((kept_for for kept_for in self._shares if kept_for > level), default=inf)
            for qos, level in {None: -inf, **self._levels}.items()
        }

    def group(self, job: Job) -> float:
        """The lowest level whose headroom it may not use."""
        qos = job.spec.qos  # before an edit, it may be one that no job ends up with
        return self._groups[qos if qos in self._groups else None]

    def on_submit(self, job: Job) -> None:
        if self._follows and (level := self._levels.get(job.spec.qos, -inf)) in self._asked:
            self._asked[level] += job.shape.size
            self.sim.at(self.sim.now + self._follows, self._forget, level, job.shape.size)

    def _forget(self, level: float, size: int) -> None:
        self._asked[level] -= size
        self.sim.stir()

    def left(self, group: float) -> float:
        tally, unused, kept, above = self.tally, 0.0, 0.0, inf
        for level in self._highest_first:
            if level >= group:
                wanted = min(self._shares[level] * tally.size, self._asked[level] if self._follows else inf)
                unused += wanted - tally.held[above]
                kept, above = max(kept, unused), level
        return tally.free - kept if kept else inf

    def makes_room(self, running: Job, group: float) -> bool:
        return self.group(running) <= group

    def why(self, group: float) -> Remark:
        return remark("headroom")


def _levels(rules: Rules, world: World) -> dict[str | None, float]:
    """Each QOS's priority, or where the rules give none, the median of its jobs."""
    recorded = defaultdict(list)
    for spec in world.submissions:
        if spec.qos is not None:
            recorded[spec.qos].append(spec.priority or 0)
    given = {qos: priority for qos, priority in rules.each("qos.*.priority").items() if priority is not None}
    return {qos: median(priorities) for qos, priorities in recorded.items()} | given
