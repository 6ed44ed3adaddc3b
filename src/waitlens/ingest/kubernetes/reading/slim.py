"""Any API object to the little that is kept of it. Commands, environments and secrets are never copied."""

import re
from typing import Any

from waitlens.ingest.kubernetes.kinds import UNKNOWN_KIND, kind_of
from waitlens.ingest.kubernetes.objects import Change, Config, Notice, Object, Pod, Ref, made_up_uid
from waitlens.ingest.kubernetes.reading import configs, events, owners, pods
from waitlens.ingest.kubernetes.reading.values import Json, Unreadable, dig, moment, text, whole

_SLIMMERS = {
    "Pod": pods.pod,
    "Workload": owners.workload,
    "PodGroup": owners.pod_group,
    "Event": events.notice,
}
# Other APIs have kinds of these names.
_GROUPS = {
    **dict.fromkeys(("Workload", "Topology", "Cohort"), "kueue"),
    **{"Queue": "volcano", "Node": "core", "NodePool": "karpenter", "ResourceClaim": "resource.k8s.io"},
}
_OF_A_SCHEDULER = re.compile(r"schedul|kueue|volcano|yunikorn|koordinator|run\.ai|Quota|Queue$")
_TELLS_NOTHING = ("NodeClaim", "Numatopology", "Command", "BindRequest")  # that the pods and nodes do not


def slim(raw: Json, stamp: int | None, watched: bool) -> Object | None:
    """None for an object that has no bearing on a wait. Raises one of values.MALFORMED."""
    kind, version = raw["kind"], raw.get("apiVersion", "")
    if version.startswith("audit.k8s.io/"):
        return events.action(raw)
    listed_as = kind_of(version, kind)
    is_namesake = listed_as in _GROUPS and "/" in version and _GROUPS[kind] not in version
    if kind in _SLIMMERS and not is_namesake:
        found = _SLIMMERS[kind](raw, _common(raw, stamp, watched))
    elif listed_as in configs.SPECS and not is_namesake:
        spec = configs.SPECS[listed_as](raw)
        return Config(**_common({**raw, "kind": listed_as}, stamp, watched), spec=spec) if spec else None
    elif kind != "Job" and kind not in _TELLS_NOTHING and _OF_A_SCHEDULER.search(f"{version} {kind}"):
        name = f"{kind}.{version.rpartition('/')[0]}"  # one note for all objects of the kind
        return Config(kind=UNKNOWN_KIND, uid=name, name=name)
    elif kind == "Job" or (
        _may_own_pods(version) and not is_namesake and dig(raw, "metadata").get("namespace")
    ):
        found = owners.owner(raw, _common(raw, stamp, watched))
    else:
        return None
    if found is None:
        return None
    if found.created is None and not isinstance(found, Notice):
        raise Unreadable("it has no creationTimestamp, so it is a manifest and not an export")
    found.listed_as = listed_as if listed_as != kind else None
    found.version = found.version._replace(at=max(found.version.at, _own_latest(found)))
    return found


def _may_own_pods(version: str) -> bool:
    group = version.rpartition("/")[0]
    return bool(group) and (group.endswith("x-k8s.io") or not group.endswith("k8s.io"))


def _common(raw: Json, stamp: int | None, watched: bool) -> dict[str, Any]:
    meta, kind = dig(raw, "metadata"), text(raw["kind"])
    if not (name := text(meta.get("name"))):
        raise Unreadable("it has no name")
    namespace, revision = text(meta.get("namespace")) or "", text(meta.get("resourceVersion")) or ""
    created, deleted = moment(meta.get("creationTimestamp")), moment(meta.get("deletionTimestamp"))
    if deleted is not None:  # the API adds the grace period to the time of the request
        deleted -= whole(meta.get("deletionGracePeriodSeconds")) or 0
    # The first lines of a watch repeat old objects, so only the stamp of a change dates it.
    exact = stamp is not None and watched
    at = stamp if exact and stamp else max(created or 0, deleted or 0, _last_written(raw))
    return {
        "kind": kind,
        "uid": text(meta.get("uid")) or made_up_uid(kind, namespace, name),
        "name": name,
        "namespace": namespace,
        "created": created,
        "parent": _controller(meta),
        "version": Change(int(revision) if revision.isdecimal() else 0, at, exact),
        "watched": watched,
        "deleted": deleted,
    }


def _controller(meta: Json) -> Ref | None:
    listed = meta.get("ownerReferences") or ()
    # The pods of a plain group all own their Workload, and none of them controls it.
    found = [one for one in listed if one.get("controller")] or [
        one for one in listed if one["kind"] != "Pod"
    ]
    return events.ref(found[0]) if found else None


def _last_written(raw: Json) -> int:
    times = [moment(entry.get("time")) for entry in raw["metadata"].get("managedFields") or ()]
    if isinstance(status := raw.get("status"), dict):
        for entry in (*(status.get("conditions") or ()), *(status.get("admissionChecks") or ())):
            times.append(moment(entry.get("lastHeartbeatTime") or entry.get("lastTransitionTime")))
    return max(filter(None, times), default=0)


def _own_latest(found: Object) -> int:
    if isinstance(found, Pod):
        return max(found.process or 0, found.finished or 0)
    return found.last if isinstance(found, Notice) else 0
