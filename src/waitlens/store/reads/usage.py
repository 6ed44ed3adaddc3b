"""What jobs held on nodes, and what they counted against limits."""

from collections.abc import Iterator, Sequence
from math import log
from typing import NamedTuple

from waitlens.cluster.limits import Claimant, Demand
from waitlens.cluster.meters import Meter, Stay
from waitlens.model.vocabulary import NodeKnowledge
from waitlens.store.open import Store, key_of


class Held(NamedTuple):
    """What one member held."""

    gpus: int
    cpus: float
    memory_mb: int
    resources: str | None  # of `shared_by` members together
    shared_by: int
    gpu_model: str | None
    exclusive: bool | None
    oversubscribe: int | None


class Neighbour(NamedTuple):
    """A member, as the rules of other jobs see it."""

    node: str
    began_at: int
    released_at: int
    marks: list[str] | None
    owner: str | None
    exclusive_owner: bool | None


class Charged(NamedTuple):
    attempt_no: int
    began_at: int
    ended_at: int
    who: Claimant
    demand: Demand
    stay: Stay


def holdings(knowledge: NodeKnowledge) -> str:
    """SQL for every row of holdings, each on its node or pool."""
    return f"select * from internal.{'pool_holdings' if knowledge == NodeKnowledge.POOL else 'holdings'}"


def holdings_between(knowledge: NodeKnowledge, began: int, ended: int) -> str:
    return (
        f"{holdings(knowledge)} where cluster = $cluster and began_at < {ended:d} and released_at > {began:d}"
    )


def with_holders(held: str) -> str:
    """Adds the columns of `Held` and `Neighbour` to SQL for holdings."""
    return f"""select h.*, coalesce(a.held_gpu_model, a.gpu_model) as gpu_model, a.exclusive, a.oversubscribe, a.marks,
        a.owner, a.exclusive_owner from ({held}) h join internal.requests a using (attempt_no)"""


def held_at(
    store: Store, knowledge: NodeKnowledge, times: Sequence[int], without_job: int
) -> Iterator[tuple[int, str, bool, Held, int]]:
    """Time, node, whether the holder has ended, what it holds, and how many hold just that."""
    rows = store.rows(
        f"""select instant, node, ended_at <= instant, count(*), {", ".join(Held._fields)}
            from ({with_holders(holdings_between(knowledge, times[0], times[-1] + 1))})
            join (select unnest({[int(time) for time in times]}) as instant)
                on began_at <= instant and instant < released_at
            where job_no <> {without_job:d} and node is not null group by all"""
    )
    return ((at, node, has_ended, Held(*held), number) for at, node, has_ended, number, *held in rows)


def neighbours(
    store: Store, began: int, ended: int, marks: Sequence[str], everybody: bool
) -> list[Neighbour]:
    """The members with one of these marks, or `everybody`."""
    return store.read(
        Neighbour,
        f"({with_holders(holdings_between(NodeKnowledge.NODES, began, ended))}) "
        "where node is not null and ($everybody or list_has_any(marks, $marks::text[]))",
        marks=list(marks),
        everybody=everybody,
    )


def charged(store: Store, began: int, ended: int, with_stays: bool) -> Iterator[Charged]:
    """Attempts that counted against limits in the period. Most limits need no `stay`, which is costly to read."""
    during = f"""(select *, 0 as seconds from internal.charges)
        where cluster = $cluster and submitted_at < {ended:d} and began_at < {ended:d}
            and ended_at > greatest(began_at, {began:d})"""
    claimants, demands, nowhere = store.distinct(Claimant, during), store.distinct(Demand, during), Stay()
    rows = store.rows(
        f"select attempt_no, began_at, ended_at, {key_of(Claimant)}, {key_of(Demand)}, "
        f"{'node_names, due_at' if with_stays else 'null, null'} from {during}"
    )
    for number, since, until, who, demand, nodes, due in rows:
        stay = Stay(tuple(nodes or ()), due) if with_stays else nowhere
        yield Charged(number, since, until, claimants[who], demands[demand], stay)


def spent(store: Store, meter: Meter, at: int) -> float:
    """The resource-seconds that a meter's users had used by then, decayed. They count whatever the limit then was."""
    limit, half_life = meter.limit, meter.limit.half_life
    rate = log(2) / half_life if half_life else 0
    weight = (
        "(exp($rate * (least(ended_at, $at) - $at)) - exp($rate * (began_at - $at))) / $rate"
        if half_life
        else "least(ended_at, $at) - began_at + $rate"
    )
    [(used,)] = store.rows(
        f"""select sum(amount * ({weight})) from internal.meter_charges where began_at < $at and meter_no = (
                select min(meter_no) from internal.meters where cluster = $cluster and measure = 'spent'
                    and (name, kind, resource, per) = ($name, $kind, $resource, $per)
                    and share_of is not distinct from $share_of and owners is not distinct from $owners::text[]
                    and gpu_model is not distinct from $gpu_model and queues is not distinct from $queues::text[])""",
        rate=rate,
        at=at,
        share_of=meter.share_of,
        **{
            name: getattr(limit, name)
            for name in ("name", "kind", "resource", "per", "owners", "gpu_model", "queues")
        },
    )
    return float(used or 0)


def claimants(store: Store) -> list[Claimant]:
    """Every different one, as it asked and as it was charged."""
    found = (
        store.distinct(Claimant, f"internal.{table} where cluster = $cluster")
        for table in ("attempts", "charges")
    )
    return list({who for each in found for who in each.values()})
