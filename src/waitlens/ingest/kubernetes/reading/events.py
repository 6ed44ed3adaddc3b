"""Events of both APIs, and entries of the audit log, slimmed."""

import re
from typing import Any

from waitlens.ingest.kubernetes.objects import Action, Notice, Ref
from waitlens.ingest.kubernetes.reading.values import Json, Unreadable, dig, message, moment, text

_TELLING_REASONS = re.compile(
    r"Failed(?:Scheduling|Create|Mount|MapVolume|AttachVolume|CreatePodSandBox)?|Scheduled|Unschedulable"
    r"|Pulling|Pulled|BackOff|InspectFailed|ErrImageNeverPull|NetworkNotReady|Started|Killing"
    r"|Successful(?:Create|Delete|AttachVolume)|Suspended|Resumed|Preempted|Evict(?:ed\w*)?"
    r"|QuotaReserved|Admitted|Pending|Inadmissible|WaitingFor\w+|ExceedsMaxQuota|NoMatchingFlavor"
    r"|Node(?:Not)?(?:Schedulable|Ready)|TriggeredScaleUp|NotTriggerScaleUp|Nominated|FilteringFailed"
    r"|Misconfigured|TopologyPlacementFailed|AdmissionGated|Informational"
)
_AUDITED_KINDS = {
    kind.lower() + "s": kind
    for kind in (
        *("Pod", "Job", "JobSet", "PyTorchJob", "TFJob", "MPIJob", "RayJob", "RayCluster", "TrainJob"),
        *("Deployment", "StatefulSet", "DaemonSet", "Workload"),
        *("Node", "ResourceQuota", "ClusterQueue", "LocalQueue", "Cohort", "Queue"),
    )
}
_CONTROLLER = re.compile(
    r"system:(?!serviceaccount:|admin$)|system:serviceaccount:(?:[\w-]+-system:|.*(?:controller|operator))"
)


def notice(raw: Json, common: dict[str, Any]) -> Notice | None:
    """None for an Event that says nothing about a wait."""
    reason = text(raw.get("reason")) or ""
    if not _TELLING_REASONS.fullmatch(reason):
        return None
    about = raw.get("involvedObject") or raw["regarding"]
    first = _first_time(raw, "eventTime", "firstTimestamp", "deprecatedFirstTimestamp")
    last = moment(dig(raw, "series").get("lastObservedTime"))
    last = last or _first_time(raw, "lastTimestamp", "deprecatedLastTimestamp")
    if (first := first or common["created"] or last) is None:
        raise Unreadable("it has no time")
    said = message(raw.get("message") or raw.get("note")).removeprefix("(combined from similar events): ")
    common.update(parent=ref(about), namespace=text(about.get("namespace")) or "")
    return Notice(
        **common,
        reason=reason,
        message=said,
        first=first,
        last=max(first, last or first),
        related=ref(raw["related"]) if raw.get("related") else None,
    )


def ref(raw: Json) -> Ref:
    return Ref(text(raw.get("kind")) or "", text(raw.get("name")) or "", text(raw.get("uid")))


def action(raw: Json) -> Action | None:
    """None for a request that changed nothing of interest."""
    target, code = dig(raw, "objectRef"), dig(raw, "responseStatus").get("code", 200)
    kind = _AUDITED_KINDS.get(target.get("resource", ""))
    name = text(target.get("name") or dig(raw, "responseObject", "metadata").get("name"))
    at = moment(raw.get("requestReceivedTimestamp") or raw.get("stageTimestamp"))
    if not (kind and name and at) or code >= 300 or raw.get("stage") == "RequestReceived":
        return None
    actor = text((raw.get("impersonatedUser") or dig(raw, "user")).get("username")) or "unknown"
    if "dryRun=" in raw.get("requestURI", "") or not (verb := _verb(raw, kind, actor)):
        return None
    namespace, uid = text(target.get("namespace")) or "", text(raw.get("auditID")) or f"{name}/{at}"
    return Action(kind=kind, uid=uid, name=name, namespace=namespace, verb=verb, actor=actor, at=at)


def _verb(raw: Json, kind: str, actor: str) -> str | None:
    verb, part = raw.get("verb"), raw["objectRef"].get("subresource")
    if verb == "delete" and kind == "Pod" and actor.startswith("system:node:"):
        return "removed"
    change = _change(raw.get("requestObject")) if verb == "patch" else None
    if change in ("ungated", "cordoned", "uncordoned"):
        return change  # these date a change, whoever made it
    if _CONTROLLER.match(actor) or (part and not change):
        return None
    if verb == "create" or (verb == "patch" and dig(raw, "responseStatus").get("code") == 201):
        return "created"
    return change or {"delete": "deleted", "patch": "edited", "update": "edited"}.get(str(verb))


def _change(patch: Any) -> str | None:
    if isinstance(patch, list):  # a JSON Patch
        steps = [(step.get("path", "").split("/"), step.get("value")) for step in patch]
        patch = {"spec": {path[2]: value for path, value in steps if len(path) > 2 and path[1] == "spec"}}
    spec = dig(patch or {}, "spec")
    if "schedulingGates" in spec and not spec["schedulingGates"]:
        return "ungated"
    if "unschedulable" in spec:
        return "cordoned" if spec["unschedulable"] else "uncordoned"
    if "stopPolicy" in spec:
        return "restarted" if spec["stopPolicy"] in (None, "None") else "stopped"
    if "suspend" in spec or "active" in spec:
        return "held" if spec.get("suspend") or spec.get("active") is False else "hold_released"
    if any(check.get("state") == "Ready" for check in dig(patch or {}, "status", "admissionChecks")):
        return "approved"
    return None


def _first_time(raw: Json, *keys: str) -> int | None:
    return next((at for key in keys if (at := moment(raw.get(key)))), None)
