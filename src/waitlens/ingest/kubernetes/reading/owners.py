"""Jobs of every kind, and the Workloads and PodGroups that stand beside them, slimmed."""

from collections.abc import Iterator
from typing import Any

from waitlens.ingest.kubernetes.objects import Mark, Owner, PodGroup, Role, Term, Workload, earliest
from waitlens.ingest.kubernetes.reading import events, pods, shapes
from waitlens.ingest.kubernetes.reading.values import Json, dig, is_true, labels_of, moment, text, whole

_OUTCOMES = {
    **dict.fromkeys(("Complete", "Completed", "Completing", "Succeeded", "SuccessCriteriaMet"), "completed"),
    **dict.fromkeys(("Failed", "FailureTarget"), "failed"),
    **dict.fromkeys(("Aborting", "Aborted", "Terminating", "Terminated"), "cancelled"),
}
_REPLACED = "WorkloadSliceReplaced"
_POD_COUNTS = ("succeeded", "failed", "restarts")
_ADMISSION_CONDITIONS = ("QuotaReserved", "Admitted", "Evicted", "Requeued", "PodsReady", "Finished")


def owner(raw: Json, common: dict[str, Any]) -> Owner:
    spec, status, labels = dig(raw, "spec"), dig(raw, "status"), dig(raw, "metadata", "labels")
    policy = dig(spec, "runPolicy")
    found = Owner(
        **common,
        roles=[role for role in _roles(raw["kind"], spec) if role.replicas > 0],
        root=pods.root(labels, common["parent"]),
        preludes=sorted(
            text(other["name"]) or ""
            for job in spec.get("replicatedJobs") or ()
            for other in job.get("dependsOn") or ()
            if other.get("status") == "Complete"
        ),
        independent=_is_independent(spec),
        child=text(status.get("rayClusterName")),
        least=whole(spec.get("minAvailable") or dig(spec, "elasticPolicy").get("minReplicas")),
        queue=text(labels.get(pods.QUEUE_LABEL)),
        priority_class=text(spec.get("priorityClassName")),
        time_limit=whole(spec.get("activeDeadlineSeconds") or policy.get("activeDeadlineSeconds")),
    )
    if "tasks" in spec and "volcano" in raw.get("apiVersion", ""):
        found.volcano_queue = text(spec.get("queue")) or "default"
        _read_phases(found, status)
    else:
        _read_status(found, status)
    if (spec.get("suspend") or policy.get("suspend")) is True and not found.marks:
        found.marks.append(Mark("Suspended", True, found.version.at, seen=found.version.at))
    return found


def workload(raw: Json, common: dict[str, Any]) -> Workload:
    spec, status, seen = dig(raw, "spec"), dig(raw, "status"), common["version"].at
    # A RayJob's submitter only comes once its cluster runs, so it is no member of the gang.
    sets = [one for one in spec.get("podSets") or () if one.get("name") != "submitter"]
    assigned = dig(status, "admission", "podSetAssignments")
    granted = {one.get("name"): one.get("count") for one in assigned}
    found = Workload(
        **common,
        roles=[role for one in sets if (role := _pod_set(one, granted.get(one.get("name")))).replicas > 0],
        is_resize="kueue.x-k8s.io/workload-slice-replacement-for" in dig(raw, "metadata", "annotations"),
        queue=text(spec.get("queueName")),
        cluster_queue=text(dig(status, "admission").get("clusterQueue")),
        priority=whole(spec.get("priority")),
        priority_class=text(spec.get("priorityClassName") or dig(spec, "priorityClassRef").get("name")),
        time_limit=whole(spec.get("maximumExecutionTimeSeconds")),
        evictions=sum(whole(one.get("count")) or 0 for one in dig(status, "schedulingStats", "evictions")),
    )
    for condition in status.get("conditions") or ():
        # An elastic job goes on in the slice that replaces this one.
        if (kind := condition["type"]) in _ADMISSION_CONDITIONS and condition.get("reason") != _REPLACED:
            found.marks.append(pods.mark(condition, seen, with_message=kind not in ("Finished", "PodsReady")))
    for check in status.get("admissionChecks") or ():
        at = moment(check.get("lastTransitionTime")) or seen
        found.marks.append(
            Mark("Check", check.get("state") == "Ready", at, text(check["name"]) or "", "", seen)
        )
    if spec.get("active") is False:
        found.marks.append(Mark("Active", False, seen, seen=seen))
    if flavors := {text(name) or "" for one in assigned for name in dig(one, "flavors").values()}:
        found.flavors = {str(at): sorted(flavors) for at in found.times("QuotaReserved")}
    return found


