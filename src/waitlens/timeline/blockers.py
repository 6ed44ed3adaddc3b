"""The jobs that stood in one job's way. store/sql/blockers says who counts for each cause."""

from collections.abc import Iterable

from waitlens.model.causes import CAUSES
from waitlens.model.stretch import Blocker, Blockers, Stretch
from waitlens.store.blockers import Question
from waitlens.store.reads.stretches import Holder, InTheWay, holders, in_the_way
from waitlens.timeline.moment import nodes_of_job
from waitlens.timeline.site import Site
from waitlens.timeline.turns import CLOCK_SLACK, Turn

MOST_AT_ONCE = 5_000


def look_up(site: Site, job_no: int, questions: Iterable[Question]) -> None:
    """All at once, which costs little more than one."""
    new = [question for question in dict.fromkeys(questions) if (job_no, question) not in site.in_the_way]
    rows = in_the_way(site.store, job_no, new, site.node_knowledge) if new else []
    described = holders(site.store, {row.attempt_no for row in rows}) if rows else {}
    for number, question in enumerate(new):
        site.in_the_way[job_no, question] = [
            (row, described[row.attempt_no]) for row in rows if row.question == number
        ]


def at_the_end(site: Site, stretch: Stretch) -> Question:
    since = max(stretch.began_at, stretch.ended_at - site.patience)
    return Question(stretch.cause or "unknown", since, stretch.ended_at, MOST_AT_ONCE)


def blockers(site: Site, job_no: int, question: Question) -> Blockers:
    """The heaviest by the GPU-seconds that they held."""
    look_up(site, job_no, [question])
    found, cause = site.in_the_way[job_no, question], question.cause or "unknown"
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
            source=site.source_paths.get(job.source_id or 0),
            line=job.line,
            cpus=job.cpus,
            gpu_share=job.gpu_share,
            accelerator=job.accelerator,
            took_whole_nodes=job.took_whole_nodes,
        )
        for row, job in found
        for until in [_gone_at(job, row, cause, site.store.as_of)]
    ]
    return Blockers(heaviest, found[0][0].among if found else 0)


def last_to_leave(site: Site, job_no: int, stretch: Stretch) -> Turn | None:
    """Of the jobs that were in the way at the stretch's end, the last to leave then.

    A job ahead that then started on other nodes than this one's was not in the way.
    """
    store, question, cause = site.store, at_the_end(site, stretch), stretch.cause or "unknown"
    look_up(site, job_no, [question])
    first, last = question.since, stretch.ended_at + CLOCK_SLACK
    gone = [
        (at <= stretch.ended_at, at, -place, job)
        for place, (row, job) in enumerate(site.in_the_way[job_no, question])
        if (at := _gone_at(job, row, cause, store.as_of)) and first <= at <= last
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
