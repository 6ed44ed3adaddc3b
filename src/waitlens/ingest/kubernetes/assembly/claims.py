"""What the schedulers said during a wait, and what can no longer be known of it."""

from collections.abc import Iterator
from typing import NamedTuple

from waitlens.ingest.kubernetes.assembly.cluster import Cluster
from waitlens.ingest.kubernetes.assembly.episodes import SAME_MOMENT_SECONDS, Episode
from waitlens.ingest.kubernetes.assembly.holds import span
from waitlens.ingest.kubernetes.assembly.jobs import PROMPT_SECONDS
from waitlens.ingest.kubernetes.assembly.messages import is_an_autoscalers, meaning_of, telling_first
from waitlens.ingest.kubernetes.objects import Object, earliest
from waitlens.model.records import Span

_WORKLOAD_REASONS = (
    *("Pending", "Inadmissible", "WaitingForQuota", "ExceedsMaxQuota", "NoMatchingFlavor", "Misconfigured"),
    *("TopologyPlacementFailed", "AdmissionGated", "WaitingForPodsReady"),
)
_POD_REASONS = (
    *("FailedScheduling", "Unschedulable", "FilteringFailed", "Informational"),
    *("TriggeredScaleUp", "NotTriggerScaleUp", "Nominated"),
)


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


def placement_claims(cluster: Cluster, episode: Episode) -> tuple[list[Claim], list[Claim]]:
    """The scheduler's, and the autoscaler's."""
    found: list[Claim] = []
    for pod in (*episode.gang, *(pod for pod in episode.job.asides if pod.is_placeholder)):
        own = [Claim(one.first, one.message, one) for one in cluster.about(pod) if one.reason in _POD_REASONS]
        if all(is_an_autoscalers(claim.message) for claim in own):
            own += (Claim(mark.at, mark.message, pod) for mark in pod.marks if mark.reason == "Unschedulable")
        found += (claim._replace(message=telling_first(claim.message)) for claim in own)
    scaling = [claim for claim in found if is_an_autoscalers(claim.message)]
    found = [claim for claim in found if not is_an_autoscalers(claim.message)]
    telling = [claim for claim in found if "in gang" not in claim.message]
    return _in_order(episode, telling or found), _in_order(episode, scaling)


def claimed(
    cluster: Cluster, episode: Episode, claims: list[Claim], until: int | None, queue: str | None
) -> Iterator[Span]:
    """Each claim holds until the next: a scheduler does not repeat itself reliably."""
    for claim, end in zip(claims, [*(claim.at for claim in claims[1:]), until], strict=False):
        if meaning := meaning_of(claim.message):
            cause, why, firm, rule, clause = meaning
            number = clause.partition(" ")[0]
            if cause == "node_unavailable" and number.isdecimal() and int(number) <= cluster.cordoned_nodes:
                continue  # the ladder has those cordons already
            rule = rule or (queue if cause in ("quota", "policy") else None)
            # It takes a controller a moment to have its say.
            is_first = claim is claims[0] and claim.at - episode.began < PROMPT_SECONDS
            began = episode.began if is_first and why in ("node_coming", "pool_at_limit") else claim.at
            ended = earliest(end, until)
            yield from span(
                episode, claim.witness, began, ended, cause, why, rule=rule, detail=clause, firm=firm
            )


def lost(cluster: Cluster, episode: Episode, since: int, queue: str | None) -> Iterator[Span]:
    """The parts of the wait from `since` that the export can no longer explain."""
    job, witness = episode.job, episode.job.witness
    if episode.waited_until - since < PROMPT_SECONDS and not _lacks_its_pass(episode):
        return
    admitted = episode.reserved or since
    if job.workload and job.workload.evictions and not job.workload.watched and _lacks_its_pass(episode):
        yield from span(episode, job.workload, since, None, "unknown", "overwritten")
    elif episode.start_is_vague:
        began = admitted if job.workloads or not job.volcano_queue else since
        yield from span(episode, witness, began, None, "unknown", "objects_gone")
    elif _lacks_its_first_pods(cluster, episode, admitted):
        yield from span(episode, witness, admitted, episode.pods[0].created, "unknown", "objects_gone")
    elif job.local_queue and not job.workloads:
        yield from span(episode, witness, since, episode.reserved, "unknown", "objects_gone", firm=False)
    elif _queue_reopened(cluster, episode, queue):
        yield from span(episode, witness, since, episode.reserved, "unknown", "overwritten", rule=queue)


def deleted_blockers(episode: Episode, since: int) -> Iterator[Span]:
    """For where the ladder finds that it would have fitted."""
    if episode.gang and episode.waited_until - since >= PROMPT_SECONDS and not episode.gang[-1].watched:
        until = episode.started and episode.started - SAME_MOMENT_SECONDS
        yield from span(episode, episode.gang[-1], since, until, "unknown", "blockers_gone", firm=False)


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
