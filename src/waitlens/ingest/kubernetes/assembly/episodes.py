"""Cuts a job's life where it went back to the queue, and finds when each pass started and ended."""

from dataclasses import dataclass, field
from typing import NamedTuple

from waitlens.ingest.kubernetes.assembly.cluster import Cluster
from waitlens.ingest.kubernetes.assembly.jobs import PROMPT_SECONDS, Job
from waitlens.ingest.kubernetes.objects import Pod, earliest

SAME_MOMENT_SECONDS = 3  # controllers and their Events disagree by this much


class Requeue(NamedTuple):
    at: int
    state: str  # of the pass that it ends
    kind: str  # eviction, suspension or retry
    message: str = ""


@dataclass(slots=True, kw_only=True)
class Episode:
    """One pass through the queue."""

    job: Job
    began: int
    after: Requeue | None = None  # what sent it back to the queue
    until: Requeue | None = None
    pods: list[Pod] = field(default_factory=list)  # oldest first
    needed: int = 1  # members that make a start
    gang: list[Pod] = field(default_factory=list)  # those that made it, or that wait to
    pods_made: int | None = None  # when all members existed
    reserved: int | None = None  # when Kueue gave it quota
    started: int | None = None
    start_is_vague: bool = False  # the pods that would date it are gone
    ended: int | None = None
    state: str = "pending"
    seen: int = 0

    @property
    def waited_until(self) -> int:
        return earliest(self.started, self.ended) or self.seen

    def covers(self, time: int) -> bool:
        return self.began <= time and (self.until is None or time < self.until.at)


def episodes_of(cluster: Cluster, job: Job) -> list[Episode]:
    seen = max(part.seen for part in job.parts)
    found = [wave for episode in _split(job, _requeues(job)) for wave in _retries(cluster, episode)]
    quota_since = found[0].began
    for episode in found:
        episode.seen = max(seen, episode.began)
        if episode.after and episode.after.kind != "retry":
            quota_since = episode.began
        episode.reserved = _reservation(episode, quota_since)
        _end(cluster, episode)
        _start(cluster, episode)
    return found


def was_preempted(cluster: Cluster, pod: Pod) -> bool:
    return any(mark.reason == "PreemptionByScheduler" for mark in pod.marks) or any(
        notice.reason in ("Preempted", "Evict") for notice in cluster.about(pod)
    )


def _requeues(job: Job) -> list[Requeue]:
    marks = [mark for workload in job.workloads for mark in workload.marks if mark.on]
    reports = [(mark.at, mark.reason, mark.message) for mark in marks if mark.type == "Evicted"]
    for notice in job.notices:
        if notice.reason.startswith("EvictedDueTo"):
            reports += ((at, notice.reason, notice.message) for at in (notice.first, notice.last))
    # Admission overwrites `Evicted`, and leaves `Requeued` standing.
    reports = reports or [(mark.at, mark.reason, mark.message) for mark in marks if mark.type == "Requeued"]
    # Kueue also calls it an eviction when a Workload that it never admitted is deactivated.
    first = earliest(
        *(mark.at for mark in marks if mark.type == "QuotaReserved"), *(pod.created for pod in job.pods)
    )
    first = earliest(first, *(notice.first for notice in job.said("QuotaReserved")))
    reports = [
        one for one in reports if "Deactivated" not in one[1] or (first is not None and first <= one[0])
    ]
    found = [
        Requeue(at, "preempted" if "Preempted" in reason else "cancelled", "eviction", message)
        for at, reason, message in reports
    ]
    if job.owner and not job.workloads and (first := earliest(*(pod.created for pod in job.pods))):
        times = (*job.owner.times("Suspended"), *(notice.last for notice in job.said("Suspended")))
        found += (Requeue(at, "cancelled", "suspension") for at in times if at > first)
    distinct: list[Requeue] = []
    created = job.created
    for requeue in sorted(found):
        if requeue.at > (distinct[-1].at + SAME_MOMENT_SECONDS if distinct else created):
            distinct.append(requeue)
    over = _over(job)
    return [requeue for requeue in distinct if over is None or requeue.at < over]


def _split(job: Job, requeues: list[Requeue]) -> list[Episode]:
    found = [Episode(job=job, began=job.created)]
    for requeue in requeues:
        found[-1].until = requeue
        found.append(Episode(job=job, began=requeue.at, after=requeue))
    index = 0
    for pod in job.pods:
        while (cut := found[index].until) and _came_after(pod, cut):
            index += 1
        found[index].pods.append(pod)
    return found


