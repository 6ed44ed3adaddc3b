"""What one waiting job faced at an instant, worked out node by node."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from waitlens.cluster.fit import MILLI, UNBOUNDED, VERDICTS, Amounts, Members, indexes, shortage, slots
from waitlens.cluster.limits import Check
from waitlens.cluster.nodes import in_force
from waitlens.model.stretch import Moment, RuleHit
from waitlens.store.open import Store
from waitlens.timeline.eras import Eras
from waitlens.timeline.holds import holding
from waitlens.timeline.lives import Life, read_lives
from waitlens.timeline.room import (
    NodeState,
    PlainRoom,
    Trouble,
    Want,
    free_now,
    free_once_released,
    nodes_of_gang,
)
from waitlens.timeline.site import Site, load_site
from waitlens.timeline.usage import charged, holdings_query
from waitlens.timeline.wants import Wants


def moment(store: Store, job_no: int, at: int) -> Moment | None:
    """None where the cluster's state is not known, unless a limit held the job."""
    site, life = load_site(store), _life_at(store, job_no, at)
    hits = rule_hits(site, life, at)
    want = None if Eras(site).at(at).blind else _want(site, life, at)
    if want is None:
        request = life.request
        unit, wanted = ("GPUs", request.gpus) if request.gpus else ("CPUs", request.cpus or 0)
        return Moment(at, unit, wanted, request.nodes, 0, 0, {}, 0, {}, hits) if hits else None

    [states] = states_at(site, [at], without_job=job_no)
    room, nodes = PlainRoom(want, states, site.fleet.capacity), site.fleet.nodes
    usable, scale = nodes_of_gang(want.open), _scale(want)
    verdicts = defaultdict(list)
    for index in indexes(site.fleet.serving(life.request.queues) | nodes_of_gang(want.whole)):
        if in_force(nodes[index], at):
            verdicts[_verdict(site, life, want, index, states[index])].append(nodes[index].name)
    return Moment(
        at=at,
        unit="CPUs" if want.unit else "GPUs",
        wanted=scale(want.total),
        members=sum(members.number for members in want.whole),
        free=scale(room.free(usable)),
        largest=scale(_largest(want, states)),
        free_by_node={
            nodes[index].name: scale(free[want.unit])
            for index in indexes(usable)
            if (free := free_now(states[index])) and free[want.unit]
        },
        free_elsewhere=scale(room.free(nodes_of_gang(want.wide) & ~usable)),
        nodes_by_verdict={name: verdicts[name] for name in VERDICTS if name in verdicts},
        rule_hits=hits,
    )


def nodes_of(store: Store, job_no: int, at: int) -> list[str]:
    """Those of its queue that match its model, features, selectors and tolerations."""
    site = load_site(store)
    want = _want(site, _life_at(store, job_no, at), at)
    found = (site.fleet.nodes[index] for index in indexes(nodes_of_gang(want.whole) if want else 0))
    return [node.name for node in found if in_force(node, at)]


