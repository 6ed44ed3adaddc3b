"""Selectors of nodes and of pods, as `Attempt.requires`: every clause must hold, and "|" joins its alternatives."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import islice, product

_MOST_CLAUSES = 64  # leaving clauses out can only admit more nodes
_PART = re.compile(r"(!?)([^=<>]*)([=<>]?)(.*)", re.DOTALL)
_NUMBER = re.compile(r"-?\d{1,19}")


def of_labels(labels: Mapping[str, object]) -> list[str]:
    return [f"{key}={value}" for key, value in labels.items()]


def any_of(terms: Sequence[Sequence[str]]) -> list[str]:
    """The clauses that hold where all clauses of at least one term do."""
    if len(terms) <= 1:
        return list(terms[0]) if terms else []
    picks = islice(product(*terms), _MOST_CLAUSES)
    return sorted(
        {"|".join(sorted({part for clause in pick for part in clause.split("|")})) for pick in picks}
    )


def meets(requires: Iterable[str], labels: Mapping[str, str]) -> bool:
    return all(any(_holds(part, labels) for part in clause.split("|")) for clause in requires)


def allows(requires: Iterable[str], labels: Mapping[str, str]) -> bool:
    """Whether nodes with these labels, and any others, could meet the clauses."""
    return all(
        any(_parsed(part)[1] not in labels or _holds(part, labels) for part in clause.split("|"))
        for clause in requires
    )


def comparisons(requires: Iterable[str]) -> set[str]:
    """Such as "memory>40000". Each becomes a feature of the nodes on which it holds."""
    return {part for clause in requires for part in clause.split("|") if _parsed(part)[2] in ("<", ">")}


def _holds(part: str, labels: Mapping[str, str]) -> bool:
    negated, key, sign, wanted = _parsed(part)
    if (value := labels.get(key)) is None:
        return bool(negated)
    if sign in ("<", ">"):
        is_numeric = _NUMBER.fullmatch(value) and _NUMBER.fullmatch(wanted)
        return bool(is_numeric) and (int(value) < int(wanted) if sign == "<" else int(value) > int(wanted))
    return (not sign or value == wanted) != bool(negated)


@lru_cache(maxsize=2**12)
def _parsed(part: str) -> tuple[str, ...]:
    match = _PART.fullmatch(part)
    return match.groups() if match else ("", part, "", "")
