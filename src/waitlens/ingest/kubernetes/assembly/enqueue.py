"""Volcano's enqueue step: a job that was let in uses its queue's share even while it finds no nodes."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

from waitlens.ingest.kubernetes.assembly.cluster import Cluster
from waitlens.ingest.kubernetes.assembly.episodes import Episode
from waitlens.ingest.kubernetes.assembly.holds import span
from waitlens.ingest.kubernetes.assembly.jobs import PROMPT_SECONDS
from waitlens.model.records import Attempt, Span
from waitlens.model.units import FOREVER


def enqueued_at(cluster: Cluster, episode: Episode, gpus: int) -> int | None:
    """None also where the enqueue step did not count its GPUs, so that the queue's limit could still hold it."""
    job, group = episode.job, episode.job.group
    is_uncounted = (
        not group.total.gpus if group and group.total else any(one.shape.limits_only for one in job.roles)
    )
    if gpus and is_uncounted:
        return None
    if job.owner and job.owner.volcano_queue and episode.pods:  # its pods are only made once it is let in
        return episode.pods[0].created
    if group is None or group.enqueued is None:
        return None
    return cluster.clock.time(group.enqueued) if group.watched else episode.pods_made


def held_by_unplaced(cluster: Cluster, passes: Sequence[tuple[Episode, Attempt]]) -> Iterator[Span]:
    """Where a job was refused although the GPUs were free, because of its queue's jobs that sat Inqueue."""
    total = sum(node.spec["size"].get("gpus", 0) for node in cluster.newest("Node") if not node.gone)
    queues: dict[str | None, list[tuple[Episode, Attempt]]] = defaultdict(list)
    for episode, attempt in passes:
        if episode.job.volcano_queue and attempt.gpus:
            queues[attempt.queue].append((episode, attempt))
    if not total or not queues:
        return
    in_use = _Level([(one.started_at, one.ended_at, one.gpus) for _, one in passes])
    for members in queues.values():
        yield from _held_in_queue(members, in_use, total)


def _held_in_queue(
    members: Sequence[tuple[Episode, Attempt]], in_use: "_Level", total: float
) -> Iterator[Span]:
    counted = _Level([(one.admitted_at or one.started_at, one.ended_at, one.gpus) for _, one in members])
    unplaced = [
        (one.admitted_at, episode.waited_until, one.job_id)
        for episode, one in members
        if one.admitted_at and episode.waited_until - one.admitted_at >= PROMPT_SECONDS
    ]
    for episode, attempt in members if unplaced else ():
        refusals = (one for one in episode.job.said("Unschedulable") if "quota insufficient" in one.message)
        if (refusal := next(refusals, None)) is None:
            continue
        began, ended = max(refusal.first, episode.began), attempt.admitted_at or episode.waited_until
        edges = sorted({began, *in_use.changes(began, ended), *counted.changes(began, ended)})
        for since, until in pairwise([*edges, ended]):
            if not in_use.at(since) <= total - (attempt.gpus or 0) < counted.at(since):
                continue
            if blockers := sorted({job_id for first, last, job_id in unplaced if first <= since < last}):
                for wait in span(
                    episode, refusal, since, until, "quota", "unplaced_use_quota", rule=attempt.queue
                ):
                    wait.blockers = blockers
                    yield wait


class _Level:
    """A sum of GPUs over time."""

    def __init__(self, uses: Sequence[tuple[int | None, int | None, int | None]]) -> None:
        steps: Counter[int] = Counter()
        for began, ended, gpus in uses:
            if began is not None and gpus:
                steps[began] += gpus
                steps[ended or FOREVER] -= gpus
        self._times = sorted(steps)
        self._levels = [0, *accumulate(steps[time] for time in self._times)]

    def at(self, time: int) -> int:
        return self._levels[bisect_right(self._times, time)]

    def changes(self, began: int, ended: int) -> list[int]:
        return self._times[bisect_right(self._times, began) : bisect_right(self._times, ended - 1)]
