"""Who was evicted for whom, and how long the preemptor then waited for the victims to leave."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from waitlens.ingest.kubernetes.assembly.cluster import Cluster
from waitlens.ingest.kubernetes.assembly.episodes import SAME_MOMENT_SECONDS, Episode, was_preempted
from waitlens.ingest.kubernetes.assembly.holds import span
from waitlens.ingest.kubernetes.objects import Object, Pod
from waitlens.model.records import Span

_NAMED = re.compile(r"(?:UID: |by (?:a )?pod |by )([\w.-]*[-/][\w./-]+)")


class Preemption(NamedTuple):
    at: int
    victim: Episode
    pods: Sequence[Pod]  # that had to leave
    preemptor: Episode | None
    witness: Object


def preemptions(cluster: Cluster, episodes: Sequence[Episode]) -> list[Preemption]:
    known: dict[str, list[Episode]] = defaultdict(list)
    nominees: dict[str | None, list[Episode]] = defaultdict(list)  # by node
    for episode in episodes:
        job = episode.job
        for key in (job.uid, *(one.uid for one in job.workloads)):
            known[key].append(episode)
        for pod in episode.pods:
            known[pod.uid].append(episode)
            known[f"{pod.namespace}/{pod.name}"].append(episode)
            if pod.nominated:
                nominees[pod.nominated].append(episode)

    def waiting(at: int, *keys: str | None) -> Episode | None:
        return next((one for key in keys for one in known.get(key or "", ()) if one.covers(at)), None)

    def nominee(at: int, node: str | None) -> Episode | None:
        return next((one for one in nominees.get(node, ()) if one.began <= at <= one.waited_until), None)

    found = []
    for victim in episodes:
        if (cut := victim.until) and cut.kind == "eviction" and cut.state == "preempted":
            preemptor = waiting(cut.at, *_NAMED.findall(cut.message))
            found.append(Preemption(cut.at, victim, victim.pods, preemptor, victim.job.workloads[-1]))
        for pod in victim.pods:
            notices = [notice for notice in cluster.about(pod) if notice.reason == "Preempted"]
            for notice in notices:
                keys = (notice.related and notice.related.uid, *_NAMED.findall(notice.message))
                preemptor = waiting(notice.first, *keys) or nominee(notice.first, pod.node)
                found.append(Preemption(notice.first, victim, [pod], preemptor, notice))
            if not notices and pod.deleted and was_preempted(cluster, pod):
                found.append(Preemption(pod.deleted, victim, [pod], nominee(pod.deleted, pod.node), pod))
    return found


def waits_for_victims(found: Sequence[Preemption]) -> Iterator[Span]:
    by_preemptor: dict[int, list[Preemption]] = defaultdict(list)
    for one in sorted(found, key=lambda one: one.at):
        if one.preemptor:
            by_preemptor[id(one.preemptor)].append(one)
    for evictions in by_preemptor.values():
        rounds: list[list[Preemption]] = []
        for one in evictions:
            if rounds and one.at <= max(map(_left_by, rounds[-1])):
                rounds[-1].append(one)
            else:
                rounds.append([one])
        for victims in rounds:
            yield from _wait(victims)


def _wait(victims: list[Preemption]) -> Iterator[Span]:
    first, until = victims[0], max(map(_left_by, victims))
    if (episode := first.preemptor) is None:
        return
    began = episode.began if first.at - episode.began <= SAME_MOMENT_SECONDS else first.at
    until = episode.waited_until if episode.waited_until - until <= SAME_MOMENT_SECONDS else until
    for wait in span(episode, first.witness, began, until, "preemption"):
        wait.blockers = sorted({one.victim.job.id for one in victims})
        yield wait


def _left_by(preemption: Preemption) -> int:
    """Of a pod that is only recalled, all that is known is its grace period."""
    at, seen = preemption.at, preemption.victim.seen
    pods = [pod for pod in preemption.pods if pod.node]
    times = [at + pod.shape.grace if pod.recalled or pod.vanished else pod.released or seen for pod in pods]
    if not preemption.pods and not preemption.witness.watched:
        times = [at + role.shape.grace for role in preemption.victim.job.roles]
    return max(times, default=at)
