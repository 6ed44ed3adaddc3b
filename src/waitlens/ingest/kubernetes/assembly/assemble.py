"""The family's assembler."""

from collections.abc import Iterator, Sequence
from itertools import chain

from waitlens.ingest.facts import Facts
from waitlens.ingest.kubernetes.assembly import nodes, rules
from waitlens.ingest.kubernetes.assembly.attempts import Attempts
from waitlens.ingest.kubernetes.assembly.cluster import Cluster, cite
from waitlens.ingest.kubernetes.assembly.devices import Devices
from waitlens.ingest.kubernetes.assembly.enqueue import held_by_unplaced
from waitlens.ingest.kubernetes.assembly.episodes import Episode, episodes_of
from waitlens.ingest.kubernetes.assembly.jobs import jobs_of
from waitlens.ingest.kubernetes.assembly.preemptions import preemptions, waits_for_victims
from waitlens.ingest.kubernetes.kinds import KAI_QUEUE, UNKNOWN_KIND
from waitlens.ingest.reader import Archive
from waitlens.model.records import Attempt, Event, Record
from waitlens.model.units import FOREVER
from waitlens.model.wording import count, listing

_QUEUE_KINDS = ("ClusterQueue", "Queue", KAI_QUEUE)


def assemble(archive: Archive, facts: Facts) -> None:
    cluster = Cluster(archive)
    episodes = [episode for job in jobs_of(cluster) for episode in episodes_of(cluster, job)]
    devices = Devices(cluster)
    attempts = Attempts(cluster, devices, episodes, facts)
    passes = [(episode, attempts.of(episode)) for episode in episodes]
    began = min((episode.began for episode in episodes), default=FOREVER)
    uses_volcano = any(episode.job.volcano_queue for episode in episodes) or cluster.is_listed("Queue")
    is_read = bool(episodes) or cluster.is_listed("Node") or uses_volcano or cluster.is_listed("ClusterQueue")
    records: Iterator[Record] = chain(
        attempts.limits.limits(began),
        _preempted(cluster, passes),
        held_by_unplaced(cluster, passes),
        (attempt for _, attempt in passes),
        nodes.nodes(cluster, devices, attempts.requests.comparisons, began),
        nodes.outages(cluster),
        rules.stopped_queues(cluster),
        rules.settings(cluster, began, uses_volcano) if is_read else (),
        rules.changes(cluster),
    )
    for record in records:
        facts.add(record)
    # An export lists what still exists, however old. Only a watch has a start.
    facts.covered_from = began if episodes else None
    facts.provides |= _coverage(cluster, [attempt for _, attempt in passes])
    facts.remarks += _remarks(cluster, episodes, uses_volcano, len(attempts.unmatched_logs))


def _preempted(cluster: Cluster, passes: Sequence[tuple[Episode, Attempt]]) -> Iterator[Record]:
    """Also names the preemptor in each victim's attempt."""
    attempts = {id(episode): attempt for episode, attempt in passes}
    found = preemptions(cluster, [episode for episode, _ in passes])
    for at, victim, _, preemptor, witness in found:
        attempt, other = attempts[id(victim)], preemptor.job.id if preemptor else None
        if attempt.state == "preempted":
            attempt.preempted_by = other
        event = Event(
            happened_at=at, kind="preempted", job_id=attempt.job_id, uid=attempt.uid, other_job=other
        )
        yield cite(event, witness)
    yield from waits_for_victims(found)


def _coverage(cluster: Cluster, attempts: Sequence[Attempt]) -> set[str]:
    """Watches add `all_jobs`, `outages` and `limit_history`, each for its own period."""
    queues = {attempt.queue for attempt in attempts if attempt.queue}
    has_yunikorns = any("queues" in config.spec for config in cluster.newest("ConfigMap"))
    knows_queues = all(
        any(cluster.spec(kind, name) for kind in _QUEUE_KINDS) or (has_yunikorns and name.startswith("root."))
        for name in queues
    )
    lacks_queue = any(workload.cluster_queue is None for workload in cluster.workloads) and not queues
    has_rules = has_yunikorns or any(map(cluster.is_listed, ("ResourceQuota", *_QUEUE_KINDS)))
    covers = {
        "jobs": bool(attempts),
        "nodes": cluster.is_listed("Node"),
        "settings": bool(attempts) and knows_queues,
        "limits": has_rules and knows_queues and not lacks_queue,
        "reservations": bool(attempts),  # there is no such thing
        "actions": bool(cluster.actions),
        "preparation": bool(cluster.pods),
        "startup": any(attempt.first_step_at for attempt in attempts),
        "release": bool(cluster.pods),
    }
    return {what for what, is_covered in covers.items() if is_covered}


def _remarks(
    cluster: Cluster, episodes: Sequence[Episode], uses_volcano: bool, unmatched: int
) -> Iterator[str]:
    if vague := sum(episode.start_is_vague for episode in episodes):
        yield (
            f"The first pods of {count(vague, 'job')} are in no export. Such a job's start is taken from its "
            "own status, which may hide a wait for nodes."
        )
    known = {(pod.namespace, pod.name) for pod in cluster.pods}
    bound = {
        (one.namespace, one.parent.name)
        for one in cluster.notices
        if one.reason == "Scheduled" and one.parent and one.parent.kind == "Pod"
    }
    if cluster.pods and (deleted := len(bound - known)):
        yield (
            f"Events name {count(deleted, 'pod')} that no export holds, so some blockers are no longer knowable. "
            "`waitlens collect kubernetes --watch` keeps pods that get deleted."
        )
    if uses_volcano and rules.volcano_config(cluster) is None:
        yield "Volcano's ConfigMap was not loaded, so its default actions (no preempt, no reclaim) are assumed."
    if names := [config.name for config in cluster.newest(UNKNOWN_KIND)]:
        yield f"waitlens does not read {listing(names)}. A wait that such an object causes is unknown."
    if unmatched:
        yield f"No pod is known for {count(unmatched, 'pod log')}. Name each file NAMESPACE_POD.log."
