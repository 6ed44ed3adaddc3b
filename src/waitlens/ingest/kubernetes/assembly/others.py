"""Waits that it takes the rest of the cluster to explain, and that the ladder does not see."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence

from waitlens.ingest.kubernetes import clauses
from waitlens.ingest.kubernetes.assembly.cluster import Cluster
from waitlens.ingest.kubernetes.assembly.episodes import Episode
from waitlens.ingest.kubernetes.assembly.holds import span
from waitlens.ingest.kubernetes.assembly.jobs import PROMPT_SECONDS, Job
from waitlens.ingest.kubernetes.objects import Pod, Shape, Workload, earliest
from waitlens.model.records import Attempt, Span
from waitlens.model.units import FOREVER

_KNOWN_SCHEDULERS = (
    *(None, "volcano", "kai-scheduler", "runai-scheduler", "yunikorn", "hami-scheduler"),
    *("scheduler-plugins-scheduler", "gke.io/optimize-utilization-scheduler"),
)
Period = tuple[int, int, str]  # from, until, and the job's id


class Others:
    def __init__(self, cluster: Cluster, jobs: Sequence[Job], episodes: Sequence[Episode]) -> None:
        self._cluster = cluster
        self._keepers: dict[str | None, list[Period]] = defaultdict(list)  # by ClusterQueue
        self._freed: dict[str | None, list[int]] = defaultdict(list)
        self._unready = sorted(period for episode in episodes for period in _unready(episode))
        self._longest_unready = max((until - since for since, until, _ in self._unready), default=0)
        for episode in episodes:
            if workload := episode.job.workload:
                self._keepers[workload.cluster_queue] += _keeps_quota(episode, workload)
                self._freed[self._pool(workload)] += (
                    [episode.ended] if episode.ended and episode.reserved else []
                )
        self._daemons: dict[str | None, list[tuple[Pod, Job]]] = defaultdict(list)  # by node
        for job in jobs:
            for pod in job.pods if job.kind == "DaemonSet" else ():
                self._daemons[pod.node] += [(pod, job)] * (pod.ended is None)
        self._crowded: dict[object, list[tuple[Pod, Job]]] = {}
        # Another profile of kube-scheduler has any name, and is known by its words.
        self._schedulers = {*_KNOWN_SCHEDULERS} | {
            pod.shape.scheduler
            for pod in cluster.pods
            if pod.shape.scheduler not in _KNOWN_SCHEDULERS
            and any("nodes are available" in message for message in _said_of(cluster, pod))
        }

    def name_blockers(self, claim: Span, attempt: Attempt) -> None:
        began, ended = claim.began_at, claim.ended_at or FOREVER
        if claim.why == "others_not_ready":
            first = bisect_left(self._unready, (began - self._longest_unready,))
            periods = self._unready[first : bisect_left(self._unready, (ended,))]
        else:
            periods = self._keepers.get(attempt.queue, []) if claim.why == "not_admitted" else []
        named = {job_id for since, until, job_id in periods if since < ended and began < until}
        claim.blockers = sorted(named - {attempt.job_id}) or None

    def spans(self, episode: Episode, attempt: Attempt) -> Iterator[Span]:
        if workload := episode.job.workload:
            for since, until, _ in _keeps_quota(episode, workload):
                yield from span(episode, workload, since, until, "policy", "quota_kept", rule=attempt.queue)
            yield from self._once_deactivated(episode, workload)
        if (
            not episode.gang
            or episode.waited_until - (made := episode.gang[-1].created or 0) < PROMPT_SECONDS
        ):
            return
        last = episode.gang[-1]
        if last.shape.scheduler not in self._schedulers:
            detail = f"schedulerName: {last.shape.scheduler}"
            yield from span(episode, last, made, None, "unknown", "other_scheduler", detail=detail)
        elif episode.state == "pending" and not (last.node or attempt.autoscaled):
            daemons = self._leave_too_little(last.shape)
            since = max([made, *(pod.bound or 0 for pod, _ in daemons)])
            for found in (
                span(episode, last, since, None, "infeasible", "daemons_leave_too_little") if daemons else ()
            ):
                found.blockers = sorted({job.id for _, job in daemons})
                yield found

    def _pool(self, workload: Workload) -> str | None:
        """Queues of any cohort may lend to each other."""
        queue = workload.cluster_queue
        return None if self._cluster.spec("ClusterQueue", queue).get("cohort") else queue

    def _once_deactivated(self, episode: Episode, workload: Workload) -> Iterator[Span]:
        """Admission overwrites since when. Had it been active, it would have been admitted as quota last came free."""
        if workload.watched or episode.reserved is None:
            return
        for mark in workload.marks:
            if (mark.type, mark.at) == ("Evicted", episode.reserved) and "is deactivated" in mark.message:
                signs = (
                    *self._freed[self._pool(workload)],
                    *(one.last for one in episode.job.said("Pending")),
                )
                since = max((at for at in signs if at < mark.at), default=episode.began)
                yield from span(
                    episode, workload, since, mark.at, "user_hold", "deactivated", detail=mark.message
                )

    def _leave_too_little(self, shape: Shape) -> list[tuple[Pod, Job]]:
        """The DaemonSets' pods, if it fits on some empty node, and on none beside them: they never end."""
        key = shape.requires, shape.gpus, shape.cpus, shape.memory_mb
        if self._daemons and key not in self._crowded:
            wanted = {"gpus": shape.gpus, "cpus": shape.cpus, "memory_mb": shape.memory_mb}
            found: list[tuple[Pod, Job]] = []
            for node in self._cluster.newest("Node"):
                spare = {name: node.spec["size"].get(name, 0) - amount for name, amount in wanted.items()}
                if node.gone or not clauses.meets(shape.requires, node.spec["labels"]):
                    continue
                if min(spare.values()) < 0 and not node.spec.get("is_shared"):
                    continue
                here = self._daemons.get(node.name, [])
                short = [
                    name
                    for name in spare
                    if 0 <= spare[name] < sum(getattr(pod.shape, name) for pod, _ in here)
                ]
                if not short:
                    found = []
                    break
                left = spare[short[0]]
                for pod, job in sorted(here, key=lambda each: getattr(each[0].shape, short[0])):
                    left -= getattr(pod.shape, short[0])
                    found += [(pod, job)] * (left < 0)  # it would fit beside the smaller ones
            self._crowded[key] = found
        return self._crowded.get(key, [])


def _keeps_quota(episode: Episode, workload: Workload) -> list[Period]:
    """Kueue only takes an evicted Workload's quota back once its job has stopped."""
    if not (cut := episode.after) or cut.kind != "eviction" or cut.at not in workload.times("Evicted"):
        return []
    later = [
        mark.at for mark in workload.marks if mark.type in ("QuotaReserved", "Finished") and mark.at >= cut.at
    ]
    until = earliest(*later, workload.gone_at) or workload.seen
    has_lost_it = not later and not any(mark.on for mark in workload.marks if mark.type == "QuotaReserved")
    return [] if has_lost_it or until - cut.at < PROMPT_SECONDS else [(cut.at, until, episode.job.id)]


def _unready(episode: Episode) -> Iterator[Period]:
    if (workload := episode.job.workload) and (since := episode.reserved):
        ready = earliest(*(at for at in workload.times("PodsReady") if at >= since))
        if workload.times("PodsReady", on=False) or ready:
            yield since, earliest(ready, episode.ended) or episode.seen, episode.job.id


def _said_of(cluster: Cluster, pod: Pod) -> list[str]:
    return [mark.message for mark in pod.marks] + [notice.message for notice in cluster.about(pod)]
