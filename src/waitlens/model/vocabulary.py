"""States, actions and coverage."""

from enum import StrEnum
from typing import Final

OPEN_STATES: Final = ("pending", "running", "suspended")
END_STATES: Final = ("completed", "failed", "timeout", "preempted", "cancelled")
STATES: Final = (*OPEN_STATES, *END_STATES)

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
COVERAGE: Final = (
    "jobs",
    "all_jobs",
    "nodes",
    "settings",
    "limits",
    "limit_history",
    "reservations",
    "outages",
    "actions",
    "preparation",
    "startup",
    "release",
)

# Stands beside those keys where a source's priorities are words, whose numbers are only our ranks for them.
OWN_RANKS: Final = "own_ranks"

# Keys of settings that tell of the sources, and are no rule of the scheduler.
OF_THE_SOURCES: Final = frozenset({"jobs_hidden", "only_ended_jobs", "unread", "inferred", "assumed", "rank"})


class NodeKnowledge(StrEnum):
    """How well the sources tell a cluster's nodes."""

    NODES = "nodes"
    INFERRED = "inferred"  # from where jobs ran
    POOL = "pool"  # only their total size
    NONE = "none"
