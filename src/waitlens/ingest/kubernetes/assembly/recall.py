"""Pods that no export holds, as far as their Events and their Job's template recall them."""

from collections.abc import Iterator

from waitlens.ingest.kubernetes.assembly.cluster import Cluster
from waitlens.ingest.kubernetes.objects import Notice, Owner, Pod, Ref, earliest, made_up_uid


def recalled_pods(cluster: Cluster) -> Iterator[Pod]:
    known = {(pod.namespace, pod.name) for pod in cluster.pods}
    for owner in cluster.owners:
        if len(owner.roles) != 1:
            continue
        notices = cluster.about(owner)
        deleted = {_pod_named(one): one.first for one in notices if one.reason == "SuccessfulDelete"}
        for creation in notices:
            name = _pod_named(creation)
            if creation.reason == "SuccessfulCreate" and name and (owner.namespace, name) not in known:
                known.add((owner.namespace, name))
                if pod := _recall(cluster, owner, creation, name, deleted.get(name)):
                    yield pod


def _pod_named(notice: Notice) -> str:
    return notice.message.partition(" pod: ")[2]


def _recall(cluster: Cluster, owner: Owner, creation: Notice, name: str, deleted: int | None) -> Pod | None:
    notices = cluster.notices_of("Pod", owner.namespace, name)
    if not notices or creation.first > owner.seen:
        return None
    first = {notice.reason: notice for notice in reversed(notices)}
    starts = [notice.first for notice in notices if notice.reason == "Started"]
    told = [first[reason].first for reason in ("Preempted", "Killing") if reason in first]
    pod = Pod(
        kind="Pod",
        uid=(notices[0].parent and notices[0].parent.uid) or made_up_uid("Pod", owner.namespace, name),
        name=name,
        namespace=owner.namespace,
        created=creation.first,
        parent=Ref(owner.kind, owner.name, owner.uid),
        shape=owner.roles[0].shape,
        process=max(starts, default=None),
        deleted=earliest(deleted, *told),
        recalled=True,
        source_id=creation.source_id,
        line=creation.line,
        seen=creation.seen,
    )
    if binding := first.get("Scheduled"):
        pod.bound, pod.node = binding.first, binding.message.rpartition(" to ")[2]
    if pod.deleted is None and owner.finished:
        pod.outcome = "completed" if owner.outcome == "completed" else "failed"
        pod.gone_at = owner.finished
    elif pod.deleted is not None or (cluster.pods and notices[-1].last < cluster.pods[-1].seen):
        pod.gone_at = pod.deleted or notices[-1].last
    for action in cluster.actions_on("Pod", pod.namespace, name):
        if action.verb == "removed" and pod.deleted:  # the kubelet's last delete
            pod.gone_at, pod.recalled = action.at, False
    return pod
