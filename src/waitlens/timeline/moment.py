"""What one waiting job faced at an instant, worked out node by node."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from waitlens.cluster.company import Company
from waitlens.cluster.fit import Members, indexes, nodes_of, slots
from waitlens.cluster.limits import Check, broken_checks
from waitlens.cluster.nodes import in_force
from waitlens.cluster.resources import CPUS, GPUS, MEMORY, replaced
from waitlens.model.stretch import NODE_VERDICTS, Moment, RuleHit
from waitlens.store.open import Store
from waitlens.store.reads import usage, waiting
from waitlens.store.reads.waiting import WaitingAttempt
from waitlens.timeline.candidates import CandidateFinder, Candidates
from waitlens.timeline.edits import as_asked
from waitlens.timeline.eras import Eras
from waitlens.timeline.meters import open_budgets
from waitlens.timeline.node_state import NodeState, free_now, free_once_released, states_at
from waitlens.timeline.room import PlainRoom, arrivals
from waitlens.timeline.site import Site, load_site


def moment(store: Store, job_no: int, at: int) -> Moment | None:
    """None where the cluster's state is not known, unless a limit held the job."""
    site = load_site(store)
    attempt = _as_at(site, site.waits_of(job_no), at)
    hits = rule_hits(site, attempt, at)
    candidates = None if Eras(site).at(at).blind else _candidates(site, attempt, at)
    if candidates is None:
        request = attempt.request
        unit, wanted = ("gpus", request.gpus) if request.gpus else ("cpus", request.cpus or 0)
        return Moment(at, unit, wanted, request.nodes, rule_hits=hits) if hits else None

    fleet, place, company = site.fleet, candidates.unit, Company()
    # What a gang's first members hold is free to it. What independent ones hold is at work.
    [states] = states_at(site, [at], without_job=-1 if attempt.independent else job_no)
    for time, node_no, marks, sharer, number in arrivals(
        site, [each.rule.mark for each in candidates.placings if each.rule.mark], at, at + 1
    ):
        if time == at:
            company.add(node_no, marks, sharer, number)
    room, usable = PlainRoom(candidates, states, fleet.capacity, company), nodes_of(candidates.open)
    verdicts, short_of = defaultdict(list), defaultdict(list)
    for index in indexes(fleet.serving(attempt.request.queues) | nodes_of(candidates.whole)):
        if in_force(node := fleet.nodes[index], at):
            verdict, lacking = _verdict(site, attempt, room, index)
            verdicts[verdict].append(node.name)
            for name in lacking:
                short_of[name].append(node.name)

    def shown(amount: int) -> float:
        return fleet.layout.shown(place, amount)

    free = ((fleet.nodes[index].name, free_now(states[index])) for index in indexes(usable))
    wide_unit = GPUS if place in fleet.layout.models.values() else place
    elsewhere = (free_now(states[index]) for index in indexes(nodes_of(candidates.wide)))
    return Moment(
        at=at,
        unit=fleet.layout.names[place],
        wanted=shown(candidates.total),
        members=sum(members.number for members in candidates.whole),
        free=shown(room.free(usable)),
        largest=shown(_largest(room)),
        free_by_node={name: shown(amounts[place]) for name, amounts in free if amounts and amounts[place]},
        free_elsewhere=shown(max(0, sum(each[wide_unit] for each in elsewhere if each) - room.free(usable))),
        nodes_by_verdict={name: verdicts[name] for name in NODE_VERDICTS if name in verdicts},
        short_of=dict(short_of),
        rule_hits=hits,
    )


def nodes_of_job(store: Store, job_no: int, at: int) -> list[str]:
    """Those of its queue that could hold a member, and match its model, features, selectors and tolerations."""
    site = load_site(store)
    candidates = _candidates(site, _as_at(site, site.waits_of(job_no), at), at)
    found = (site.fleet.nodes[index] for index in indexes(nodes_of(candidates.whole) if candidates else 0))
    return [node.name for node in found if in_force(node, at)]


