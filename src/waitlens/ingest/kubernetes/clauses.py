"""Node selectors as `Attempt.requires`: every clause must hold, and "|" joins a clause's alternatives."""

from collections.abc import Mapping, Sequence
from itertools import islice, product

_MOST_CLAUSES = 64  # leaving clauses out can only admit more nodes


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


def allows(requires: Sequence[str], labels: Mapping[str, str]) -> bool:
    """Whether nodes with these labels, and any others, could meet the clauses."""

    def possible(part: str) -> bool:
        key, has_value, value = part.removeprefix("!").partition("=")
        return key not in labels or (not has_value or labels[key] == value) != part.startswith("!")

    return all(any(map(possible, clause.split("|"))) for clause in requires)
