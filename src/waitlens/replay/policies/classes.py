"""Classes of jobs: the facts about them that logs rarely hold, and exceptions for them."""

from collections import Counter
from collections.abc import Callable
from math import ceil, inf
from typing import Any, Final, NamedTuple

from waitlens.model.errors import UsageError
from waitlens.replay.job import Job
from waitlens.replay.keys import Key, Rules
from waitlens.replay.policies.parts.selection import condition_keys, named, of_class, report, select
from waitlens.replay.policies.parts.windows import moment
from waitlens.replay.policy import LEVEL, MOST_LEVELS, Policy
from waitlens.replay.remarks import Remark, job_count, remark, seconds
from waitlens.replay.world import Submission, World


class _Fact(NamedTuple):
    key: Key
    field: str  # of Submission
    phrase: Callable[[Any], Remark]
    value: Callable[[Any, Submission], Any] = lambda given, spec: given


_FACTS: Final = (
    _Fact(
        Key("class.*.value", "number", None, "What a job is worth."),
        "value",
        lambda given: remark("fact_value", value=given),
    ),
    _Fact(
        Key("class.*.deadline", "seconds", None, "A job should end this long after its submission."),
        "deadline",
        lambda given: remark("fact_deadline", time=seconds(given)),
        lambda given, spec: int(spec.submitted_at + given),
    ),
    _Fact(
        Key("class.*.checkpoint", "seconds", None, "Time between a job's checkpoints.", least=1),
        "checkpoint_seconds",
        lambda given: remark("fact_checkpoint", time=seconds(given)),
    ),
    _Fact(
        Key("class.*.interruptible", "flag", None, "Whether a job may be preempted."),
        "interruptible",
        lambda given: remark("fact_interruptible" if given else "fact_uninterruptible"),
    ),
    _Fact(
        Key("class.*.elastic", "number", None, "The least share of its GPUs that a job can run on.", most=1),
        "min_gpus",
        lambda given: remark("fact_elastic", percent=round(100 * given)),
        lambda given, spec: max(1, ceil(round(given * spec.request.gpus, 6))),
    ),
)


class Classes(Policy):
    """A job may be in several. A recorded fact comes first, then that of its narrowest class."""

    keys = (*condition_keys("class"), *(fact.key for fact in _FACTS))

    @classmethod
    def applies(cls, rules: Rules, world: World) -> bool:
        return bool(named("class", rules))

    @classmethod
    def prepare(cls, rules: Rules, world: World) -> None:
        classes = select("class", rules, world)
        for each in classes:
            report("class", each, len(each.members), world)
        world.rewrite(
            lambda spec: spec._replace(
                classes=tuple(each.name for each in classes if spec.no in each.members)
            )
        )
        for fact in _FACTS:
            if rules.is_set(fact.key):
                _assume(fact, rules.each(fact.key.name), world)


def _assume(fact: _Fact, given: dict[str, Any], world: World) -> None:
    assumed: Counter[str] = Counter()

    def filled(spec: Submission) -> Submission:
        name = next((name for name in spec.classes if given.get(name) is not None), None)
        if name is None or getattr(spec, fact.field) is not None:
            return spec
        assumed[name] += 1
        return spec._replace(**{fact.field: fact.value(given[name], spec)})

    world.rewrite(filled)
    world.assumptions += [
        remark("class_assumes", jobs=job_count(jobs), name=name, fact=fact.phrase(given[name]))
        for name, jobs in sorted(assumed.items())
    ]


class Exceptions(Policy):
    """An exception lifts a class of jobs, until it expires."""

    ranks_eviction = True

    keys = (
        Key(
            "class.*.boost",
            "integer",
            None,
            "Levels that its jobs rise.",
            least=-MOST_LEVELS,
            most=MOST_LEVELS,
        ),
        Key("class.*.boost_from", "text", None, "When the boost begins, such as 2026-03-01."),
        Key("class.*.boost_until", "text", None, "When the boost expires."),
    )

    @classmethod
    def missing(cls, rules: Rules, world: World) -> Remark | None:
        ends = [ended for _, ended in _periods(rules, world).values()]
        if not ends:
            return remark("no_boost")
        return None if max(ends) > world.began else remark("boosts_expired")

    @classmethod
    def prepare(cls, rules: Rules, world: World) -> None:
        for name, (began, ended) in _periods(rules, world).items():
            if ended <= began:
                raise UsageError(
                    f"The boost of class {name} would never apply. "
                    f"Set class.{name}.boost_until later than boost_from; a date alone means its 00:00."
                )

    def begin(self) -> None:
        self._boosts: dict[str, int | None] = {}
        for name, (began, ended) in _periods(self.rules, self.sim.world).items():
            if ended > self.sim.now:
                self.sim.at(began, self._set, name, self.rules.of("class.*.boost", name))
                self.sim.at(ended, self._set, name, None)

    def _set(self, name: str, boost: int | None) -> None:
        self._boosts[name] = boost
        self.sim.rerank()

    def tier(self, job: Job) -> float:
        return float((of_class(self._boosts, job.spec) or 0) * LEVEL)


def _periods(rules: Rules, world: World) -> dict[str, tuple[float, float]]:
    def when(key: str, name: str, otherwise: float) -> float:
        text = rules.of(f"class.*.{key}", name)
        return otherwise if text is None else moment(f"class.{name}.{key}", text, world.zone)

    boosted = (name for name, boost in rules.each("class.*.boost").items() if boost)
    return {name: (when("boost_from", name, -inf), when("boost_until", name, inf)) for name in boosted}
