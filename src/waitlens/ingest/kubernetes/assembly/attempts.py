"""One pass of a job as neutral records."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from waitlens.ingest.facts import Facts
from waitlens.ingest.kubernetes.assembly import claims, holds
from waitlens.ingest.kubernetes.assembly.cluster import Cluster, cite
from waitlens.ingest.kubernetes.assembly.devices import Devices
from waitlens.ingest.kubernetes.assembly.enqueue import enqueued_at
from waitlens.ingest.kubernetes.assembly.episodes import Episode
from waitlens.ingest.kubernetes.assembly.limits import Limits
from waitlens.ingest.kubernetes.assembly.messages import is_an_autoscalers, meaning_of
from waitlens.ingest.kubernetes.assembly.others import Others
from waitlens.ingest.kubernetes.assembly.preparation import preparation, process_time
from waitlens.ingest.kubernetes.assembly.request import Requests
from waitlens.ingest.kubernetes.objects import Pod, earliest
from waitlens.model import resources
from waitlens.model.records import Attempt, Event, Holding, Note, Record, Span

_MANUAL = {"deleted": "cancelled", "ungated": "approved"} | {
    verb: verb for verb in ("held", "hold_released", "approved", "edited")
}


class Attempts:
    def __init__(self, cluster: Cluster, devices: Devices, episodes: Sequence[Episode], facts: Facts) -> None:
        self._cluster, self._devices, self._facts = cluster, devices, facts
        jobs = list({episode.job.uid: episode.job for episode in episodes}.values())
        self.requests, self.limits = Requests(cluster, devices, jobs), Limits(cluster)
        self._others = Others(cluster, jobs, episodes)
        self._has_autoscaler = bool(cluster.newest("NodePool")) or any(
            is_an_autoscalers(notice.message) for notice in cluster.notices
        )
        self._steps, self.unmatched_logs = _steps_by_pod(cluster)

    def of(self, episode: Episode) -> Attempt:
        """Adds what belongs to the attempt. The attempt itself is left to the caller."""
        job = episode.job
        attempt = Attempt(
            job_id=job.id,
            uid=job.uid,
            alias=f"{job.namespace}/{job.workload.name}" if job.workload and not job.owner else None,
            submitted_at=episode.began,
            eligible_at=episode.began,
            started_at=episode.started,
            ended_at=episode.ended,
            observed_at=episode.seen,
            state=episode.state,
            requeued=episode.until is not None,
            name=job.name,
            tenant=job.namespace or "default",
            job_type=job.kind,
            request_complete=bool(job.roles) or not all(pod.recalled for pod in episode.pods),
            array_id=job.part_of,
            member_ids=[f"{job.namespace}/{pod.name}" for pod in episode.pods if pod.name != job.name]
            or None,
        )
        self.limits.add(attempt, self.requests.describe(episode, attempt))
        attempt.admitted_at = self._admitted_at(episode, attempt)
        records: Iterator[Record]
        for records in (
            self._waits(episode, attempt),
            self._run(episode, attempt),
            _holdings(self._devices, episode, attempt),
            _actions(episode, attempt),
        ):
            for record in records:
                self._facts.add(record)
        return cite(attempt, job.witness)

    def _admitted_at(self, episode: Episode, attempt: Attempt) -> int | None:
        job = episode.job
        if job.workloads or job.local_queue:
            admitted = episode.reserved
        elif job.volcano_queue:
            admitted = enqueued_at(self._cluster, episode, attempt.gpus or 0)
        elif attempt.queue:  # KAI and YuniKorn test a queue's quota as they place the pods
            admitted = None
        else:  # a ResourceQuota counts a pod from its creation
            admitted = episode.pods_made
        return None if admitted is None else min(max(admitted, episode.began), episode.waited_until)

    def _waits(self, episode: Episode, attempt: Attempt) -> Iterator[Record]:
        if episode.waited_until == episode.began:
            return
        cluster, since = self._cluster, episode.began
        held = list(holds.owner_holds(episode))
        if held and held[0].began_at == since:
            since, attempt.gate_cause = held[0].ended_at or since, "user_hold"
            attempt.eligible_at = since if since < episode.waited_until or episode.started else None
        before, (after, scaling) = claims.admission_claims(episode), claims.placement_claims(cluster, episode)
        if scaling:
            attempt.autoscaled = meaning_of(scaling[-1].message) is not None
        elif self._has_autoscaler:  # which has its say on any pod that waits
            attempt.autoscaled = not (episode.gang and cluster.events_reach(episode.gang[-1].created or 0))
        said = list(claims.claimed(cluster, episode, before, attempt.admitted_at, attempt.queue))
        for claim_span in said:
            self._others.name_blockers(claim_span, attempt)
        said += claims.claimed(cluster, episode, after, None, attempt.queue)
        said += claims.claimed(cluster, episode, scaling, None, None)
        yield from _without_overlap(
            [
                *claims.deleted_blockers(
                    episode, attempt.admitted_at or episode.pods_made or episode.waited_until
                ),
                *claims.lost(cluster, episode, since, attempt.queue),
                *said,
                *self._others.spans(episode, attempt),
                *holds.preludes(episode),
                *holds.missing_members(episode),
                *holds.refused_pods(cluster, episode),
                *holds.gates(cluster, episode),
                *holds.requeue_delay(episode),
                *holds.admission_checks(episode),
                *held,
            ]
        )
        for claim in (*before, *after, *scaling):
            attempt.reason = claim.message
            event = Event(happened_at=claim.at, kind="skipped", job_id=attempt.job_id, uid=attempt.uid)
            event.detail = claim.message
            yield cite(event, claim.witness)

    def _run(self, episode: Episode, attempt: Attempt) -> Iterator[Span]:
        if episode.started is None or episode.start_is_vague or not episode.gang:
            return
        until = episode.ended or episode.seen
        times = [(process_time(self._cluster, pod), pod) for pod in episode.gang]
        stuck = [pod for time, pod in times if time is None]
        if any(_may_have_run(pod) for pod in stuck):
            return
        last = stuck[0] if stuck else max(times, key=lambda pair: pair[0] or 0)[1]
        ready = until if stuck else max(time or 0 for time, _ in times)
        attempt.process_at = min(max(ready, episode.started), until)
        yield from preparation(self._cluster, episode, last, episode.started, attempt.process_at)
        steps = [self._steps[pod.uid] for pod in episode.pods if pod.uid in self._steps]
        if steps and not stuck:
            attempt.first_step_at = min(max(min(steps), attempt.process_at), until)


def _may_have_run(pod: Pod) -> bool:
    """Of a pod without a known start: whether that is only missing from the export."""
    return pod.restarted or pod.outcome == "completed" or pod.ran


def _holdings(devices: Devices, episode: Episode, attempt: Attempt) -> Iterator[Holding]:
    asides = (pod for pod in episode.job.asides if episode.covers(pod.created or 0))
    bound = [pod for pod in (*episode.pods, *asides) if pod.node and pod.bound]
    for pod in bound:
        began, size = max(pod.bound or 0, episode.began), devices.size(pod.shape, pod.namespace, pod)
        ended = earliest(pod.ended, episode.ended)
        holding = Holding(
            job_id=attempt.job_id,
            uid=attempt.uid,
            node=pod.node or "",
            began_at=began,
            ended_at=ended and max(ended, began),
            released_at=pod.released and max(pod.released, began),
            gpus=size.gpus,
            cpus=size.cpus,
            memory_mb=size.memory_mb,
            resources=resources.packed(dict(size.resources)),
        )
        yield cite(holding, pod)
    if episode.started is not None and bound:
        attempt.node_names = sorted({pod.node for pod in episode.gang if pod.node})
        if episode.ended is not None and not any(pod.recalled or pod.vanished for pod in bound):
            attempt.released_at = max(episode.ended, *(pod.released or episode.seen for pod in bound))


def _actions(episode: Episode, attempt: Attempt) -> Iterator[Event]:
    job = episode.job
    for action in job.actions:
        is_own = (action.kind, action.name) == (job.kind, job.name)
        if action.verb == "created" and (is_own or action.kind == "Pod"):
            attempt.owner = attempt.owner or action.actor
        elif action.verb in _MANUAL and episode.covers(action.at):
            if action.verb == "deleted":
                if not is_own or action.at > (episode.ended or action.at) + 1:
                    continue  # tidying up is no cancellation
                attempt.ended_by = action.actor
            kind = _MANUAL[action.verb]
            event = Event(happened_at=action.at, kind=kind, job_id=job.id, uid=job.uid, actor=action.actor)
            yield cite(event, action)


def _without_overlap(spans: list[Span]) -> list[Span]:
    """Later spans of the list cut into earlier ones. A claim never cuts into what is firm."""
    kept: list[Span] = []
    for span in sorted(spans, key=lambda span: span.firm):
        began, ended = span.began_at, span.ended_at or span.began_at
        pieces = []
        for old in kept:
            until = old.ended_at or old.began_at
            if until <= began or ended <= old.began_at:
                pieces.append(old)
                continue
            if old.began_at < began:
                pieces.append(replace(old, ended_at=began))
            if ended < until:
                pieces.append(replace(old, began_at=ended))
        kept = [*pieces, span]
    return kept


def _steps_by_pod(cluster: Cluster) -> tuple[dict[str, int], list[Note]]:
    """The first training step of each pod whose log was read, and the logs of no known pod."""
    named: dict[str, list[Pod]] = defaultdict(list)
    for pod in cluster.pods if cluster.steps else ():
        named[pod.name].append(pod)
    steps: dict[str, int] = {}
    unmatched = []
    for note in cluster.steps:
        words, at = note.key.split("_"), json.loads(note.body)
        # Also as NAMESPACE.POD or POD.CONTAINER.
        names = (name for word in words for name in (word, word.rpartition(".")[0], word.partition(".")[2]))
        pods = next((named[name] for name in names if name in named), [])
        pods = [pod for pod in pods if (pod.bound or at + 1) <= at <= (pod.released or at) + 1]
        pods = [pod for pod in pods if pod.namespace in words] or pods
        if len(pods) == 1:
            steps[pods[0].uid] = min(at, steps.get(pods[0].uid, at))
        else:
            unmatched.append(note)
    return steps, unmatched
