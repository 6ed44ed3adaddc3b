"""What the schedulers said during a wait, and what can no longer be known of it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from waitlens.ingest.kubernetes.assembly.cluster import Cluster
from waitlens.ingest.kubernetes.assembly.episodes import SAME_MOMENT_SECONDS, Episode
from waitlens.ingest.kubernetes.assembly.holds import span
from waitlens.ingest.kubernetes.assembly.jobs import PROMPT_SECONDS
from waitlens.ingest.kubernetes.objects import Object, earliest
from waitlens.model.records import Span

# First match wins. Each is a cause, and whether rebuilt state could not find it out.
_MEANINGS = [
    (re.compile(pattern), cause, firm)
    for pattern, cause, firm in (
        (r"LocalQueue \S+ (?:doesn't exist|is inactive)|ClusterQueue \S+ doesn't exist", "policy", True),
        (r"namespace doesn't match|resources? .* unavailable in ClusterQueue", "policy", True),
        (r"ClusterQueue \S+ is inactive|> maximum capacity|queue .*is not open", "policy", False),
        (r"insufficient (?:unused )?quota|resource quota insufficient", "quota", False),
        (r"flavor \S+ doesn't match node affinity|untolerated taint .* in flavor", "constraint", False),
        (r"resource in cluster is overused|triggered scale-up", "capacity", False),
        (r"pod (?:anti-)?affinity|topology spread|free ports|volume node affinity", "constraint", False),
        (r"Insufficient (?!cpu|memory|\S+/gpu\b)|Too many pods", "capacity", False),
        (r"were unschedulable", "node_unavailable", False),
        (r"(?i)persistentvolumeclaim|resourceclaim", "unknown", False),  # no cause fits, but the words tell
        (r"^(?!.*Insufficient).*didn't match (?:Pod's )?node (?:affinity|selector)", "constraint", False),
    )
]
_NAMED_QUEUE = re.compile(r"(?:Local|Cluster)Queue (\S+) (?:doesn't|is)")
_WORKLOAD_REASONS = ("Pending", "Inadmissible", "WaitingForQuota", "ExceedsMaxQuota", "NoMatchingFlavor")


class Claim(NamedTuple):
    at: int
    message: str
    witness: Object


def admission_claims(episode: Episode) -> list[Claim]:
    job = episode.job
    found = [Claim(one.first, one.message, one) for one in job.said(*_WORKLOAD_REASONS)]
    # Volcano's gang message is the same whatever the cause.
    found += (
        Claim(one.first, one.message, one) for one in job.said("Unschedulable") if "gang" not in one.message
    )
    for workload in job.workloads:
        transition = None
        for mark in workload.marks:
            is_refusal = (
                mark.type == "QuotaReserved" or mark.reason in _WORKLOAD_REASONS
            )  # once on `Admitted`
            if is_refusal and not mark.on:
                found.append(Claim(mark.seen if mark.at == transition else mark.at, mark.message, workload))
                transition = mark.at
    return _in_order(episode, found)


def placement_claims(cluster: Cluster, episode: Episode) -> list[Claim]:
    found: list[Claim] = []
    for pod in episode.gang:
        notices = [
            one for one in cluster.about(pod) if one.reason in ("FailedScheduling", "TriggeredScaleUp")
        ]
        found += (Claim(one.first, one.message, one) for one in notices)
        if not notices:
            found += (
                Claim(mark.at, mark.message, pod) for mark in pod.marks if mark.reason == "Unschedulable"
            )
    return _in_order(episode, [claim for claim in found if "in gang" not in claim.message] or found)


def claimed(episode: Episode, claims: list[Claim], until: int | None, queue: str | None) -> Iterator[Span]:
    """Each claim holds until the next: a scheduler does not repeat itself reliably."""
    for claim, end in zip(claims, [*(claim.at for claim in claims[1:]), until], strict=False):
        meanings = ((cause, firm) for pattern, cause, firm in _MEANINGS if pattern.search(claim.message))
        if meaning := next(meanings, None):
            cause, firm = meaning
            named = _NAMED_QUEUE.search(claim.message)
            rule = (named[1] if named else queue) if cause in ("quota", "policy") else None
            detail = f"the scheduler said: {claim.message}"
            ended = earliest(end, until)
            yield from span(
                episode, claim.witness, claim.at, ended, cause, rule=rule, detail=detail, firm=firm
            )


def lost(cluster: Cluster, episode: Episode, since: int, queue: str | None) -> Iterator[Span]:
    """The parts of the wait from `since` that the export can no longer explain."""
    job, witness = episode.job, episode.job.witness
    if episode.waited_until - since < PROMPT_SECONDS and not _lacks_its_pass(episode):
        return
    admitted = episode.reserved or since
    if job.workload and job.workload.evictions and not job.workload.watched and _lacks_its_pass(episode):
        detail = "its eviction overwrote when it was admitted and started, so that is no longer knowable"
        yield from span(episode, job.workload, since, None, "unknown", detail=detail)
    elif episode.start_is_vague:
        began = admitted if job.workloads or not job.volcano_queue else since
        detail = "its first pods are in no export, so this is no longer knowable"
        yield from span(episode, witness, began, None, "unknown", detail=detail)
    elif _lacks_its_first_pods(cluster, episode, admitted):
        detail = "no pod or Event of this time is left, so it is no longer knowable"
        yield from span(episode, witness, admitted, episode.pods[0].created, "unknown", detail=detail)
    elif job.local_queue and not job.workloads:
        detail = "Kueue had not admitted it, and its Workload, which says why, is in no export"
        yield from span(episode, witness, since, episode.reserved, "unknown", detail=detail, firm=False)
    elif _queue_reopened(cluster, episode, queue):
        detail = f"{queue} was inactive until it was admitted; since when is no longer knowable"
        yield from span(episode, witness, since, episode.reserved, "unknown", rule=queue, detail=detail)


def deleted_blockers(episode: Episode, since: int) -> Iterator[Span]:
    """For where the ladder finds that it would have fitted."""
    if episode.gang and episode.waited_until - since >= PROMPT_SECONDS and not episode.gang[-1].watched:
        until = episode.started and episode.started - SAME_MOMENT_SECONDS
        detail = "whether pods that have since been deleted were in its way is no longer knowable"
        yield from span(episode, episode.gang[-1], since, until, "unknown", detail=detail, firm=False)


def _in_order(episode: Episode, claims: list[Claim]) -> list[Claim]:
    """Without repeats."""
    found: list[Claim] = []
    for claim in sorted(claims, key=lambda claim: (claim.at, claim.message)):
        if episode.began <= claim.at <= episode.waited_until and (
            not found or found[-1].message != claim.message
        ):
            found.append(claim)
    return found


def _lacks_its_pass(episode: Episode) -> bool:
    return episode.until is not None and episode.until.kind == "eviction" and not episode.pods


def _lacks_its_first_pods(cluster: Cluster, episode: Episode, since: int) -> bool:
    job = episode.job
    if not episode.pods or episode.after or job.workloads or job.local_queue or job.volcano_queue:
        return False
    if job.said("FailedCreate") or (job.owner and job.owner.watched and episode.pods[0].watched):
        return False
    return (episode.pods[0].created or 0) - since >= PROMPT_SECONDS and not cluster.has_quota(job.namespace)


def _queue_reopened(cluster: Cluster, episode: Episode, queue: str | None) -> bool:
    if episode.reserved is None or (episode.job.workload and episode.job.workload.watched):
        return False
    since = cluster.spec("ClusterQueue", queue).get("since") or 0
    return since > episode.began and 0 <= episode.reserved - since <= SAME_MOMENT_SECONDS