def _came_after(pod: Pod, cut: Requeue) -> bool:
    went_with_it = pod.deleted is not None and pod.deleted <= cut.at + SAME_MOMENT_SECONDS
    return (pod.created or 0) >= cut.at and not went_with_it


def _retries(cluster: Cluster, whole: Episode) -> list[Episode]:
    """A job whose pods all went, not all of them done, starts afresh with its next pod."""
    job = whole.job
    waves = [Episode(job=job, began=whole.began, after=whole.after)]

    def start_wave(at: int) -> None:
        last = waves[-1]
        last.until = Requeue(at, _state_of(cluster, last.pods), "retry")
        waves.append(Episode(job=job, began=at, after=last.until))

    all_ended: float = 0
    ran = broke = False
    for pod in whole.pods:
        created = pod.created or 0
        if ran and broke and waves[-1].began < all_ended <= created:
            start_wave(int(all_ended) if job.roles else created)
            ran = broke = False
        waves[-1].pods.append(pod)
        all_ended = max(all_ended, pod.ended or float("inf"))
        ran, broke = ran or pod.bound is not None, broke or pod.outcome != "completed"
    owner = job.owner
    is_due = owner and owner.roles and _over(job) is None and all_ended + PROMPT_SECONDS < owner.seen
    is_lost = any(pod.vanished for pod in waves[-1].pods)
    if is_due and ran and broke and not is_lost and whole.until is None and waves[-1].began < all_ended:
        start_wave(int(all_ended))
    waves[-1].until = whole.until
    return waves


def _reservation(episode: Episode, since: int) -> int | None:
    job = episode.job
    times = [at for workload in job.workloads for at in workload.times("QuotaReserved")]
    times += [at for workload in job.workloads for at in workload.times("Admitted")]
    times += (at for notice in job.said("QuotaReserved") for at in (notice.first, notice.last))
    if job.local_queue and not job.workloads and job.owner:  # Kueue resumes a job as it admits it
        times += job.owner.times("Suspended", on=False)
        times += (pod.created for pod in episode.pods[:1] if pod.created)
    first = earliest(
        *(at for at in times if since <= at and (episode.until is None or at < episode.until.at))
    )
    return None if first is None else max(first, episode.began)


def _over(job: Job) -> int | None:
    """When the job as a whole finished or was deleted, as far as anything but its pods says."""
    finished = earliest(*(at for workload in job.workloads for at in workload.times("Finished")))
    if job.owner:
        return earliest(job.owner.finished, job.owner.deleted, job.owner.gone_at, finished)
    standing = job.workload or (None if job.pods else job.group)
    return earliest(finished, standing.deleted, standing.gone_at) if standing else finished


def _end(cluster: Cluster, episode: Episode) -> None:
    job, ends = episode.job, [pod.ended for pod in episode.pods]
    pods_ended = max(filter(None, ends)) if ends and all(ends) else None
    if episode.until:
        episode.ended, episode.state = earliest(episode.until.at, pods_ended), episode.until.state
        return
    episode.ended = earliest(_over(job), pods_ended)
    if episode.ended is None:
        return
    episode.ended = max(episode.ended, episode.began)
    verdicts = [
        mark.reason for workload in job.workloads for mark in workload.marks if mark.type == "Finished"
    ]
    if job.owner and job.owner.outcome:
        episode.state = job.owner.outcome
    elif verdicts:
        episode.state = "failed" if verdicts[-1] == "Failed" else "completed"
    else:
        episode.state = _state_of(cluster, episode.pods)


def _state_of(cluster: Cluster, pods: list[Pod]) -> str:
    if any(was_preempted(cluster, pod) for pod in pods if pod.outcome != "completed"):
        return "preempted"
    # A pod that is told to go ends as Failed, or as Succeeded if it shuts down cleanly.
    own = {pod.outcome for pod in pods if not pod.deleted or (pod.finished or pod.deleted + 1) <= pod.deleted}
    if own == {"completed"} and all(pod.outcome == "completed" for pod in pods):
        return "completed"
    return next((state for state in ("timeout", "failed") if state in own), "cancelled")


