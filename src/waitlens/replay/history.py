"""Reads a period of the store into a world and its recorded rules."""

from dataclasses import dataclass, replace
from math import ceil, log
from typing import Final

from waitlens.cluster.nodes import Fleet
from waitlens.model.records import Node
from waitlens.model.vocabulary import ASSUMPTIONS, NodeKnowledge
from waitlens.model.wording import count
from waitlens.replay.baseline import evicts, read_baseline
from waitlens.replay.keys import Rules
from waitlens.replay.workload import Workload, WorkloadReader
from waitlens.replay.world import World
from waitlens.store.open import Store
from waitlens.timeline.site import Site, load_site

_UNCOVERED: Final = {"limits": "no_limits", "reservations": "no_reservations", "outages": "no_outages"}
_PICTURES: Final = {"inferred": "nodes_inferred", "pool": "pool_only"}


@dataclass
class History:
    world: World
    rules: Rules
    workload: Workload
    not_modelled: list[str]
    size_known: bool  # else the pool is only as large as the most that was in use
    jobs_hidden: bool


def read_history(store: Store, began: int, ended: int, *, cautious: bool = False) -> History:
    """The jobs submitted in [began, ended), and those that waited or ran at `began`."""
    site = load_site(store)
    rules, not_modelled, assumptions = read_baseline(site, began, ended)
    workload = WorkloadReader(store, began, ended, evicts=evicts(rules), cautious=cautious).read()
    fleet = Fleet([replace(node, resources=None, shares=None) for node in site.fleet.nodes])
    world = World(workload.submissions, fleet, site.node_knowledge, began, store.zone)
    world.limits = [limit for limit in site.limits if limit.measure in ("level", "distinct")]
    world.reservations, world.outages = site.reservations, site.outages
    world.assumptions = [*assumptions, *_missing_sources(site, ended - 1), *workload.assumptions]
    if rules["weight.fair_share"]:
        _add_past_usage(store, world, rules["half_life"])
    if site.node_knowledge == "none":
        world.fleet, world.node_knowledge = Fleet([_pool_at_peak(store)]), NodeKnowledge.POOL
    hidden = bool(site.setting("jobs_hidden"))
    return History(world, rules, workload, not_modelled, site.node_knowledge != "none", hidden)


def _missing_sources(site: Site, at: int) -> list[str]:
    known = {what for what, _, _ in site.coverage}
    names = [name for what, name in _UNCOVERED.items() if what not in known and not getattr(site, what)]
    names += [_PICTURES[site.node_knowledge]] if site.node_knowledge in _PICTURES else []
    names += ["jobs_hidden"] if site.setting("jobs_hidden", at=at) else []
    return [ASSUMPTIONS[name] for name in names]


def _add_past_usage(store: Store, world: World, half_life: float) -> None:
    rate = log(2) / half_life if half_life else 1e-12
    rows = store.rows(
        """select tenant, owner, queue, sum(gpus * w), sum(coalesce(cpus, 0) * w), sum(coalesce(memory_mb, 0) * w)
           from (select *, (exp(-$rate * ($began - least(ran_until, $began))) - exp(-$rate * ($began - started_at)))
                           / $rate as w
                 from internal.attempts where cluster = $cluster and started_at < $began)
           group by all order by all""",
        rate=rate,
        began=int(world.began),
    )
    world.usage = {((tenant, owner), queue): tuple(used) for tenant, owner, queue, *used in rows}
    if not rows:
        world.assumptions.append("Fair share begins with no past use, since the store has none before then.")


def _pool_at_peak(store: Store) -> Node:
    """A job without a recorded start counts from its submission."""
    [(gpus, cpus)] = store.rows(
        """with runs as (
               select gpus, coalesce(cpus, 0) as cpus, coalesce(started_at, submitted_at) as began,
                      coalesce(ran_until, submitted_at + run_seconds) as ended
               from internal.attempts where cluster = $cluster and coalesce(ran_until, run_seconds) is not null),
           steps as (select began as t, gpus, cpus from runs
                     union all select greatest(ended, began + 1), -gpus, -cpus from runs),
           use as (select sum(gpus) over (order by t) as gpus, sum(cpus) over (order by t) as cpus from steps)
           select coalesce(max(gpus), 0), coalesce(max(cpus), 0) from use"""
    )
    return Node(name="pool", gpus=int(gpus), cpus=None if gpus else ceil(cpus) or None, is_pool=True)


def pool_assumption(history: History) -> str:
    [pool] = history.world.fleet.nodes
    size, key = (count(pool.gpus, "GPU"), "gpus") if pool.gpus else (count(pool.cpus or 0, "CPU"), "cpus")
    started = any(wait is not None for wait in history.workload.recorded)
    why = "the most that was in use at once" if started else "which lets every job start at once"
    return (
        f"No source gives the cluster's size, so it is one pool of {size}, {why}. "
        f"Give the real size with --set pool.{key}=N."
    )
