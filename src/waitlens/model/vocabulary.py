"""States, coverage and assumptions."""

from enum import StrEnum
from typing import Final

STATES: Final = (
    "pending",
    "running",
    "suspended",
    "completed",
    "failed",
    "timeout",
    "preempted",
    "cancelled",
)

MANUAL_ACTIONS: Final = (
    "held",
    "hold_released",
    "priority_changed",
    "edited",
    "cancelled",
    "requeued",
    "resubmitted",
    "approved",
)

# What a source can vouch for during its period, including that nothing of the kind happened.
COVERAGE: Final = {
    "jobs": "jobs with their requests and times",
    "all_jobs": "proof that no job is hidden or deleted",
    "nodes": "nodes with their GPUs, CPUs and memory",
    "settings": "the scheduler's settings",
    "limits": "quotas and other limits",
    "limit_history": "changes to limits",
    "reservations": "reservations",
    "outages": "drained and down nodes",
    "actions": "holds, priority edits and other manual actions",
    "preparation": "the time from allocation to a running process",
    "startup": "first training steps",
    "release": "the time from a job's end until its resources are back",
}

ASSUMPTIONS: Final = {
    "all_jobs_visible": "No job was hidden from the export or deleted before it.",
    "nodes_inferred": "Nodes and their sizes are inferred from where jobs ran.",
    "pool_only": "Only the pool's size is known, so fragmentation and constraints cannot be seen.",
    "no_nodes": "Nothing says how large the cluster is, so what was free cannot be rebuilt.",
    "no_limits": "No limits were loaded, so a quota may have held the job unseen.",
    "limits_unchanged": "The limits were the same then as when they were exported.",
    "no_reservations": "No history of reservations was loaded, so unlisted ones count as free.",
    "no_outages": "No node history was loaded, so drained and down nodes count as up.",
    "prompt_release": "Resources are taken to be back as soon as a job ended.",
    "priority_at_submission": "Jobs are ranked by their priority at submission plus ageing.",
    "last_reason_held": "The one reason that the scheduler kept is taken to hold for the whole stretch.",
    "grace_inferred": "When the victims were told to leave is inferred from when they left.",
    "parents_inferred": "The jobs it depended on are inferred from what ended as it became eligible.",
    "outside_coverage": "The sources do not list every job of that period.",
    "jobs_hidden": "Other users' jobs are hidden from this account, so what was free is not known.",
    "request_unknown": "No source says how many GPUs the job asked for.",
    "request_edited": "The job was edited while it waited, and no source says what it asked for before.",
    "time_limit_was_longer": "Its time limit is taken to have been too long until the edit that it started after.",
    "options_inferred": "Its script is taken to have asked for the nodes or GPUs that it waited for.",
    "autoscaled": "It fits on no node that exists, but an autoscaler may add one.",
    "nodes_disagree": "The job started although it fits on no known nodes, so the node list is wrong.",
}


class NodeKnowledge(StrEnum):
    """How well the sources tell a cluster's nodes."""

    NODES = "nodes"
    INFERRED = "inferred"  # from where jobs ran
    POOL = "pool"  # only their total size
    NONE = "none"
