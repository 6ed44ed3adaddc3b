"""The conditions by which a class or a lane picks its jobs."""

from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import partial
from math import ceil, inf
from typing import Any, Final, NamedTuple

from waitlens.model.errors import UsageError
from waitlens.replay.keys import Key, Rules
from waitlens.replay.remarks import Amount, Remark, job_count, remark, seconds
from waitlens.replay.world import Submission, World, unknown_name

_LABELS: Final = {
    "tenants": "tenant",
    "owners": "owner",
    "queues": "queue",
    "qos": "qos",
    "projects": "project",
    "jobs": "job_id",
}
_BANDS: Final = ("priority", "value")
_PATTERNS: Final = {"names": "name", "types": "job_type"}


class Condition(NamedTuple):
    phrase: Remark
    holds: Callable[[Submission], bool]


class Selection(NamedTuple):
    name: str
    conditions: tuple[Remark, ...]
    members: set[int]  # by `Submission.no`


def condition_keys(scope: str) -> tuple[Key, ...]:
    return (
        *(Key(f"{scope}.*.{key}", "names", (), f"Takes jobs by {field}.") for key, field in _LABELS.items()),
        *(
            Key(f"{scope}.*.{key}", "names", (), f"Takes jobs by {field}; * and ? are wildcards.")
            for key, field in _PATTERNS.items()
        ),
        Key(f"{scope}.*.min_size", "number", None, "Takes jobs of at least this many GPUs (or CPUs)."),
        Key(f"{scope}.*.max_size", "number", None, "Takes jobs of at most this many GPUs (or CPUs)."),
        Key(f"{scope}.*.min_time", "seconds", None, "Takes jobs whose time limit is at least this."),
        Key(f"{scope}.*.max_time", "seconds", None, "Takes jobs whose time limit is at most this."),
        *(
            Key(
                f"{scope}.*.{bound}_{field}",
                "number",
                None,
                f"Takes jobs whose {field} is {how} this.",
                least=None,
            )
            for field in _BANDS
            for bound, how in (("min", "at least"), ("max", "at most"))
        ),
        Key(f"{scope}.*.shortest", "number", None, "Takes this share of the jobs, by time limit.", most=1),
        Key(f"{scope}.*.largest", "number", None, "Takes this share of the jobs, by size.", most=1),
        Key(f"{scope}.*.all", "flag", False, "Takes every job."),
    )


def named(scope: str, rules: Rules) -> list[str]:
    """The classes or lanes that any key mentions."""
    prefix = f"{scope}."
    return sorted(
        {key.removeprefix(prefix).rpartition(".")[0] for key in rules.values if key.startswith(prefix)}
    )


def select(scope: str, rules: Rules, world: World) -> list[Selection]:
    """Each class or lane with the jobs that meet all of its conditions, the one with the fewest first."""
    selections = []
    for name in named(scope, rules):
        conditions = list(_conditions(scope, name, rules, world))
        if not conditions:
            raise UsageError(
                f"Nothing says which jobs are in {scope} {name}. Check its spelling, or give it a condition, "
                f"such as {scope}.{name}.tenants, {scope}.{name}.max_size or {scope}.{name}.all=true."
            )
        members = world.submissions
        for condition in conditions:
            members = list(filter(condition.holds, members))
        phrase = tuple(condition.phrase for condition in conditions)
        selections.append(Selection(name, phrase, {spec.no for spec in members}))
    return sorted(selections, key=lambda selection: len(selection.members))


def report(scope: str, selection: Selection, jobs: int, world: World) -> None:
    name, conditions = selection.name, selection.conditions
    if jobs:
        code = "lane_has" if scope == "lane" else "class_has"
        world.assumptions.append(remark(code, name=name, conditions=conditions, jobs=job_count(jobs)))
    else:
        code = "lane_empty" if scope == "lane" else "class_empty"
        world.lacks.append(remark(code, name=name, conditions=conditions))


def _conditions(scope: str, name: str, rules: Rules, world: World) -> Iterator[Condition]:
    def given(key: str) -> Any:
        return rules.of(f"{scope}.*.{key}", name)

    yield from (_one_of(field, given(key), world) for key, field in _LABELS.items() if given(key))
    yield from (_like(field, given(key)) for key, field in _PATTERNS.items() if given(key))
    unit = world.unit

    def size(spec: Submission) -> float:
        return spec.request.gpus if unit == "gpus" else spec.request.cpus or 0

    def time(spec: Submission) -> float:
        return spec.time_limit or inf

    least_size, most_time = given("min_size"), given("max_time")
    if (share := given("largest")) is not None:
        least_size = max(least_size or 0, -_cut([-size(spec) for spec in world.submissions], share))
    if (share := given("shortest")) is not None:
        if limits := [spec.time_limit for spec in world.submissions if spec.time_limit]:
            most_time = min(_cut(limits, share), inf if most_time is None else most_time)
        else:
            yield Condition(remark("if_time_limit"), lambda spec: False)
    yield from _within(size, least_size, given("max_size"), lambda amount: Amount(amount, unit))
    yield from _within(
        time, given("min_time"), most_time, lambda limit: remark("of_time_limit", time=seconds(limit))
    )
    for field in _BANDS:
        spell = partial(_band, field)
        yield from _within(partial(_field, field), given(f"min_{field}"), given(f"max_{field}"), spell)
    if given("all"):
        yield Condition(remark("if_any"), lambda spec: True)


def _field(name: str, spec: Submission) -> float:
    return float(getattr(spec, name) or 0)


def _band(field: str, value: float) -> Remark:
    return remark("of_value" if field == "value" else "of_priority", number=value)


def _one_of(field: str, names: tuple[str, ...], world: World) -> Condition:
    known, wanted, noun = world.names(field), set(names), field.removesuffix("_id")
    unknown = sorted(wanted - known)
    if unknown and (
        field != "job_id" or wanted.isdisjoint(known)
    ):  # a list of jobs may reach past the period
        raise unknown_name(unknown[0], noun, known)
    return Condition(remark("if_named", field=noun, names=names), lambda spec: getattr(spec, field) in wanted)


def _like(field: str, patterns: tuple[str, ...]) -> Condition:
    return Condition(
        remark("if_named", field=field.replace("_", " "), names=patterns),
        lambda spec: any(fnmatchcase(getattr(spec, field) or "", pattern) for pattern in patterns),
    )


def _within(
    measure: Callable[[Submission], float],
    least: float | None,
    most: float | None,
    spell: Callable[[float], Amount | Remark],
) -> Iterator[Condition]:
    if least is not None:
        yield Condition(remark("if_at_least", amount=spell(least)), lambda spec: measure(spec) >= least)
    if most is not None:
        yield Condition(remark("if_at_most", amount=spell(most)), lambda spec: measure(spec) <= most)


def _cut(values: Sequence[float], share: float) -> float:
    """The value that this share of them does not exceed."""
    return sorted(values)[max(ceil(share * len(values)) - 1, 0)] if values else 0


def of_class(settings: dict[Any, Any], spec: Submission) -> Any:
    """What the job's narrowest class sets, of `rules.each("class.*.KEY")`, or None."""
    return next((settings[name] for name in spec.classes if settings.get(name) is not None), None)
