"""Fixes as kubectl commands. A pod's request cannot be edited, so most changes to a job have none."""

import json
import re
from shlex import join, quote

from waitlens.ingest.kubernetes.kinds import CONFIG_MAPS, KINDS
from waitlens.model.fixes import Command, Fix, JobName
from waitlens.model.stretch import RuleHit

# What kubectl calls a job's type. A group of a LeaderWorkerSet has the name of its first pod.
_RESOURCES = {kind.name: kind.resource for kind in KINDS if kind.name not in ("Job", "Pod")}
_RESOURCES["LeaderWorkerSet"] = "pod"
_SUSPEND = dict.fromkeys(("Job", "JobSet", "TrainJob", "RayJob", "RayCluster"), "spec.suspend")
_SUSPEND |= dict.fromkeys(("PyTorchJob", "TFJob", "MPIJob"), "spec.runPolicy.suspend")
_QUOTAS = {"ClusterQueue": "clusterqueue", "Cohort": "cohort", "cohort": "cohort", "queue": "queue"}


def command(fix: Fix, job: JobName) -> Command | None:
    """None where no one command does it."""
    namespace, _, name = job.job_id.rpartition("/")
    kubectl, kind = join(["kubectl", "-n", namespace] if namespace else ["kubectl"]), job.job_type or "Pod"
    own, names = join([_RESOURCES.get(kind, kind.lower()), name]), join(fix.names)
    match fix.kind:
        case "release_hold" if kind in _SUSPEND:
            return _patch(kubectl, own, _SUSPEND[kind], False, True)
        case "activate" if kind == "Workload":
            return _patch(kubectl, own, "spec.active", True, False)
        case "activate" if job.uid and "/" not in job.uid:
            label = quote(f"kueue.x-k8s.io/job-uid={job.uid}")
            return _patch(
                kubectl, f"$({kubectl} get workloads -o name -l {label})", "spec.active", True, False
            )
        case "lift_gate" if kind == "Pod" or job.members:
            pods = [member.rpartition("/")[2] for member in job.members] or [name]
            gates = [{"name": gate, "$patch": "delete"} for gate in fix.names]
            patch = join(["patch", "pod", *pods, "-p", json.dumps({"spec": {"schedulingGates": gates}})])
            return Command(f"{kubectl} {patch}  # a gate cannot be put back")
        case "cancel" if kind != "LeaderWorkerSet":
            return Command(f"{kubectl} delete {own}")
        case "return_nodes" if fix.before == "cordoned":
            return Command(f"kubectl uncordon {names}", f"kubectl cordon {names}")
        case "return_nodes" | "show_nodes":
            return Command(f"kubectl describe nodes {names}".rstrip())
        case "start_queue":
            return _start(kubectl, names, str(fix.before or ""))
        case "raise_limit" if fix.limit:
            return _raise(kubectl, fix.limit, fix.value or 0, job.accelerator)
        case "show_job" | "approve" | "release_hold" | "activate" | "lift_gate":
            return Command(f"{kubectl} describe {own}")
        case "show_options":
            return Command(f"{kubectl} get {own} -o yaml")
        case "show_decisions":
            return Command(f"{kubectl} get events --field-selector reason=FailedScheduling")
        case "show_limits":
            return Command(f"{kubectl} describe resourcequotas")
        case "show_setting" if fix.names:
            return _show_setting(fix.names[0])
        case _:
            return None


def _patch(kubectl: str, target: str, path: str, new: object, old: object) -> Command:
    """Only the first two dots of `path` divide it, since a resource's name has its own."""
    for key in reversed(path.split(".", 2)):
        new, old = {key: new}, {key: old}
    do, undo = (f"{kubectl} patch {target} --type=merge -p {quote(json.dumps(each))}" for each in (new, old))
    return Command(do, undo)


def _show_setting(key: str) -> Command | None:
    """The keys are those of assembly/rules.py: "Kueue: fairSharing", "ResourceQuota nlp/gpus: scopes"."""
    kind, _, name = key.partition(":")[0].partition(" ")
    if kind.lower() in CONFIG_MAPS:
        namespace, name, _ = CONFIG_MAPS[kind.lower()]
        return Command(f"kubectl -n {namespace} get configmap {name} -o yaml")
    if kind not in _RESOURCES:
        return None
    namespace, _, name = name.rpartition("/")
    return Command(
        join(["kubectl", *["-n", namespace] * bool(namespace), "get", _RESOURCES[kind], name, "-o", "yaml"])
    )


def _start(kubectl: str, queue: str, said: str) -> Command:
    """What the source said tells which kind of queue it is, and whether somebody stopped it."""
    if "LocalQueue" in said:
        return _patch(kubectl, f"localqueue {queue}", "spec.stopPolicy", "None", "Hold")
    if stop := re.match(r"stopPolicy (\w+)", said):
        return _patch("kubectl", f"clusterqueue {queue}", "spec.stopPolicy", "None", stop[1])
    if re.search("^Clos(?:ed|ing)|not open", said):
        return Command(*(f"vcctl queue operate --name {queue} --action {to}" for to in ("open", "close")))
    return Command(f"kubectl describe clusterqueue {queue}")  # it lacks a flavor or a check


def _raise(kubectl: str, hit: RuleHit, to: float, accelerator: str | None) -> Command | None:
    resource = accelerator if hit.resource == "gpus" else hit.resource
    if hit.kind == "ResourceQuota":
        target = f"resourcequota {quote(hit.rule)}"
        if (
            resource and "/" in resource
        ):  # the others have two spellings, and either may be the one that is set
            return _patch(kubectl, target, f"spec.hard.requests.{resource}", f"{to:.0f}", f"{hit.limit:.0f}")
        return Command(f"{kubectl} edit {target}")
    if hit.kind == "queue" and hit.rule.partition(".")[0] == "root":  # YuniKorn's queues are no objects
        namespace, name, _ = CONFIG_MAPS["yunikorn"]
        return Command(f"kubectl -n {namespace} edit configmap {name}")
    if hit.kind not in _QUOTAS:
        return None
    edit = join(["kubectl", "edit", _QUOTAS[hit.kind], hit.rule])
    if hit.kind == "queue" or hit.resource != "gpus":
        return Command(edit)
    # A patch would need the quota's place in three lists.
    field, old = (
        ("lendingLimit", hit.lending_limit or 0) if hit.role == "lender" else ("nominalQuota", hit.limit)
    )
    field += f" of {hit.gpu_model}" if re.fullmatch(r"[\w.-]+", hit.gpu_model or "") else ""
    return Command(f"{edit}  # {field}: {old + to - hit.limit:g}", f"{edit}  # {field}: {old:g}")
