"""The ways in which jobs are grouped. Every job is in exactly one group of each."""

from dataclasses import dataclass
from itertools import pairwise

from waitlens.review.scope import Scope

UNNAMED = "(none)"

_SIZE_STEPS = {"gpus": (1, 4, 8, 32, 128, 512), "cpus": (1, 16, 128, 1024, 8192)}
_MOST_PRIORITY_LEVELS = 8


@dataclass(frozen=True)
class Grouping:
    """SQL over the `jobs` view."""

    name: str
    order: str = "-sum(wait_seconds)"  # an aggregate


def groupings(scope: Scope) -> dict[str, Grouping]:
    """They depend on the whole store, so that two periods have the same groups."""
    named = {by: _named(by) for by in ("tenant", "project", "queue", "job_type")}
    model = Grouping(f"if(gpus > 0, coalesce(gpu_model, '(any)'), '{UNNAMED}')")
    return {**named, "size": by_size(scope), "gpu_model": model, "priority": _priority(scope)}


def _named(column: str, order: str = Grouping.order) -> Grouping:
    return Grouping(f"coalesce({column}, '{UNNAMED}')", order)


def by_size(scope: Scope) -> Grouping:
    """By GPUs, and a job without any by its CPUs."""
    cases = []
    for size, steps in _SIZE_STEPS.items():
        unit = size[:3].upper() + "s"
        only = " (no GPU)" if size != scope.size else ""
        cases.append(f"when {size} > {steps[-1]} then 'over {steps[-1]:,} {unit}{only}'")
        for high, low in pairwise(reversed(steps)):
            cases.append(f"when {size} > {low} then '{low + 1:,}-{high:,} {unit}{only}'")
        cases.append(f"when {size} > 0 then '1 {unit[:-1]}{only}'")
    return _named(f"case {' '.join(cases)} end", "max(nullif(gpus, 0)), max(cpus)")


def _priority(scope: Scope) -> Grouping:
    """By class where jobs have several; else by value, or by quartile where there are many values."""
    found = scope.one("""
        select count(distinct qos) as classes, count(distinct priority) as levels,
            quantile_disc(priority, [0.25, 0.5, 0.75]) as quartiles
        from jobs where cluster = $cluster""")
    highest_first = "-avg(priority)"
    if found["classes"] > 1 or not found["levels"]:
        return _named("qos", highest_first)
    if found["levels"] <= _MOST_PRIORITY_LEVELS:
        return _named("format('{:.12g}', priority)", highest_first)
    edges = sorted(set(found["quartiles"]))
    cases = [f"when priority <= {edges[0]!r} then 'up to {edges[0]:,.12g}'"]
    cases += [
        f"when priority <= {high!r} then '{low:,.12g} to {high:,.12g}'" for low, high in pairwise(edges)
    ]
    cases += [f"when priority > {edges[-1]!r} then 'over {edges[-1]:,.12g}'"]
    return _named(f"case {' '.join(cases)} end", highest_first)