def _start(cluster: Cluster, episode: Episode) -> None:
    pods = episode.pods
    episode.needed = _needed(cluster, episode)
    if pods:
        episode.started, episode.gang = _gang(pods, episode.needed)
        if episode.started is not None:
            episode.needed = len(episode.gang)
        if len(pods) >= episode.needed:
            episode.pods_made = pods[episode.needed - 1].created
        if episode.started is not None and (earlier := _start_of_lost_pods(episode)):
            episode.started, episode.start_is_vague = earlier, True
    else:
        episode.started = _start_without_pods(cluster, episode)
        episode.start_is_vague = episode.started is not None
    if episode.started is not None:
        episode.started = max(episode.started, episode.began)
        if episode.ended is None:
            episode.state = "running"
        else:
            episode.ended = max(episode.ended, episode.started)


def _needed(cluster: Cluster, episode: Episode) -> int:
    job, pods = episode.job, episode.pods
    size = sum(role.replicas for role in job.roles)
    size = size or next((pod.gang_size for pod in pods if pod.gang_size), 0)
    of_group = job.group.least if job.group and (job.group.least > 1 or not size) else None
    least = (job.owner and job.owner.least) or of_group or size
    if not least or (least == 1 and not size):
        return _first_batch(pods)
    least = min(least, size or least)
    if pods and len(pods) < least and not _may_lack_pods(cluster, episode):
        return len(pods)  # the others were deleted, or the job had few completions left
    return least


def _may_lack_pods(cluster: Cluster, episode: Episode) -> bool:
    """Whether the members that are missing may never have been made."""
    job = episode.job
    if episode.state == "completed":
        return False
    unbound = not any(pod.bound for pod in episode.pods)
    return (
        unbound
        or (episode.ended is None and bool(job.asides or job.part_of))  # the rest are made once these run
        or bool(job.said("FailedCreate"))
        or (episode.ended is None and cluster.has_quota(job.namespace))
    )


def _first_batch(pods: list[Pod]) -> int:
    """Without a template, the gang is the pods that were made together."""
    size = 1
    while size < len(pods) and (pods[size].created or 0) - (pods[0].created or 0) < PROMPT_SECONDS:
        if (pods[0].ended or float("inf")) <= (pods[size].created or 0):
            break
        size += 1
    return size


def _gang(pods: list[Pod], needed: int) -> tuple[int | None, list[Pod]]:
    """The first moment at which enough pods were bound at once, and those pods."""
    bound = sorted((pod for pod in pods if pod.bound is not None), key=lambda pod: pod.bound or 0)
    changes = [(pod.bound or 0, False, index) for index, pod in enumerate(bound)]
    changes += [(max(pod.ended, pod.bound or 0), True, index) for index, pod in enumerate(bound) if pod.ended]
    present: dict[int, Pod] = {}
    for at, leaves, index in sorted(changes):
        if not leaves:
            present[index] = bound[index]
            if len(present) == needed:
                # More than it needs may have come with them.
                return at, [pod for pod in bound if (pod.bound or 0) <= at <= (pod.ended or at)]
        elif present.pop(index).outcome == "completed" and not bound[index].deleted:
            # One did its work without the others, so they are no gang.
            first = [pod for pod in bound if (pod.bound or 0) <= (bound[0].bound or 0) + SAME_MOMENT_SECONDS]
            return first[-1].bound, first
    waiting = [pod for pod in pods if pod.ended is None] or pods
    return None, waiting[-needed:]


def _start_of_lost_pods(episode: Episode) -> int | None:
    """When it ran before, if the pods that are left only replaced others."""
    job, owner = episode.job, episode.job.owner
    if owner is None or job.said("FailedCreate"):
        return None
    lacks_pods = owner.pods_over > sum(pod.ended is not None for pod in job.pods)
    at = owner.running_at or (owner.began if lacks_pods else None)
    if at is None or not episode.covers(at):
        return None
    at = max(at, episode.reserved or 0)
    return at if (episode.pods_made or 0) - at >= PROMPT_SECONDS else None


def _start_without_pods(cluster: Cluster, episode: Episode) -> int | None:
    job = episode.job
    times = [at for workload in job.workloads for at in workload.times("PodsReady")]
    times += job.group.times("Scheduled") if job.group else []
    if start := earliest(*filter(episode.covers, times)):
        return start
    if job.owner and (began := job.owner.running_at or job.owner.began) and episode.covers(began):
        return began
    watches_pods = any(workload.times("PodsReady", on=False) for workload in job.workloads)
    if episode.state == "completed" or not (cluster.pods or watches_pods or job.owner):
        admissions = (at for workload in job.workloads for at in workload.times("Admitted"))
        return earliest(*filter(episode.covers, admissions))
    return None
