"""The jobs that stood in one job's way. store/sql/blockers says who counts for each cause."""

from waitlens.model.causes import CAUSES
from waitlens.model.stretch import Blocker, Blockers, Stretch
from waitlens.store.open import Store
from waitlens.store.reads.site import source_paths
from waitlens.store.reads.stretches import Holder, InTheWay, holders, in_the_way
from waitlens.timeline.moment import nodes_of_job
from waitlens.timeline.site import load_site
from waitlens.timeline.turns import CLOCK_SLACK, Turn

MOST_NAMED = 20
_MOST_AT_ONCE = 5_000


def blockers(
    store: Store, job_no: int, cause: str, most: int = MOST_NAMED, during: tuple[int, int] | None = None
) -> Blockers:
    """The heaviest by GPU-seconds held during the stretches of this cause, or their part in `during`."""
    found = (
        in_the_way(store, job_no, cause, load_site(store).node_knowledge, during, most)
        if cause in CAUSES
        else []
    )
    if not found:
        return Blockers([], 0)
    described, paths = holders(store, [row.attempt_no for row in found]), source_paths(store)
    heaviest = [
        Blocker(
            *(job.job_no, job.job_id, job.tenant, job.owner, job.priority),
            gpus=row.gpus or 0,
            seconds=row.seconds,
            gpu_seconds=row.gpu_seconds or 0,
            since=row.held_from,
            until=until,
            due_at=None
            if job.started_at is None or job.time_limit is None or (job.ended_at and not until)
            else job.started_at + job.time_limit,
            nodes=job.node_names or [],
            source=paths.get(job.source_id or 0),
            line=job.line,
        )
        for row in found
        for job in [described[row.attempt_no]]
        for until in [_gone_at(job, row, cause, store.as_of)]
    ]
    return Blockers(heaviest, found[0].among)


def last_to_leave(store: Store, job_no: int, stretch: Stretch, first: int, last: int) -> Turn | None:
    """Of the jobs that were in the way at the stretch's end, the last to leave between those times.

    A job ahead that then started on other nodes than this one's was not in the way.
    """
    cause, knowledge = stretch.cause or "unknown", load_site(store).node_knowledge
    found = in_the_way(store, job_no, cause, knowledge, (first, stretch.ended_at), _MOST_AT_ONCE)
    described = holders(store, [row.attempt_no for row in found]) if found else {}
    gone = [
        (at <= stretch.ended_at, at, -place, job)
        for place, row in enumerate(found)
        if (at := _gone_at(job := described[row.attempt_no], row, cause, store.as_of)) and first <= at <= last
    ]
    if not gone:
        return None
    _, at, _, job = max(gone)
    if CAUSES[cause].blockers == "ahead":
        if job.started_at is None:
            return Turn("job_withdrawn", at, job.job_id)
        took_others = job.node_names and set(job.node_names).isdisjoint(nodes_of_job(store, job_no, first))
        return None if took_others and not stretch.rule else Turn("job_started", at, job.job_id)
    if job.ended_at is None or at < job.ended_at - CLOCK_SLACK:
        return Turn("job_shrank", at, job.job_id)
    if at > job.ended_at + CLOCK_SLACK:
        return Turn("job_last_seen" if job.seen_releasing_at == at - 1 else "job_released", at, job.job_id)
    return Turn("job_requeued" if job.requeued else "job_ended", at, job.job_id)


def _gone_at(job: Holder, row: InTheWay, cause: str, as_of: int) -> int | None:
    kind, released_at = CAUSES[cause].blockers, job.released_at or job.ended_at
    if kind == "ahead":  # it is in the way while it waits
        return job.ended_at if job.started_at is None else job.started_at
    if kind in ("limit_users", "parents"):
        return job.ended_at
    if released_at is None or cause == "preemption":
        return released_at
    return row.held_until if row.held_until <= as_of else None
