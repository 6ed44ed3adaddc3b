"""Classes of jobs, and the facts about them that logs rarely hold."""

from collections import Counter
from collections.abc import Callable
from math import ceil
from typing import Any, Final, NamedTuple

from waitlens.model.wording import count, duration
from waitlens.replay.keys import Key, Rules
from waitlens.replay.policies.parts.selection import condition_keys, named, report, select
from waitlens.replay.policy import Policy
from waitlens.replay.world import Submission, World


class _Fact(NamedTuple):
    key: Key
    field: str  # of Submission
    phrase: Callable[[Any], str]
    value: Callable[[Any, Submission], Any] = lambda given, spec: given


_FACTS: Final = (
    _Fact(Key("class.*.value", "number", None, "What a job is worth."), "value", "a value of {:g}".format),
    _Fact(
        Key("class.*.deadline", "seconds", None, "A job should end this long after its submission."),
        "deadline",
        lambda given: f"a deadline {duration(given)} after submission",
        lambda given, spec: int(spec.submitted_at + given),
    ),
    _Fact(
        Key("class.*.checkpoint", "seconds", None, "Time between a job's checkpoints.", least=1),
        "checkpoint_seconds",
        lambda given: f"a checkpoint every {duration(given)}",
    ),
    _Fact(
        Key("class.*.interruptible", "flag", None, "Whether a job may be preempted."),
        "interruptible",
        lambda given: f"that preemption is {'' if given else 'not '}allowed",
    ),
    _Fact(
        Key("class.*.elastic", "number", None, "The least share of its GPUs that a job can run on.", most=1),
        "min_gpus",
        "that {:.0%} of the GPUs would do".format,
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
        f"For {count(jobs, 'job')} of class {name}, the policy assumes {fact.phrase(given[name])}."
        for name, jobs in sorted(assumed.items())
    ]
