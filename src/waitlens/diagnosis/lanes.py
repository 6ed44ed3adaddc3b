"""What the swimlanes show of one job. Times are seconds from `origin`, so that two jobs line up."""

from collections import Counter, defaultdict
from dataclasses import asdict, dataclass
from typing import Any

from waitlens.diagnosis.delay import Delay
from waitlens.diagnosis.history import overtaken
from waitlens.diagnosis.job import Life
from waitlens.diagnosis.place import places
from waitlens.model.records import Node
from waitlens.timeline.moment import nodes_of_job, supply

_POINTS, _COMPACT_POINTS = 160, 50
_NODE_ROWS = 12
_HOLDINGS = 1200  # more would be too thin to see
_BANDS, _COLUMNS = 40, 120  # the overview of the nodes that have no row
_OVERTAKERS = 150
_SHORTEST_VIEW = 30


@dataclass(frozen=True)
class _View:
    """The period shown of one job."""

    origin: int
    began: int
    ended: int

    def cut(self, began: int, ended: int | None) -> dict[str, int]:
        ended = self.ended if ended is None else min(ended, self.ended)
        return {"from": max(began, self.began) - self.origin, "to": ended - self.origin}

    def overlaps(self, began: int, ended: int | None) -> bool:
        return began < self.ended and (ended is None or ended > self.began)


