"""Reads a period of the store into a world and its recorded rules."""

from collections.abc import Hashable
from dataclasses import dataclass
from math import ceil

from waitlens.cluster.limits import Ledger
from waitlens.cluster.nodes import Fleet
from waitlens.model.period import Period
from waitlens.model.records import Node
from waitlens.model.vocabulary import NodeKnowledge
from waitlens.replay.baseline import evicts, read_baseline
from waitlens.replay.keys import Rules
from waitlens.replay.remarks import Amount, Remark, remark
from waitlens.replay.results import Unmodelled
from waitlens.replay.shapes import Shapes
from waitlens.replay.workload import Workload, WorkloadReader
from waitlens.replay.world import World, budget_of
from waitlens.store.open import Store
from waitlens.store.reads import replay as reads
from waitlens.store.reads import usage
from waitlens.store.reads.site import records
from waitlens.timeline.ladder import OF_NODES, UNSEEN_OBSTACLES
from waitlens.timeline.site import Site, load_site


@dataclass
class History:
    world: World
    rules: Rules
    workload: Workload
    not_modelled: list[Unmodelled]
    size_known: bool  # else the pool is only as large as the most that was in use
    jobs_hidden: bool

    @property
    def anchored_rules(self) -> Rules:
        """Over one job's wait the recorded priorities hold, and they include what no source gives as a rule."""
        known = all(spec.priority is not None for spec in self.world.submissions if not spec.running)
        return self.rules | {"priorities": "recorded"} if known else self.rules


def read_history(store: Store, began: int, ended: int, *, cautious: bool = False) -> History:
    """The jobs submitted in [began, ended), and those that waited or ran at `began`."""
    site = load_site(store)
    rules, not_modelled, assumptions = read_baseline(site, began, ended)
    workload = WorkloadReader(site, Period(began, ended), evicts=evicts(rules), cautious=cautious).read()
    world = World(workload.submissions, site.fleet, site.node_knowledge, began, store.zone)
    world.limits, world.reservations, world.outages = site.limits, site.reservations, site.outages
    world.assumptions = [*assumptions, *workload.assumptions]
    if any(limit.measure == "spent" for limit in site.limits):
        world.spent = _spent(site, workload, began)
        world.assumptions.append(remark("spent_budgets"))
    if rules["weight.fair_share"]:
        world.usage = reads.past_use(store, began, rules["half_life"])
        world.assumptions += [] if world.usage else [remark("no_past_use")]
    if site.node_knowledge == "none":
        gpus, cpus = reads.peak_use(store)
        world.rebuild([Node(name="pool", gpus=gpus, cpus=None if gpus else ceil(cpus) or None, is_pool=True)])
        world.node_knowledge = NodeKnowledge.POOL
    elif site.node_knowledge == NodeKnowledge.POOL:
        _use_listed_nodes(site, world)
    world.assumptions[len(assumptions) : len(assumptions)] = _missing_sources(site, world, ended - 1)
    hidden = bool(site.setting("jobs_hidden"))
    return History(world, rules, workload, not_modelled, site.node_knowledge != "none", hidden)


def _use_listed_nodes(site: Site, world: World) -> None:
    """A replay makes its own placements, so it needs only the nodes, if the jobs' shapes are known too."""
    listed = records(site.store, Node)
    if listed and not any(node.is_pool for node in listed):
        shapes = Shapes(Fleet(listed, site.known.asked), NodeKnowledge.NODES)
        ran = {spec.request for spec in world.submissions if spec.withdrawn_at is None}
        if all(shapes[request].nodes for request in ran):
            world.fleet, world.node_knowledge = shapes.fleet, NodeKnowledge.NODES


def _missing_sources(site: Site, world: World, at: int) -> list[Remark]:
    known = {what for what, _, _ in site.coverage}
    names = [name for what, name in UNSEEN_OBSTACLES.items() if what not in known and not getattr(site, what)]
    names += OF_NODES.get(world.node_knowledge, ()) if site.node_knowledge == world.node_knowledge else ()
    names += ["jobs_hidden"] if site.setting("jobs_hidden", at=at) else []
    return [Remark(name) for name in names]


def _spent(site: Site, workload: Workload, began: int) -> dict[Hashable, float]:
    """Read ahead of the runs, which may be in other processes."""
    ledger = Ledger(site.limits)
    askers = {spec.who for spec in workload.submissions}
    meters = {meter for who in askers for meter in ledger.charged(who) if meter.limit.measure == "spent"}
    return {budget_of(meter): usage.spent(site.store, meter, began) for meter in meters}


def pool_assumption(history: History) -> Remark:
    [pool] = history.world.fleet.nodes
    size = Amount(pool.gpus or pool.cpus or 0, history.world.unit)
    if any(wait is not None for wait in history.workload.recorded):
        return remark("pool_at_peak", size=size, resource=size.resource)
    return remark("pool_for_all", size=size, resource=size.resource)
