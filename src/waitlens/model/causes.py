"""Why a job waits. A cause is one entry here, and one module of words in explain/causes."""

from typing import Final, Literal, NamedTuple, get_args

Segment = Literal["submission", "admission", "matching", "preparation", "startup", "release"]
SEGMENTS: Final[tuple[Segment, ...]] = get_args(Segment)
WAIT_SEGMENTS: Final = SEGMENTS[:3]
QUEUED_SEGMENTS: Final = SEGMENTS[1:3]  # the wait without its owner's own conditions

CauseName = Literal[
    "user_hold", "begin_time", "dependency", "approval", "quota", "license", "policy", "infeasible", "preemption",
    "priority", "scheduler_latency", "unreleased", "reservation", "node_unavailable", "topology", "fragmentation",
    "constraint", "capacity", "image", "data", "permission", "environment", "warmup", "cleanup", "unknown",
]  # fmt: skip

Party = Literal["owner", "platform", "both", "unknown"]


class Cause(NamedTuple):
    segment: Segment | None  # None: it may stand in any
    # Who is in the way, beside any job that a source names. store/sql/blockers has a step for each.
    blockers: Literal["holders", "leftovers", "ahead", "limit_users", "parents", "named"]
    party: Party  # whose doing it usually is
    lacks_room: bool  # the job did not fit on the nodes as they were


def cause(name: CauseName) -> Cause:
    """A match, so that mypy finds a name without its entry."""
    match name:
        case "user_hold" | "begin_time":
            return Cause("submission", "named", "owner", lacks_room=False)
        case "dependency":
            return Cause("submission", "parents", "owner", lacks_room=False)
        case "approval":
            return Cause("admission", "named", "platform", lacks_room=False)
        case "quota" | "license" | "policy":
            return Cause("admission", "limit_users", "platform", lacks_room=False)
        case "infeasible":
            return Cause("matching", "named", "owner", lacks_room=False)
        case "preemption" | "scheduler_latency":
            return Cause("matching", "named", "platform", lacks_room=False)
        case "priority":
            return Cause("matching", "ahead", "platform", lacks_room=False)
        case "unreleased":
            return Cause("matching", "leftovers", "platform", lacks_room=True)
        case "reservation":
            return Cause("matching", "named", "platform", lacks_room=True)
        case "node_unavailable" | "fragmentation" | "capacity":
            return Cause("matching", "holders", "platform", lacks_room=True)
        case "topology" | "constraint":
            return Cause("matching", "holders", "both", lacks_room=True)
        case "image" | "data" | "permission":
            return Cause("preparation", "named", "both", lacks_room=False)
        case "environment":
            return Cause("preparation", "named", "platform", lacks_room=False)
        case "warmup":
            return Cause("startup", "named", "owner", lacks_room=False)
        case "cleanup":
            return Cause("release", "named", "platform", lacks_room=False)
        case "unknown":
            return Cause(None, "named", "unknown", lacks_room=False)


CAUSES: Final[dict[str, Cause]] = {name: cause(name) for name in get_args(CauseName)}
SEGMENT_OF: Final[dict[str, str]] = {name: entry.segment for name, entry in CAUSES.items() if entry.segment}
HOLDS: Final = ("user_hold", "approval")  # each resets a job's eligibility
STAMP_SECONDS: Final = 2  # schedulers stamp eligibility on their next look
WAIT_CAUSES: Final = tuple(name for name in CAUSES if SEGMENT_OF.get(name, "matching") in WAIT_SEGMENTS)
# What would have held a job in place of a limit, if the nodes had room for it or were being cleared for it.
WITH_ROOM: Final = ("scheduler_latency", "priority", "preemption")

# What more can be said of a stretch's cause. The store keeps the key, and explain/ has the words.
WHYS: Final = (
    "requeue_delay",  # a requeued job must wait before it may start again
    "array_throttle",
    "queue_stopped",
    "queue_missing",
    "not_permitted",  # its account or QOS may not use its queue
    "held_after_failure",  # the scheduler held it after a failed launch or prolog
    "never_satisfied",  # what it depends on can no longer happen
    "singleton",  # it waits for its owner's earlier jobs of the same name
    "same_task",  # it waits for the task of the same index in another array
    "parent_start",  # it waits for other jobs to start, not to end
    "reservation_not_begun",
    "node_boot",
    "first_logged_step",  # the first step was not logged, so its startup is counted up to a later one
    "gate_unexplained",  # it was not eligible, and no source says why
    "would_have_fitted",  # and no job or rule that the sources show was in its way
    "started_without_room",  # it started although, as the sources have it, nothing came free
    "started_over_limit",
    "not_behind_others",  # it fitted, and the record shows that the jobs ahead were not what held it
    "passed_over_room",  # it left room unused, and started as the node or GPUs that it got came free
    "backfill_depth",  # it could have been backfilled, but lay beyond the jobs that backfill tries
    "suspended",  # its owner suspended it before it started
    "deactivated",  # somebody took it out of its queue for a while
    "own_steps",  # its workers are only made once its own earlier steps are done
    "volume_missing",  # the volume claim that its rule names does not exist
    "members_missing",  # its owner has not yet made all the members of its gang
    "gated",  # `rule` is the gate
    "admission_check",  # it had its quota, and waited for the check in `rule`
    "not_admitted",  # the scheduler refused it for quota, and so never looked for nodes
    "members_refused",  # its members could not be created
    "others_not_ready",  # nothing is admitted until every admitted job is ready
    "quota_kept",  # it was evicted, and has not given back its quota
    "unplaced_use_quota",  # jobs that were let into its queue, and found no nodes, use up the queue's share
    "node_coming",  # an autoscaler is adding a node for it
    "pool_at_limit",  # an autoscaler would add a node, but the pool is at its limit
    "daemons_leave_too_little",  # it fits on an empty node, but on none beside what always runs there
    "init_container",  # `detail` is its name
    "other_scheduler",  # one that waitlens does not know places it
    "objects_gone",  # what would tell was deleted or had expired before the export
    "overwritten",  # the scheduler has since overwritten what would tell
    "blockers_gone",  # it would have fitted, unless jobs that have since been deleted were in its way
    "suspended_sometime",  # no source says when, only for how long
)

# Why a job needs more than its owner typed.
GROWTH: Final = (
    "exclusive",  # it asked for whole nodes
    "exclusive_queue",  # its queue gives only whole nodes
    "all_memory",  # it asked for all of a node's memory
    "default_per_gpu",  # the site's CPUs or memory for each GPU
    "memory_per_cpu",  # its memory takes more CPUs, under the site's cap for each
    "whole_cores",  # it takes every thread of a core
    "socket_binding",  # its CPUs must lie beside its GPUs
    "overhead",  # sidecars and the runtime's own share
    "local_volume",  # a volume ties it to some nodes
)
