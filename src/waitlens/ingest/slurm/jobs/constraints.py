"""The features that a job asks of its nodes: `a100&(nvme|ssd)`, `[rack1|rack2]`, `[a*1&b*2]`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

Clauses = list[tuple[str, ...]]

_MOST_CLAUSES = 64
_DEEPEST = 8


class Constraints(NamedTuple):
    """Each is a column."""

    features: list[str] | None  # clauses that every node must meet
    all_on_one_of: list[str] | None  # in square brackets: its nodes must all have the same one of these
    counts_features: bool  # `a*2` binds only some nodes, which no clause can say


def read(text: str) -> Constraints:
    clauses = _expression(iter(re.findall(r"[&,|()\[\]]|[^&,|()\[\]\s]+", text)), 0)
    matching = re.search(r"\[([^\[\]()&,*|]+(?:\|[^\[\]()&,*|]+)+)\]", text)
    return Constraints(
        list(dict.fromkeys(map("|".join, clauses))) or None,
        matching[1].split("|") if matching else None,
        "*" in text,
    )


def _expression(tokens: Iterator[str], depth: int) -> Clauses:
    """Up to the closing bracket. Slurm reads from left to right, and neither operator binds tighter."""
    clauses: Clauses = []
    operator, before = "&", clauses
    for token in tokens:
        if token in ")]":
            break
        if token in "&,|":
            operator = token
        elif token.startswith("*"):  # the count of the bracket before it
            clauses = before if operator != "|" else []
        else:
            operand: Clauses = [] if "*" in token or token in "([" else [(token,)]
            if token in "([" and depth < _DEEPEST:
                operand = _expression(tokens, depth + 1)
            before = clauses
            either = (tuple(dict.fromkeys(one + other)) for one in before for other in operand)
            clauses = (list(either) if operator == "|" else clauses + operand)[:_MOST_CLAUSES]
    return clauses