def supply(store: Store, job_no: int, began: int, ended: int, points: int) -> list[tuple[int, float, float]]:
    """Time, what was free on its usable nodes, and the most that it could have had; at up to `points` times."""
    site = load_site(store)
    attempts = site.waits_of(job_no)
    eras, finder, shown = Eras(site), CandidateFinder(site), site.fleet.layout.shown
    times = [at for at in range(began, ended, (ended - began) // points + 1) if not eras.at(at).blind]
    curve = []
    for at, states in zip(times, states_at(site, times, without_job=job_no), strict=True):
        if candidates := _candidates(site, _as_at(site, attempts, at), at, finder):
            room, unit = PlainRoom(candidates, states, site.fleet.capacity, Company()), candidates.unit
            curve.append((at, shown(unit, room.free(nodes_of(candidates.open))), shown(unit, _largest(room))))
    return curve


def rule_hits(site: Site, attempt: WaitingAttempt, at: int) -> list[RuleHit]:
    """Every limit that starting it then would have broken."""
    era = Eras(site).at(at)
    checks = era.checks(attempt, at, as_it_started=not any(edit.at > at for edit in attempt.edits))
    open_budgets(site, {meter for check in checks for meter in check.meters}, at)
    for charged in usage.charged(site.store, at, at + 1, with_stays=True) if checks else ():
        for meter, amount in era.ledger.charges(charged.who, charged.demand):
            if charged.attempt_no != attempt.attempt_no:
                meter.add(amount, charged.stay, at)
    return [_hit(site, check) for check in broken_checks(checks, era.limits_are_dated)]


def _hit(site: Site, check: Check) -> RuleHit:
    meter = max(check.meters, key=lambda meter: meter.available())
    own, binding = meter.limit, meter.binding(check.amount)
    limit, role = binding.limit, "own" if binding is meter else "cohort" if binding.children else "lender"
    return RuleHit(
        *(limit.name, limit.kind, limit.resource, limit.per, limit.amount),
        used=sum(each.used for each in meter.in_the_way(binding)) if binding.children else binding.used,
        wanted=check.amount,
        lent=round(max(0, own.amount - meter.used - max(0, meter.available())), 3) if meter.cohort else 0,
        available=round(max(0, meter.available()), 3),
        role=role,
        measure=limit.measure,
        gpu_model=limit.gpu_model or limit.flavor,
        borrowing_limit=limit.borrowing_limit,
        lending_limit=limit.lending_limit,
        is_license=limit.is_license,
        source=site.source_paths.get(limit.source_id),
        line=limit.line,
    )


def _as_at(site: Site, attempts: list[WaitingAttempt], at: int) -> WaitingAttempt:
    return as_asked(waiting.attempt_at(attempts, at), at, site.patience)[0]


def _candidates(
    site: Site, attempt: WaitingAttempt, at: int, finder: CandidateFinder | None = None
) -> Candidates | None:
    """The whole gang: here the job's own placed members count as free instead."""
    return (finder or CandidateFinder(site)).at(replace(attempt, early_binds=()), at, site.reserved_nodes)[0]


def _verdict(site: Site, attempt: WaitingAttempt, room: PlainRoom, index: int) -> tuple[str, list[str]]:
    """A key of NODE_VERDICTS, and every resource of which the node had too little free."""
    fleet, request, bit, candidates = site.fleet, attempt.request, 1 << index, room.candidates
    members = max(
        (each for each in candidates.whole if each.nodes & bit), key=lambda each: each.shape, default=None
    )
    if members is None:
        ruled_out = {
            "model": request.gpus
            and not fleet.of_model(request.gpu_model) & fleet.of_accelerator(request.accelerator) & bit,
            "taint": not fleet.tolerated(request.tolerates) & bit,
            "selector": not fleet.meeting(request.requires) & bit,
            "too_small": not any(slots(fleet.capacity[index], each.shape) for each in candidates.whole),
        }
        return next((name for name, holds in ruled_out.items() if holds), "outside_reservation"), []
    free, released = free_now(room.states[index]), free_once_released(room.states[index])
    if free is None or released is None:
        return "unavailable", []
    if not nodes_of(candidates.open) & bit:
        return "reserved", []
    if slots(released, members.shape) > slots(free, members.shape):
        return "unreleased", []
    short = [place for place, (have, want) in enumerate(zip(free, members.shape, strict=True)) if have < want]
    if not short:
        return "fits" if nodes_of(room.unbarred(candidates.open)) & bit else "other_owner", []
    first = GPUS if candidates.unit in short and candidates.unit != CPUS else short[0]
    return {GPUS: "gpus", CPUS: "cpus", MEMORY: "memory"}.get(first, "other"), [
        fleet.layout.names[place] for place in short
    ]


def _largest(room: PlainRoom) -> int:
    return sum(
        _largest_for(members, room.candidates.unit, room.states)
        for members in room.unbarred(room.candidates.open)
    )


def _largest_for(members: Members, unit: int, states: Sequence[NodeState]) -> int:
    """The most of the unit that as many members could have had, each with all else that it needs."""
    wanted, rest = members.shape[unit], replaced(replaced(members.shape, GPUS, 0), unit, 0)
    pieces: list[int] = []
    for free in filter(None, (free_now(states[index]) for index in indexes(members.nodes))):
        whole, part = divmod(free[unit], wanted or 1)
        places = min(slots(free, rest, members.share_nodes), members.number)
        pieces += ([wanted] * min(whole, places) + [part])[:places]
    return sum(sorted(pieces, reverse=True)[: members.number])
