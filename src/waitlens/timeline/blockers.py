"""The jobs that stood in one job's way. store/sql/blockers.sql says who counts for each cause."""

from waitlens.model.causes import CAUSES
from waitlens.model.stretch import Blocker, Blockers
from waitlens.store.blockers import blockers_query, kinds_for
from waitlens.store.open import Store
from waitlens.timeline.site import load_site

MOST_NAMED = 20


def blockers(
    store: Store, job_no: int, cause: str, most: int = MOST_NAMED, during: tuple[int, int] | None = None
) -> Blockers:
    """The heaviest by GPU-seconds held during the stretches of this cause, or their part in `during`."""
    if cause not in CAUSES:
        return Blockers([], 0)
    [(since, until, named)] = store.rows(
        f"""select min(began_at), max(ended_at), bool_or(blockers is not null)
            from internal.stretches
            where job_no = {job_no:d} and coalesce(cause = '{cause}', true)"""
    )
    kinds = kinds_for(cause, in_pools=load_site(store).picture == "pool", named_by_source=named)
    if since is None or not kinds:
        return Blockers([], 0)
    since, until = during or (since, until)
    found = store.rows(
        f"""select attempt_no, gpus, seconds, gpu_seconds, held_from, held_until, count(*) over ()
            from ({blockers_query(job_no, cause, kinds, since, until)})
            order by gpu_seconds desc, cpu_seconds desc, held_from, job_no limit {most:d}"""
    )
    if not found:
        return Blockers([], 0)
    numbers = [row[0] for row in found]
    among = f"attempt_no between {min(numbers)} and {max(numbers)} and attempt_no in ({', '.join(map(str, numbers))})"
    described = {
        row[0]: row[1:]
        for row in store.rows(
            f"""select attempt_no, job_no, job_id, tenant, owner, priority, started_at, ended_at,
                       coalesce(released_at, ended_at), started_at + time_limit
                from internal.attempts where {among}"""
        )
    }
    nodes = dict(
        store.rows(
            f"""select attempt_no, list_sort(list(distinct node)) from internal.holdings
                where {among} and node is not null group by attempt_no"""
        )
    )
    heaviest = []
    for number, gpus, seconds, gpu_seconds, held_from, held_until, _ in found:
        job, job_id, tenant, owner, priority, started_at, ended_at, gone_at, due_at = described[number]
        if cause == "priority":  # it is in the way while it waits
            gone_at = ended_at if started_at is None else started_at
        elif cause in ("quota", "policy", "dependency"):
            gone_at = ended_at
        elif gone_at is not None and cause != "preemption":
            gone_at = held_until if held_until <= store.as_of else None
        figures = (gpus or 0, seconds, gpu_seconds or 0, held_from, gone_at, due_at)
        heaviest.append(Blocker(job, job_id, tenant, owner, priority, *figures, nodes.get(number, [])))
    return Blockers(heaviest, found[0][-1])
