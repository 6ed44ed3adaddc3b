"""What the jobs show of nodes that no source describes."""

from typing import NamedTuple

import polars as pl

from waitlens.cluster.resources import WHOLE_NODE
from waitlens.store.frames import frame
from waitlens.store.open import Store

_UNDESCRIBED = """h.cluster = $cluster and node is not null and node not in (
    select name from internal.nodes where cluster = $cluster and not coalesce(is_pool, false))"""


class NodeUse(NamedTuple):
    node: str
    queues: list[str]
    model: str | None
    holdings: int
    first_used: int
    last_used: int
    most_gpus: int  # of one member
    most_cpus: float


def holdings_by_node(store: Store) -> dict[str | None, int]:
    return dict(
        store.rows("select node, count(*) from internal.holdings where cluster = $cluster group by node")
    )


def queues(store: Store) -> list[str | None]:
    return [
        queue
        for (queue,) in store.rows("select distinct queue from internal.attempts where cluster = $cluster")
    ]


def queues_by_node(store: Store, among: list[str]) -> dict[str, list[str]]:
    return dict(
        store.rows(
            """select node, list(distinct queue) from internal.holdings join internal.attempts a using (attempt_no)
               where a.cluster = $cluster and queue in $among group by node""",
            among=among,
        )
    )


def undescribed(store: Store) -> list[NodeUse]:
    return store.read(
        NodeUse,
        f"""(select node, list_sort(coalesce(list(distinct a.queue) filter (a.queue is not null), [])) as queues,
                case when count(distinct a.held_gpu_model) > 1 then mode(a.held_gpu_model order by a.held_gpu_model)
                    else min(a.held_gpu_model) end as model,
                count(*) as holdings, min(h.began_at) as first_used, max(h.released_at) as last_used,
                coalesce(max(h.gpus), 0) as most_gpus, coalesce(ceil(max(h.cpus)), 0) as most_cpus
            from internal.holdings h join internal.attempts a using (attempt_no)
            where {_UNDESCRIBED} group by node) order by node""",
    )


def undescribed_holdings(store: Store) -> pl.DataFrame:
    return frame(
        store, f"select node, gpus, cpus, began_at, ended_at from internal.holdings h where {_UNDESCRIBED}"
    )


def asked(store: Store) -> tuple[list[str], bool]:
    """The resources beyond the basic three that some job asks for, and whether any is exclusive to its owner."""
    rows = store.rows(
        """select distinct json_keys(resources), json_keys(held_resources), exclusive, exclusive_owner
           from internal.requests where cluster = $cluster"""
    )
    names = {name for wanted, held, *_ in rows for name in (*(wanted or ()), *(held or ()))}
    return sorted(names | {WHOLE_NODE for row in rows if row[2]}), any(row[3] for row in rows)
