"""The parts of a wait whose cause is on record: suspensions, checks, gates and refused pods."""

import re
from collections.abc import Iterator

from waitlens.ingest.kubernetes.assembly.cluster import Cluster, cite
from waitlens.ingest.kubernetes.assembly.episodes import Episode
from waitlens.ingest.kubernetes.assembly.jobs import PROMPT_SECONDS
from waitlens.ingest.kubernetes.objects import Object, Pod, earliest
from waitlens.model.records import Span
from waitlens.model.units import FOREVER

_DELAYED = ("PodsReadyTimeout", "AdmissionCheck")
_OVER_QUOTA = re.compile(r"(?P<how>exceeded|failed) quota: (?P<name>[\w.-]+)")


def span(
    episode: Episode,
    witness: Object,
    began: int,
    ended: int | None,
    cause: str,
    why: str | None = None,
    *,
    rule: str | None = None,
    detail: str | None = None,
    firm: bool = True,
) -> Iterator[Span]:
    """Cut to the episode's wait. Nothing, if none of it is left."""
    began, ended = max(began, episode.began), earliest(ended, episode.waited_until) or began
    if began < ended:
        job = episode.job
        found = Span(job_id=job.id, uid=job.uid, began_at=began, ended_at=ended, cause=cause, firm=firm)
        found.rule, found.why, found.detail = rule, why, detail
        yield cite(found, witness)


def owner_holds(episode: Episode) -> Iterator[Span]:
    job, owner = episode.job, episode.job.owner
    for workload in job.workloads:
        dated = [mark.at for mark in workload.marks if mark.on and mark.reason.startswith("Deactivated")]
        for at in sorted(filter(episode.covers, dated or workload.times("Active", on=False)))[:1]:
            since = (
                episode.began
                if at - episode.began < PROMPT_SECONDS or not (workload.watched or dated)
                else at
            )
            back = earliest(*(time for time in workload.times("Requeued") if time > at), episode.reserved)
            yield from span(episode, workload, since, back, "user_hold", "deactivated")
    if owner is None or job.workloads or job.local_queue:  # Kueue suspends every job that it manages
        return
    suspended = [*owner.times("Suspended"), *(notice.first for notice in job.said("Suspended"))]
    resumed = [*owner.times("Suspended", on=False), *(notice.first for notice in job.said("Resumed"))]
    resumed = [at for at in resumed if at >= episode.began]
    first_pod = episode.pods[0].created if episode.pods else None
    # Resuming overwrites the time of the suspension, but a job that had no pod until then was made suspended.
    was_resumed = any(episode.covers(at) and at <= (first_pod or at) for at in resumed)
    if was_resumed or any(map(episode.covers, suspended)):
        since = earliest(*filter(episode.covers, suspended)) or episode.began
        since = episode.began if since - episode.began < PROMPT_SECONDS else since
        until = earliest(*(at for at in (*resumed, first_pod) if at and at >= since))
        yield from span(episode, owner, since, until, "user_hold", "suspended")


def requeue_delay(episode: Episode) -> Iterator[Span]:
    """Kueue keeps a Workload out of the queue for a while when its pods did not get ready."""
    if (workload := episode.job.workload) is None:
        return
    for mark in workload.marks:
        if mark.type == "Requeued" and not mark.on and mark.reason in _DELAYED and episode.covers(mark.at):
            back = earliest(*(at for at in workload.times("Requeued") if at >= mark.at), episode.reserved)
            yield from span(episode, workload, mark.at, back, "policy", "requeue_delay", detail=mark.reason)


def admission_checks(episode: Episode) -> Iterator[Span]:
    job, workload, since = episode.job, episode.job.workload, episode.reserved
    if workload is None or since is None or (episode.after and episode.after.kind == "retry"):
        return
    times = (*workload.times("Admitted"), *(notice.first for notice in job.said("Admitted")))
    admitted = earliest(*(at for at in times if at >= since))
    checks = [mark for mark in workload.marks if mark.type == "Check"]
    ready = {
        name: earliest(*(mark.at for mark in checks if mark.reason == name and mark.on and mark.at >= since))
        for name in {mark.reason for mark in checks}
    }
    # Each check is to blame from when the one before it passed.
    for number, name in enumerate(sorted(ready, key=lambda name: (ready[name] or float("inf"), name)), 1):
        until = admitted if number == len(ready) else earliest(ready[name], admitted)
        yield from span(episode, workload, since, until, "approval", "admission_check", rule=name)
        if until is None:
            return
        since = until