def supply(store: Store, job_no: int, began: int, ended: int, points: int) -> list[tuple[int, float, float]]:
    """Time, what was free on its usable nodes, and the most that it could have had; at up to `points` times."""
    site, lives = load_site(store), read_lives(store, f"job_no = {job_no:d}")
    eras, wants = Eras(site), Wants(site)
    times = [at for at in range(began, ended, (ended - began) // points + 1) if not eras.at(at).blind]
    curve = []
    for at, states in zip(times, states_at(site, times, without_job=job_no), strict=True):
        if want := _want(site, _latest(lives, at), at, wants):
            free, scale = (
                PlainRoom(want, states, site.fleet.capacity).free(nodes_of_gang(want.open)),
                _scale(want),
            )
            curve.append((at, scale(free), scale(_largest(want, states))))
    return curve


def rule_hits(site: Site, life: Life, at: int) -> list[RuleHit]:
    era = Eras(site).at(at)
    checks = era.checks(life, at)
    for number, _, _, who, demand in charged(site.store, at, at + 1) if checks else ():
        for meter, amount in era.ledger.charges(who, demand) if number != life.attempt_no else ():
            meter.used += amount
    dated = "limit_history" in era.outlook.covered
    return [_hit(site, check) for check in checks if holding([check], dated)]


def _hit(site: Site, check: Check) -> RuleHit:
    meter = max(check.meters, key=lambda meter: meter.available())
    limit = meter.limit
    lent = round(max(0, limit.amount - meter.used - max(0, meter.available())), 3) if meter.cohort else 0
    paths = site.store.rows(f"select path from internal.sources where source_id = {limit.source_id:d}")
    figures = (limit.amount, meter.used, check.amount, lent)
    return RuleHit(
        limit.name,
        limit.kind,
        limit.resource,
        limit.per,
        *figures,
        paths[0][0] if paths else None,
        limit.line,
    )


def states_at(site: Site, times: Sequence[int], without_job: int = -1) -> list[list[NodeState]]:
    """Every node's state at each of these ascending times."""
    if not times or not site.fleet.nodes:
        return [[] for _ in times]
    amounts = ("gpus", f"round(cpus * {MILLI})", "memory_mb")
    sums = [
        f"coalesce(sum({amount}){part}, 0)::bigint"
        for part in ("", " filter (ended_at <= instant)")
        for amount in amounts
    ]
    held = {
        row[:2]: row[2:]
        for row in site.store.rows(
            f"""select instant, node, {", ".join(sums)}
                from ({holdings_query(site, times[0], times[-1] + 1)})
                join (select unnest({[int(time) for time in times]}) as instant)
                  on began_at <= instant and instant < released_at
                where job_no <> {without_job:d} group by instant, node"""
        )
    }
    outages = [
        outage
        for outage in site.outages
        if outage.began_at <= times[-1] and (outage.ended_at is None or outage.ended_at > times[0])
    ]

    def at(time: int) -> list[NodeState]:
        down = {o.node for o in outages if o.began_at <= time and (o.ended_at is None or time < o.ended_at)}
        return [
            _state(size, held.get((time, node.name), (0,) * 6), node.name in down, not in_force(node, time))
            for node, size in zip(site.fleet.nodes, site.fleet.capacity, strict=True)
        ]

    return [at(time) for time in times]


def _state(size: Amounts, held: Sequence[int], unavailable: bool, absent: bool) -> NodeState:
    gpus, cpus, memory = (max(0, size[unit] - held[unit]) for unit in range(3))
    if not (unavailable or absent or any(held[3:])):
        return gpus, cpus, memory, None
    after = [max(0, size[unit] - held[unit] + held[3 + unit]) for unit in range(3)]
    return (
        gpus,
        cpus,
        memory,
        Trouble((after[0] - gpus, after[1] - cpus, after[2] - memory), unavailable, absent),
    )


def _life_at(store: Store, job_no: int, at: int) -> Life:
    return _latest(read_lives(store, f"job_no = {job_no:d}"), at)


def _latest(lives: list[Life], at: int) -> Life:
    return next((life for life in reversed(lives) if life.submitted_at <= at), lives[0])


def _want(site: Site, life: Life, at: int, wants: Wants | None = None) -> Want | None:
    """The whole gang: here the job's own placed members count as free instead."""
    return (wants or Wants(site)).at(replace(life, early_binds=()), at, site.fences)[0]


def _scale(want: Want) -> Callable[[int], float]:
    return (lambda amount: min(amount, UNBOUNDED) / MILLI) if want.unit else (lambda amount: amount)


def _verdict(site: Site, life: Life, want: Want, index: int, state: NodeState) -> str:
    fleet, request, bit = site.fleet, life.request, 1 << index
    members = max(
        (members for members in want.whole if members.nodes & bit), key=lambda m: m.shape, default=None
    )
    if members is None:
        if request.gpus and not fleet.of_model(request.gpu_model) & bit:
            return "model"
        if not fleet.tolerated(request.tolerates) & bit:
            return "taint"
        return "reserved" if life.reservation and fleet.meeting(request.requires) & bit else "selector"
    if not slots(fleet.capacity[index], members.shape):
        return "too_small"
    free, released = free_now(state), free_once_released(state)
    if free is None or released is None:
        return "unavailable"
    if not nodes_of_gang(want.open) & bit:
        return "reserved"
    return (
        "unreleased"
        if slots(released, members.shape) > slots(free, members.shape)
        else shortage(free, members.shape)
    )


def _largest(want: Want, states: Sequence[NodeState]) -> int:
    return sum(_largest_for(members, want.unit, states) for members in want.open)


def _largest_for(members: Members, unit: int, states: Sequence[NodeState]) -> int:
    """Each member takes a whole share where there is one, else the part that CPUs and memory allow."""
    shape, offers = members.shape, []
    if not shape[unit]:
        return 0
    for index in indexes(members.nodes):
        if free := free_now(states[index]):
            fitting = min(have * shape[unit] // want for have, want in zip(free, shape, strict=True) if want)
            whole, part = divmod(fitting, shape[unit])
            if members.share_nodes:
                offers += [shape[unit]] * min(whole, members.number) + [part]
            else:
                offers.append(shape[unit] if whole else part)
    return sum(sorted(offers, reverse=True)[: members.number])