def lanes(life: Life, delay: Delay | None, reference: Life | None, *, compact: bool) -> dict[str, Any]:
    """Both jobs over one span. They are aligned at submission, or at their ends if release was slow."""
    jobs = [life] if reference is None else [life, reference]
    at_end = delay is not None and delay.segment == "release" and _ran_long(life, delay)
    origins = [(one.job.ended_at if at_end else None) or one.job.submitted_at for one in jobs]
    needs = [_last_delay(one, at_end) - origin for one, origin in zip(jobs, origins, strict=True)]
    span = max(_SHORTEST_VIEW, round(1.12 * max(needs)))
    lead = max(1, span // 25)
    spans = [span, *(min(span, max(round(1.12 * need), span // 2)) for need in needs[1:])]
    views = [_View(origin, origin - lead, origin + own) for origin, own in zip(origins, spans, strict=True)]
    return {
        "aligned_on": "end" if at_end else "submission",
        "columns": [
            _column(one, view, delay if one is life else None, compact)
            for one, view in zip(jobs, views, strict=True)
        ],
    }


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


def _column(life: Life, view: _View, delay: Delay | None, compact: bool) -> dict[str, Any]:
    store, job = life.store, life.job
    known_until = min(view.ended, store.as_of)
    names = nodes_of_job(store, life.job_no, delay.focus.began_at if delay else job.submitted_at)
    nodes = {node.name: node for node in life.site.fleet.nodes if not node.is_pool}
    usable = [nodes[name] for name in dict.fromkeys([*_ran_on(life), *names]) if name in nodes]
    in_line = [] if compact else places(life.site, life.job_no, life.competing, _POINTS // 4)
    points = _COMPACT_POINTS if compact else _POINTS
    overtakers = overtaken(life, _OVERTAKERS)
    return {
        "job": job.job_id,
        "from": view.began - view.origin,
        "to": view.ended - view.origin,
        "origin_at": view.origin,
        "known_until": known_until - view.origin,
        "unit": "GPUs" if job.gpus else "CPUs",
        "wanted": job.gpus or job.cpus,
        "stretches": [
            asdict(s) | view.cut(s.began_at, s.ended_at)
            for s in life.stretches
            if view.overlaps(s.began_at, s.ended_at)
        ],
        "attempts": [attempt.submitted_at - view.origin for attempt in life.attempts],
        "events": [
            asdict(event) | {"time": event.happened_at - view.origin}
            for event in life.events
            if view.began <= event.happened_at <= view.ended
        ],
        "overtakers": [one | {"time": one["started_at"] - view.origin} for one in overtakers["jobs"]]
        if overtakers
        else [],
        "places": [one | {"time": one["at"] - view.origin} for one in in_line],
        "supply": [
            {"time": at - view.origin, "free": free, "largest": largest}
            for at, free, largest in supply(store, life.job_no, view.began, known_until, points)
        ],
        "reservations": _reservations(life, view, {node.name for node in usable}),
        **({} if compact else _occupancy(life, view, delay, usable)),
    }


def _occupancy(life: Life, view: _View, delay: Delay | None, usable: list[Node]) -> dict[str, Any]:
    rows = _chosen(life, delay, usable)
    return {
        "nodes": _node_rows(life, view, delay, rows),
        "other_nodes": _overview(life, view, [node for node in usable if node not in rows]),
    }


def _ran_on(life: Life) -> list[str]:
    return [name for attempt in life.attempts for name in attempt.node_names or ()]


def _chosen(life: Life, delay: Delay | None, usable: list[Node]) -> list[Node]:
    """The nodes that get a row: those at fault, then half from where it ran, then the blockers'."""
    verdicts = delay.moment.nodes_by_verdict if delay and delay.moment else {}
    at_fault = {"node_unavailable": "unavailable", "reservation": "reserved", "unreleased": "unreleased"}
    telling = verdicts.get(at_fault.get(delay.cause, ""), [])[: _NODE_ROWS // 3] if delay else []
    telling += _ran_on(life)[: _NODE_ROWS // 2]
    blockers = delay.blockers.heaviest[:_NODE_ROWS] if delay else []
    telling += [name for blocker in blockers for name in blocker.nodes[:2]]
    rank = {name: place for place, name in enumerate(dict.fromkeys(telling))}
    chosen = sorted(usable, key=lambda node: rank.get(node.name, len(rank)))[:_NODE_ROWS]
    return sorted(chosen, key=lambda node: node.name)


def _reservations(life: Life, view: _View, names: set[str]) -> list[dict[str, Any]]:
    return [
        {
            "name": one.name,
            "nodes": sorted(shared),
            "for": ["maintenance"] if one.maintenance else one.tenants or one.owners or [],
        }
        | view.cut(one.began_at, one.ended_at)
        for one in life.site.reservations
        if view.overlaps(one.began_at, one.ended_at) and (shared := names.intersection(one.nodes or ()))
    ]


def _node_rows(life: Life, view: _View, delay: Delay | None, nodes: list[Node]) -> list[dict[str, Any]]:
    blockers = {blocker.job_no for blocker in delay.blockers.heaviest} if delay else set()
    holdings = life.store.dicts(
        """select node, job_no, job_id as job, tenant, owner, held.gpus, held.cpus, held.memory_mb,
            began_at, held.ended_at, released_at
        from (from internal.holdings where cluster = $cluster and node in (select unnest($names::text[]))
            and began_at < $ended and released_at > $began
            order by job_no = $job_no desc, least(released_at, $ended) - greatest(began_at, $began) desc
            limit $most) held
        join internal.jobs using (job_no) order by began_at, job_no""",
        names=[node.name for node in nodes],
        job_no=life.job_no,
        began=view.began,
        ended=view.ended,
        most=_HOLDINGS,
    )
    on_node = defaultdict(list)
    for held in holdings:
        role = (
            "self" if held["job_no"] == life.job_no else "blocker" if held["job_no"] in blockers else "other"
        )
        ending = {"worked_until": min(held["ended_at"], view.ended) - view.origin}
        on_node[held["node"]].append(
            held | {"role": role} | ending | view.cut(held["began_at"], held["released_at"])
        )
    return [
        {
            "name": node.name,
            "gpus": node.gpus,
            "cpus": node.cpus,
            "gpu_model": node.gpu_model,
            "holdings": on_node[node.name],
            "outages": [
                {"state": outage.state, "reason": outage.reason} | view.cut(outage.began_at, outage.ended_at)
                for outage in life.site.outages
                if outage.node == node.name and view.overlaps(outage.began_at, outage.ended_at)
            ],
        }
        for node in nodes
    ]


def _overview(life: Life, view: _View, nodes: list[Node]) -> dict[str, Any] | None:
    """The percentage held of each band of nodes, sampled over time."""
    if not nodes:
        return None
    nodes = sorted(nodes, key=lambda node: node.name)
    size = -(-len(nodes) // _BANDS)
    bands = [nodes[start : start + size] for start in range(0, len(nodes), size)]
    resource = "gpus" if life.job.gpus else "cpus"
    step = (view.ended - view.began) / _COLUMNS
    held = Counter[tuple[int, int]]()
    for band, column, amount in life.store.rows(
        f"""select band, slot, sum(amount) from (
            select (position - 1) // $size as band, {resource} as amount, unnest(range(
                greatest(0, ceil((began_at - $began) / $step - 0.5))::int,
                least({_COLUMNS}, ceil((released_at - $began) / $step - 0.5))::int)) as slot
            from internal.holdings join unnest($names::text[]) with ordinality listed(node, position) using (node)
            where cluster = $cluster and began_at < $ended and released_at > $began) group by all""",
        names=[node.name for node in nodes],
        size=size,
        began=view.began,
        ended=view.ended,
        step=step,
    ):
        held[band, column] = amount or 0
    totals = [sum(getattr(node, resource) or 0 for node in band) or 1 for band in bands]
    return {
        "count": len(nodes),
        "bands": [[band[0].name, band[-1].name] for band in bands],
        "step": step,
        "held": [
            [min(100, round(100 * held[band, column] / total)) for column in range(_COLUMNS)]
            for band, total in enumerate(totals)
        ],
    }
