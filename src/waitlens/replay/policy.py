"""How a policy declares its keys and inputs. docs/architecture.md says how to add one."""

from typing import ClassVar, Final

from waitlens.replay.engine import Engine
from waitlens.replay.hooks import Hooks
from waitlens.replay.keys import Key, Rules
from waitlens.replay.remarks import Remark, remark
from waitlens.replay.world import World

LEVEL: Final = 200_000  # as a tier: one level outweighs every recorded tier and priority
MOST_LEVELS: Final = 100  # that one key may give
# Beyond any sum of levels, and below a job that victims are leaving for.
LAST: Final = -1_000 * LEVEL
FIRST: Final = 1_000 * LEVEL
PROTECTED: Final = 3 * FIRST

_WITHOUT: Final = {
    "value": remark("no_value"),
    "deadline": remark("no_deadline"),
    "checkpoint_seconds": remark("no_checkpoint"),
    "parents": remark("no_dependency"),
    "tenant": remark("no_tenant"),
    "owner": remark("no_owner"),
}


class Policy(Hooks):
    """One idea. Every run has fresh instances, so a policy keeps its state on `self`, from `begin` on."""

    keys: ClassVar[tuple[Key, ...]] = ()
    chosen_by: ClassVar[tuple[str, str] | None] = None  # ("order", "sjf") adds that choice to that key
    switch: ClassVar[Remark | str | None] = None  # what turns it on, if its own keys do not
    needs: ClassVar[str | None] = None  # a field of Submission; if no job has it, the report says so
    ranks_eviction: ClassVar[bool] = False  # its tier and score also say who may evict whom
    uses: ClassVar[tuple[type["Policy"], ...]] = ()  # switched on with it, and found by `sim.policy(kind)`

    def __init__(self, sim: Engine) -> None:
        self.sim = sim
        self.rules = sim.rules

    @classmethod
    def applies(cls, rules: Rules, world: World) -> bool:
        """By default: it is the one chosen, or else one of its keys differs from its default."""
        if cls.chosen_by:
            return bool(rules[cls.chosen_by[0]] == cls.chosen_by[1])
        return any(map(rules.is_set, cls.keys))

    @classmethod
    def missing(cls, rules: Rules, world: World) -> Remark | None:
        """The input that it lacks. It is then left out, and the report says so."""
        if cls.needs and all(getattr(spec, cls.needs) in (None, ()) for spec in world.submissions):
            return _WITHOUT[cls.needs]
        return None

    @classmethod
    def prepare(cls, rules: Rules, world: World) -> None:
        """Change the workload or the cluster, once for all draws. UsageError refuses the rules."""

    @classmethod
    def asked(cls, rules: Rules) -> tuple[str, ...]:
        """The keys by which these rules ask for it."""
        if cls.chosen_by:
            return ("=".join(cls.chosen_by),)
        return tuple(name for key in cls.keys for name in rules.spelled(key))