def gates(cluster: Cluster, episode: Episode) -> Iterator[Span]:
    templates = [gate for role in episode.job.roles for gate in role.shape.gates]
    gated = [pod for pod in episode.gang if pod.shape.gates or templates]
    if not gated:
        return
    lifts = [(_lift(cluster, pod), pod) for pod in gated]
    (until, is_known), pod = max(lifts, key=lambda lift: lift[0][0] or float("inf"))
    name, since = (pod.shape.gates or templates)[0], gated[0].created or episode.began
    if is_known:
        yield from span(episode, pod, since, until, "approval", "gated", rule=name)
    elif (until or episode.waited_until) - since >= PROMPT_SECONDS:
        yield from span(episode, pod, since, until, "unknown", "overwritten", rule=name)


def preludes(episode: Episode) -> Iterator[Span]:
    """A JobSet makes its workers only once the steps that they depend on are done."""
    if steps := [
        pod for pod in episode.job.asides if not pod.is_placeholder and episode.covers(pod.created or 0)
    ]:
        until = episode.pods[0].created if episode.pods else None
        if until is None and all(pod.outcome == "completed" for pod in steps):
            until = max(pod.ended or 0 for pod in steps)
        yield from span(
            episode, steps[0], episode.reserved or episode.began, until, "dependency", "own_steps"
        )


def missing_members(episode: Episode) -> Iterator[Span]:
    """Kueue queues a group of plain pods only once its owner has made them all."""
    first = episode.pods[0] if episode.pods and not episode.after else None
    if first and first.queue and first.gang_size and first.parent is None:
        until = episode.pods_made or episode.reserved
        if (until or episode.waited_until) - episode.began >= PROMPT_SECONDS:
            yield from span(episode, first, episode.began, until, "dependency", "members_missing")


def refused_pods(cluster: Cluster, episode: Episode) -> Iterator[Span]:
    """The time between the go-ahead and the last pod's creation."""
    job, until = episode.job, episode.pods_made
    refusals = [
        one
        for one in job.said("FailedCreate")
        if one.last >= episode.began and one.first < (until or FOREVER)
    ]
    if not refusals:
        if episode.after and episode.after.kind == "retry" and job.roles:
            first = episode.pods[0].created if episode.pods else None
            yield from span(episode, job.witness, episode.began, first, "policy", "requeue_delay")
        return
    last = refusals[-1]
    match = _OVER_QUOTA.search(last.message)
    detail = re.sub(r'^Error creating: (?:pods "[^"]*" is forbidden: )?', "", last.message)
    if match and match["how"] == "exceeded":
        # Rebuilt use of the quota names the blockers, but it only applies to a job that is not yet admitted.
        known = cluster.spec("ResourceQuota", match["name"], job.namespace)
        firm = episode.reserved is not None or bool(job.volcano_queue) or not known
        since = max(refusals[0].first, episode.reserved or 0)
        yield from span(
            episode,
            last,
            since,
            until,
            "quota",
            "members_refused",
            rule=match["name"],
            detail=detail,
            firm=firm,
        )
    else:
        rule = match["name"] if match else None
        yield from span(
            episode, last, refusals[0].first, until, "policy", "members_refused", rule=rule, detail=detail
        )


def _lift(cluster: Cluster, pod: Pod) -> tuple[int | None, bool]:
    """When its gates were lifted, and whether that is known or only the latest that it can have been."""
    actions = cluster.actions_on("Pod", pod.namespace, pod.name)
    if audited := earliest(
        *(one.at for one in actions if one.verb == "ungated" and one.at >= (pod.created or 0))
    ):
        return audited, True
    if pod.shape.gates and (pod.ungated is None or pod.watched):
        return pod.ungated and cluster.clock.time(pod.ungated), True
    # The scheduler tries a pod as soon as it may, and reports the result.
    tried = (one.first for one in cluster.about(pod) if one.reason in ("Scheduled", "FailedScheduling"))
    first = earliest(*tried)
    return earliest(first, pod.bound), first is not None and cluster.events_reach(pod.created or 0)
