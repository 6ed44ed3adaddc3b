"""Fixes as kubectl commands. A pod's request cannot be edited, so most changes to a job have none."""

import json
from shlex import join

from waitlens.model.fixes import Command, Fix, JobName

_QUOTAS = {"ClusterQueue": "clusterqueue", "Cohort": "cohort", "cohort": "cohort", "queue": "queue"}


def command(fix: Fix, job: JobName) -> Command | None:
    """None where no one command does it."""
    namespace, _, name = job.job_id.rpartition("/")
    kubectl = ["kubectl", "-n", namespace] if namespace else ["kubectl"]
    own = [(job.job_type or "pod").lower(), name]
    match fix.kind:
        case "release_hold" if job.job_type == "Job":
            patch = [*kubectl, "patch", *own, "--type=merge", "-p"]
            do, undo = (join([*patch, json.dumps({"spec": {"suspend": held}})]) for held in (False, True))
            return Command(do, undo)
        case "cancel":
            return Command(join([*kubectl, "delete", *own]))
        case "return_nodes" if fix.before == "cordoned":
            return Command(join(["kubectl", "uncordon", *fix.names]), join(["kubectl", "cordon", *fix.names]))
        case "return_nodes" | "show_nodes":
            return Command(join(["kubectl", "describe", "nodes", *fix.names]))
        case "start_queue":
            return Command(join(["kubectl", "edit", "clusterqueue", *fix.names]) + "  # stopPolicy: None")
        case "raise_limit" if fix.limit and fix.limit.kind == "ResourceQuota":
            return Command(join([*kubectl, "edit", "resourcequota", fix.limit.rule]))
        case "raise_limit" if fix.limit and fix.limit.kind in _QUOTAS:
            return Command(join(["kubectl", "edit", _QUOTAS[fix.limit.kind], fix.limit.rule]))
        case "show_job" | "approve" | "release_hold":
            return Command(join([*kubectl, "describe", *own]))
        case "show_options":
            return Command(join([*kubectl, "get", *own, "-o", "yaml"]))
        case "show_decisions":
            return Command(join([*kubectl, "get", "events", "--field-selector", "reason=FailedScheduling"]))
        case "show_limits":
            return Command(join([*kubectl, "describe", "resourcequotas"]))
        case _:
            return None
