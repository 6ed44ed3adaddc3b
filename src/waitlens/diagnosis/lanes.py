"""What the swimlanes show of one job."""

from collections import defaultdict
from typing import NamedTuple

from waitlens.diagnosis import history
from waitlens.diagnosis.delay import Delay
from waitlens.diagnosis.job import Life
from waitlens.model.records import Node, Outage, Reservation
from waitlens.model.stretch import Stretch
from waitlens.store.reads import around, idle
from waitlens.store.reads.job import Event
from waitlens.timeline.line import Place
from waitlens.timeline.moment import nodes_of_job, supply

_POINTS, _COMPACT_POINTS = 160, 50
_NODE_ROWS = 12
_HOLDINGS = 1200  # more would be too thin to see
_BANDS, _COLUMNS = 40, 120  # the overview of the nodes that have no row
_SHORTEST_VIEW = 30

Held = around.Held
Stall = idle.Stall


class View(NamedTuple):
    """The period shown of one job. Two jobs line up at their origins."""

    origin: int
    began: int
    ended: int

    @property
    def period(self) -> tuple[int, int]:
        return self.began, self.ended

    def cut(self, began: int, ended: int | None) -> tuple[int, int]:
        return max(began, self.began), self.ended if ended is None else min(ended, self.ended)

    def overlaps(self, began: int, ended: int | None) -> bool:
        return began < self.ended and (ended is None or ended > self.began)


class NodeRow(NamedTuple):
    node: Node
    holdings: list[Held]
    outages: list[Outage]


class Overview(NamedTuple):
    """The percentage held of each band of nodes, sampled over time."""

    nodes: int
    step: float
    held: list[list[int]]


class Column(NamedTuple):
    life: Life
    view: View
    known_until: int
    stretches: list[Stretch]
    stalls: list[Stall]
    events: list[Event]
    overtakers: list[around.Overtaker]
    places: list[Place]
    supply: list[tuple[int, float, float]]  # time, what was free to it, and the most that it could have had
    reservations: list[Reservation]  # on its nodes
    nodes: list[NodeRow]
    other_nodes: Overview | None