def pod_group(raw: Json, common: dict[str, Any]) -> PodGroup:
    spec, status = dig(raw, "spec"), dig(raw, "status")
    # Volcano repeats each amount under the names that a ResourceQuota has for it.
    least = {
        name: value
        for name, value in dig(spec, "minResources").items()
        if not name.startswith(("requests.", "limits.", "count/", "pods"))
    }
    found = PodGroup(
        **common,
        least=whole(spec.get("minMember")) or 1,
        total=shapes.shape({"spec": {"resources": {"requests": least}}}),
        priority_class=text(spec.get("priorityClassName")),
    )
    if "volcano" in raw.get("apiVersion", "volcano"):
        found.volcano_queue = text(spec.get("queue")) or "default"
    elif "queue" in spec:  # KAI makes one for each job, and for each pod without an owner
        found.own_queue = text(spec["queue"])
        found.preemptible = {"preemptible": True, "non-preemptible": False}.get(
            spec.get("preemptibility", "")
        )
        found.parent = found.parent or next(map(events.ref, dig(raw, "metadata", "ownerReferences")), None)
    if status.get("phase") not in (None, "Pending"):
        found.enqueued = found.version
    # Volcano refreshes this time, so it only dates a group whose pods are not known.
    for condition in status.get("conditions") or ():
        if condition["type"] == "Scheduled" and is_true(condition.get("status")) and not found.watched:
            found.marks.append(pods.mark(condition, found.version.at, with_message=False))
    if status.get("phase") == "Running" and not (found.marks or found.watched):
        found.marks.append(Mark("Scheduled", True, found.version.at, seen=found.version.at))
    return found


def _roles(kind: str, spec: Json) -> Iterator[Role]:
    if kind == "Job" and "template" in spec:
        yield _role(spec, _parallel(spec))
    for job in spec.get("replicatedJobs") or ():
        inner = dig(job, "template", "spec")
        yield _role(inner, (whole(job.get("replicas"), 1) or 0) * _parallel(inner), job.get("name"))
    for task in spec.get("tasks") or ():
        if "template" in task and not task.get("dependsOn"):
            yield _role(task, task.get("replicas"))
    late = "Launcher" if spec.get("launcherCreationPolicy") == "WaitForWorkersReady" else None
    for key in spec:
        if key.endswith("ReplicaSpecs"):  # Kubeflow
            yield from (_role(one, one.get("replicas")) for name, one in spec[key].items() if name != late)
    ray = dig(spec, "rayClusterSpec") or spec
    if "headGroupSpec" in ray:
        yield _role(ray["headGroupSpec"], 1)
        for group in ray.get("workerGroupSpecs") or ():
            replicas = whole(group.get("replicas") or group.get("minReplicas")) or 0
            yield _role(group, replicas * (whole(group.get("numOfHosts")) or 1))


def _role(holder: Json, replicas: object, name: object = None) -> Role:
    template = dig(holder, "template")
    labels = labels_of(dig(template, "metadata", "labels"))
    return Role(whole(replicas, 1) or 0, shapes.shape(template), text(name), labels or None)


def _pod_set(raw: Json, granted: object) -> Role:
    """Under partial admission, it is as large as Kueue made it, or until then as small as it may be."""
    count = (granted or raw["minCount"]) if raw.get("minCount") else raw.get("count")
    role = _role(raw, count, raw.get("name"))
    if level := text(dig(raw, "topologyRequest").get("required")):
        terms = (*role.shape.terms, Term("together", "podset-required-topology", level))
        return role._replace(shape=role.shape._replace(terms=terms))
    return role


def _is_independent(spec: Json) -> bool:
    """Pods without an index cannot tell their ranks, and those that take turns cannot all meet."""
    takes_turns = (whole(spec.get("completions")) or 0) > (whole(spec.get("parallelism")) or 1)
    return spec.get("completionMode") == "NonIndexed" or takes_turns


def _parallel(spec: Json) -> int:
    return earliest(whole(spec.get("parallelism"), 1), whole(spec.get("completions"))) or 0


def _read_status(found: Owner, status: Json) -> None:
    for condition in status.get("conditions") or ():
        mark = pods.mark({"type": None, **condition}, found.version.at, with_message=False)
        if mark.type == "Suspended":
            found.marks.append(mark)
        elif mark.on and mark.type in _OUTCOMES:
            found.outcome = "timeout" if mark.reason == "DeadlineExceeded" else _OUTCOMES[mark.type]
            found.finished = earliest(found.finished, mark.at)
        elif mark.on and mark.type == "Running":
            found.running_at = mark.at
    if outcome := _OUTCOMES.get(text(status.get("jobDeploymentStatus") or status.get("phase")) or ""):
        found.outcome = outcome
        found.finished = moment(status.get("endTime") or status.get("finishedAt")) or found.version.at
    found.pods_over = sum(
        whole(count) or 0 for key in _POD_COUNTS if isinstance(count := status.get(key), int)
    )
    # `startTime` is also set for a job without a single pod.
    if found.outcome == "completed" or any(status.get(key) for key in ("ready", *_POD_COUNTS)):
        found.began = moment(status.get("startTime")) or found.created


def _read_phases(found: Owner, status: Json) -> None:
    """A Volcano Job keeps a history of its phases."""
    history = [(one.get("status"), one) for one in status.get("conditions") or ()]
    for phase, entry in (*history, (dig(status, "state").get("phase"), dig(status, "state"))):
        at = moment(entry.get("lastTransitionTime"))
        found.created = found.created or at
        if phase == "Running":
            found.running_at = earliest(found.running_at, at)
        if phase:
            found.outcome = _OUTCOMES.get(phase)
            found.finished = (found.finished or at or found.version.at) if found.outcome else None
