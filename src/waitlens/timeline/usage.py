"""What jobs held, on the nodes or pools of the cluster's picture, and what they counted against limits."""

from collections.abc import Iterator

from waitlens.cluster.limits import Claimant, Demand
from waitlens.store.open import Store
from waitlens.timeline.lives import CHARGED_COLUMNS, claimant_of
from waitlens.timeline.site import Site

# In a picture of pools, a job runs in the most particular one that serves its queue and model.
_IN_POOLS = """
select h.* replace (home.name as node)
from ({held}) h join internal.attempts a using (attempt_no) join (
    select kind.queue, kind.model, first(m.name order by m.queues is null, m.gpu_model is null, m.name) as name
    from (select distinct queue, coalesce(held_gpu_model, gpu_model) as model
          from internal.attempts where cluster = $cluster) kind
    join internal.machines m on m.cluster = $cluster
     and coalesce(list_contains(m.queues, kind.queue), true) and coalesce(lower(m.gpu_model) = lower(kind.model), true)
    group by all
) home on home.queue is not distinct from a.queue
      and home.model is not distinct from coalesce(a.held_gpu_model, a.gpu_model)
"""


def holdings_query(site: Site, began: int, ended: int) -> str:
    """SQL for the rows of internal.holdings that overlap the period."""
    held = f"""select * from internal.holdings
               where cluster = $cluster and began_at < {ended:d} and released_at > {began:d}"""
    return _IN_POOLS.format(held=held) if site.picture == "pool" else held


def charged(store: Store, began: int, ended: int) -> Iterator[tuple[int, int, int, Claimant, Demand]]:
    """Attempts that counted against limits in the period: attempt_no, from, until, who and how much."""
    rows = store.rows(
        f"""select attempt_no, coalesce(admitted_at, started_at) as since,
                   coalesce(ran_until, waited_until) + (ended_at is null)::int as until,
                   coalesce(held_gpus, gpus), coalesce(held_cpus, cpus, 0), coalesce(held_memory_mb, memory_mb, 0),
                   nodes, {CHARGED_COLUMNS}
            from internal.attempts
            where cluster = $cluster and submitted_at < {ended:d} and since < {ended:d}
              and until > greatest(since, {began:d})"""
    )
    return ((row[0], row[1], row[2], claimant_of(row[7:]), Demand(*row[3:7])) for row in rows)