def columns(life: Life, delay: Delay | None, reference: Life | None, *, compact: bool) -> list[Column]:
    """Both jobs over one span. They are aligned at submission, or at their ends if release was slow."""
    jobs = [life] if reference is None else [life, reference]
    at_end = delay is not None and delay.segment == "release" and _ran_long(life, delay)
    origins = [(one.job.ended_at if at_end else None) or one.job.submitted_at for one in jobs]
    needs = [_last_delay(one, at_end) - origin for one, origin in zip(jobs, origins, strict=True)]
    stalls = [idle.stalls(one.store, one.job_no) for one in jobs]
    # The whole run would squeeze a wait out of sight, so it is shown only if it lost more.
    if sum(stall.ended_at - stall.began_at for stall in stalls[0]) > (delay.seconds if delay else 0):
        needs[0] = max(needs[0], stalls[0][-1].ended_at - origins[0])
    span = max(_SHORTEST_VIEW, round(1.12 * max(needs)))
    lead = max(1, span // 25)
    spans = [span, *(min(span, max(round(1.12 * need), span // 2)) for need in needs[1:])]
    return [
        _column(one, View(origin, origin - lead, origin + own), delay if one is life else None, its, compact)
        for one, origin, own, its in zip(jobs, origins, spans, stalls, strict=True)
    ]


def _ran_long(life: Life, delay: Delay) -> bool:
    return (life.job.ended_at or 0) - life.job.submitted_at > 4 * delay.seconds


def _last_delay(life: Life, at_end: bool) -> int:
    """When its last delay ended. A release counts only if the run before it does not dwarf the rest."""
    began = life.job.submitted_at
    before = max((s.ended_at for s in life.stretches if s.cause and s.segment != "release"), default=began)
    releases = [stretch for stretch in life.stretches if stretch.segment == "release"]
    if releases and (
        at_end or releases[-1].began_at - began <= max(4 * releases[-1].seconds, 1.3 * (before - began))
    ):
        return max(before, releases[-1].ended_at)
    return max(before, life.job.ended_at or began) if at_end else before


def _column(life: Life, view: View, delay: Delay | None, stalls: list[Stall], compact: bool) -> Column:
    store, known_until = life.store, min(view.ended, life.store.as_of)
    names = nodes_of_job(store, life.job_no, delay.focus.began_at if delay else life.job.submitted_at)
    nodes = {node.name: node for node in life.site.fleet.nodes if not node.is_pool}
    usable = {name: nodes[name] for name in [*_ran_on(life), *names] if name in nodes}
    rows = [] if compact else _chosen(life, delay, list(usable.values()))
    return Column(
        life,
        view,
        known_until,
        stretches=[
            stretch for stretch in life.stretches if view.overlaps(stretch.began_at, stretch.ended_at)
        ],
        stalls=[stall for stall in stalls if view.overlaps(stall.began_at, stall.ended_at)],
        events=[event for event in life.events if view.began <= event.happened_at <= view.ended],
        overtakers=history.overtakers(life),
        places=[] if compact else history.places(life),
        supply=supply(store, life.job_no, view.began, known_until, _COMPACT_POINTS if compact else _POINTS),
        reservations=[
            one
            for one in life.site.reservations
            if view.overlaps(one.began_at, one.ended_at) and not usable.keys().isdisjoint(one.nodes or ())
        ],
        nodes=_node_rows(life, view, rows) if rows else [],
        other_nodes=None
        if compact
        else _overview(life, view, [one for one in usable.values() if one not in rows]),
    )


def _ran_on(life: Life) -> list[str]:
    return [name for attempt in life.attempts for name in attempt.node_names or ()]


def _chosen(life: Life, delay: Delay | None, usable: list[Node]) -> list[Node]:
    """The nodes that get a row: those at fault, then half from where it ran, then the blockers'."""
    at_fault = {"node_unavailable": "unavailable", "reservation": "reserved", "unreleased": "unreleased"}
    telling = delay.nodes(at_fault.get(delay.cause, ""))[: _NODE_ROWS // 3] if delay else []
    telling += _ran_on(life)[: _NODE_ROWS // 2]
    blockers = delay.blockers.heaviest[:_NODE_ROWS] if delay else []
    telling += [name for blocker in blockers for name in blocker.nodes[:2]]
    rank = {name: place for place, name in enumerate(dict.fromkeys(telling))}
    chosen = sorted(usable, key=lambda node: rank.get(node.name, len(rank)))[:_NODE_ROWS]
    return sorted(chosen, key=lambda node: node.name)


def _node_rows(life: Life, view: View, nodes: list[Node]) -> list[NodeRow]:
    held, out = defaultdict(list), defaultdict(list)
    for one in around.held_on(life.store, [node.name for node in nodes], view.period, life.job_no, _HOLDINGS):
        held[one.node].append(one)
    for outage in life.site.outages:
        if view.overlaps(outage.began_at, outage.ended_at):
            out[outage.node].append(outage)
    return [NodeRow(node, held[node.name], out[node.name]) for node in nodes]


def _overview(life: Life, view: View, nodes: list[Node]) -> Overview | None:
    if not nodes:
        return None
    nodes = sorted(nodes, key=lambda node: node.name)
    size, resource = -(-len(nodes) // _BANDS), "gpus" if life.job.gpus else "cpus"
    bands = [nodes[start : start + size] for start in range(0, len(nodes), size)]
    held = around.held_by_band(
        life.store, [node.name for node in nodes], size, resource, view.period, _COLUMNS
    )
    totals = [sum(getattr(node, resource) or 0 for node in band) or 1 for band in bands]
    shares = [
        [min(100, round(100 * held.get((band, column), 0) / total)) for column in range(_COLUMNS)]
        for band, total in enumerate(totals)
    ]
    return Overview(len(nodes), (view.ended - view.began) / _COLUMNS, shares)
