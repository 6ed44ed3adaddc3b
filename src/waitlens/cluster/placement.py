"""Fit under rules of placement: one rack, neighbouring nodes, affinity, spread."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from waitlens.cluster.company import Company
from waitlens.cluster.fit import Caps, Gang, NodeSet, fit, indexes, nodes_of, slots, within
from waitlens.cluster.nodes import Domains
from waitlens.cluster.resources import UNBOUNDED, Amounts
from waitlens.model.placement import Rule

Free = Sequence[Amounts | None]


class Placing(NamedTuple):
    """A rule, on one fleet, for one job."""

    rule: Rule
    domains: Domains
    marks_itself: bool  # its own members have the rule's mark


class Misplaced(NamedTuple):
    """There is room, but not under this rule. In the way are the holders of these nodes, or those with the mark."""

    rule: str
    nodes: NodeSet
    mark: str | None


def fit_under(
    placings: Sequence[Placing], gang: Gang, free: Free, company: Company | None
) -> list[tuple[int, Amounts]] | None:
    """As `fit`. Without a `company`, the question is whether the gang could ever be placed."""
    if not placings:
        return fit(gang, free)
    caps = [cap for each in placings if (cap := _caps(each, gang, free, company))]
    placements = (fit(within(gang, nodes), free, caps) for nodes in _choices(placings, gang, free, company))
    return next((found for found in placements if found is not None), None)


def why_misplaced(placings: Sequence[Placing], gang: Gang, free: Free, company: Company) -> Misplaced:
    """For a gang that fits without its rules, and not under them."""
    placing = next((each for each in placings if fit_under([each], gang, free, company) is None), placings[0])
    rule, own = placing.rule, nodes_of(gang)
    if rule.kind == "apart":
        return Misplaced(rule.name, own, rule.mark if any(_present(placing, company)) else None)
    if rule.kind == "contiguous":
        return Misplaced(rule.name, own, None)
    present, room = _present(placing, company), _room(placing, gang, free)
    usable = [
        (_nearness(rule.kind, count, places), nodes & own)
        for count, places, nodes in zip(present, room, placing.domains.sets, strict=True)
        if nodes & own
    ]
    nearest = max((near for near, _ in usable), default=None)
    return Misplaced(rule.name, sum({nodes for near, nodes in usable if near == nearest}) & own or own, None)


def _nearness(kind: str, present: int, room: int) -> tuple[int, int]:
    """How close a domain comes to taking the gang. Under a spread it is the emptiest that sets the level."""
    return (0, -present - room) if kind == "spread" else (kind == "near" and present > 0, room)


def _choices(
    placings: Sequence[Placing], gang: Gang, free: Free, company: Company | None
) -> Iterator[NodeSet]:
    """The sets of nodes, in any one of which the gang may lie."""
    if not placings:
        yield nodes_of(gang)
        return
    for nodes in _choices_under(placings[0], gang, free, company):
        if nodes & nodes_of(gang):
            yield from _choices(placings[1:], within(gang, nodes), free, company)


def _choices_under(placing: Placing, gang: Gang, free: Free, company: Company | None) -> Sequence[NodeSet]:
    rule, domains = placing.rule, placing.domains.sets
    match rule.kind:
        case "together" if rule.most > 1:
            roomiest = sorted(zip(_room(placing, gang, free), domains, strict=True), reverse=True)
            return [sum(nodes for _, nodes in roomiest[: rule.most])]
        case "together":
            return domains
        case "contiguous":
            runs = groupby(
                zip(_room(placing, gang, free), domains, strict=True), key=lambda each: each[0] > 0
            )
            return [sum(nodes for _, nodes in run) for has_room, run in runs if has_room]
        case "near" if company is not None and any(present := _present(placing, company)):
            return [sum(nodes for nodes, count in zip(domains, present, strict=True) if count)]
        case "near":
            return domains if placing.marks_itself else [sum(domains)] if company is None else []
        case "spread":
            return [sum(domains)]
        case "apart":
            return [nodes_of(gang)]


def _caps(placing: Placing, gang: Gang, free: Free, company: Company | None) -> Caps | None:
    rule = placing.rule
    if rule.kind not in ("apart", "spread"):
        return None
    present = _present(placing, company)
    if rule.kind == "apart":
        return Caps(
            placing.domains.of,
            [0 if count else 1 if placing.marks_itself else UNBOUNDED for count in present],
        )
    # The emptiest domain sets the level, and can rise only as far as it has room.
    room = _room(placing, gang, free) if placing.marks_itself else [0] * len(present)
    counted = zip(present, room, placing.domains.sets, strict=True)
    level = min((count + places for count, places, nodes in counted if nodes & nodes_of(gang)), default=0)
    most = [max(0, level + rule.most - count) for count in present]
    return Caps(placing.domains.of, most if placing.marks_itself else [each and UNBOUNDED for each in most])


def _present(placing: Placing, company: Company | None) -> list[int]:
    """By domain, the members that have the rule's mark."""
    counts = [0] * len(placing.domains.sets)
    for node, members in company.marked.get(placing.rule.mark or "", {}).items() if company else ():
        if node in placing.domains.of:
            counts[placing.domains.of[node]] += members
    return counts


def _room(placing: Placing, gang: Gang, free: Free) -> list[int]:
    """By domain, how many of the gang's largest members it has room for."""
    members, counts = max(gang, key=lambda members: members.shape), [0] * len(placing.domains.sets)
    for node in indexes(members.nodes):
        if (room := free[node]) and node in placing.domains.of:
            counts[placing.domains.of[node]] += slots(room, members.shape, members.share_nodes)
    return counts
