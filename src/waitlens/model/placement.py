"""Rules for where a job's members may stand, towards each other and towards other jobs."""

import json
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal, NamedTuple

NODE_LEVEL = "node"


class Rule(NamedTuple):
    """A domain is the nodes with one value of the feature `level`: "rack=r1" and "rack=r2" are two of "rack".

    together    all members lie in at most `most` domains
    contiguous  its nodes are neighbours in the order of their names
    near        only in a domain that has a member with `mark`; if none has, and it has that mark itself, in any one
    apart       in no domain that has a member with `mark`, its own included: anti-affinity, or a host port
    spread      no domain has over `most` members with `mark` more than the emptiest
    """

    kind: Literal["together", "contiguous", "near", "apart", "spread"]
    name: str  # as its owner would know it: "--switches=1", "podAntiAffinity"
    level: str = NODE_LEVEL
    mark: str | None = None
    most: int = 1
    among: tuple[str, ...] = ()  # in place of a level: these features, each of which is a domain
    gives_up_after: int | None = None  # seconds of waiting


def packed(rules: Iterable[Rule]) -> str | None:
    """For the `placement` of an attempt, or the value of the setting of that name."""
    listed = [rule._asdict() for rule in rules]
    return json.dumps(listed, ensure_ascii=False) if listed else None


@lru_cache(maxsize=2**14)
def unpacked(text: str | None) -> tuple[Rule, ...]:
    return tuple(Rule(**rule | {"among": tuple(rule.get("among", ()))}) for rule in json.loads(text or "[]"))
