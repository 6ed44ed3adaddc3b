"""The kinds of event and their fields. The reader and the JSON Schema both follow from this."""

from dataclasses import dataclass
from typing import Any, get_args, get_type_hints

from waitlens.model import placement
from waitlens.model.causes import SEGMENT_OF, WAIT_CAUSES
from waitlens.model.vocabulary import COVERAGE, END_STATES

Happening = dict[str, Any]

_TYPES = {
    "time": "time until begin_at deadline starts_at expires_at since",
    "count": (
        "nodes gpus memory_mb time_limit checkpoint_seconds min_gpus array_limit precedence half_life count most "
        "gives_up_after"
    ),
    "amount": "cpus gpu_share amount borrowing_limit lending_limit",
    "number": "priority old_priority value",
    "flag": (
        "members_share_nodes independent flexible exclusive exclusive_owner interruptible backfilled is_pool "
        "maintenance automatic is_license is_cohort stops_admitted size_unknown"
    ),
    "names": (
        "other_queues requires prefers marks among tolerates flavors depends_on node_names blockers queues features "
        "taints shares tenants owners covers"
    ),
    "amounts": "resources",
    "json": "to",
    **{name: name for name in ("parts", "placement", "resource")},
}
TYPE_OF = {name: kind for kind, names in _TYPES.items() for name in names.split()}  # any other field is text

# The values of the settings that the analysis computes with. docs/architecture.md says what each means.
_SETTING_TYPES = {
    "count": "queue_depth backfill.depth backfill.per_owner backfill.per_queue backfill.per_tenant oversubscribe",
    "seconds": (
        "pass_seconds main_interval backfill.interval backfill.window backfill.resolution max_age half_life "
        "priority_period grace preempt_exempt requeue_delay"
    ),
    "amount": "weight billing overcommit guarantee_gpus shares",
    "number": "tier priority",
    "flag": (
        "head_blocks favor_small gang two_step proportion keeps_line budgets_look_ahead only_ended_jobs jobs_hidden "
        "strict exclusive exclusive_owner no_reserve"
    ),
    "names": "preempts flavor inferred assumed",
    "placement": "placement_rules",
}


def type_of_setting(key: str) -> str | None:
    """`weight.age` has the type of `weight`."""
    names = {key, key.partition(".")[0]}
    return next((kind for kind, keys in _SETTING_TYPES.items() if not names.isdisjoint(keys.split())), None)


SIZE = "gpus cpus memory_mb resources"
REQUEST = (
    "name tenant owner project job_type queue other_queues qos priority alias array_id array_limit "
    f"nodes {SIZE} accelerator gpu_share gpu_model time_limit members_share_nodes independent flexible exclusive "
    "exclusive_owner parts requires prefers placement marks tolerates reservation flavors depends_on "
    "deadline value checkpoint_seconds interruptible min_gpus size_unknown"
)
NODE = f"{SIZE} shares accelerator gpu_model queues features taints rack is_pool"
RULE = (
    "per measure half_life is_license tenants owners queues qos project gpu_model slot precedence flavor cohort "
    "is_cohort borrowing_limit lending_limit expires_at"
)
RESERVATION = "tenants owners maintenance automatic flexible"

PREPARATIONS = tuple(cause for cause, segment in SEGMENT_OF.items() if segment == "preparation")


@dataclass(frozen=True)
class Kind:
    required: tuple[str, ...]
    fields: tuple[str, ...]  # the required ones too
    choices: dict[str, tuple[str, ...]]


def kind_name(written: object) -> str:
    return str(written).strip().lower().replace(" ", "_").replace("-", "_")


def _fields(required: str, optional: str, **choices: tuple[str, ...]) -> Kind:
    fields = f"{required} {optional} {' '.join(choices)}".split()
    return Kind(tuple(required.split()), tuple(dict.fromkeys(fields)), choices)


def _kind(required: str, optional: str = "", **choices: tuple[str, ...]) -> Kind:
    return _fields(required, f"{optional} time actor detail", **choices)


def _of_job(optional: str = "", required: str = "", **choices: tuple[str, ...]) -> Kind:
    return _kind(f"time job {required}", f"uid {optional}", **choices)


PART = _fields("count", f"{SIZE} gpu_model queue")
PLACEMENT = _fields(
    "kind", " ".join(placement.Rule._fields), kind=get_args(get_type_hints(placement.Rule)["kind"])
)

JOB_KINDS = {
    "submitted": _of_job(f"{REQUEST} begin_at"),
    "held": _of_job(),
    "hold_released": _of_job(),
    "eligible": _of_job(),
    "approval_requested": _of_job("rule"),
    "approved": _of_job("rule"),
    "admitted": _of_job("flavors"),
    "skipped": _of_job("reason rule blockers until", cause=WAIT_CAUSES),
    "blocked": _of_job("rule blockers until", required="cause", cause=WAIT_CAUSES),
    "unblocked": _of_job(),
    "bound": _of_job(SIZE, required="node"),
    "allocated": _of_job(f"node_names {SIZE} gpu_model flavors backfilled"),
    "preparing": _of_job("until", required="cause", cause=PREPARATIONS),
    "prepared": _of_job(required="cause", cause=PREPARATIONS),
    "process_started": _of_job(),
    "first_step": _of_job(),
    "checkpoint": _of_job(),
    "suspended": _of_job(),
    "resumed": _of_job(),
    "preempted": _of_job("other_job"),
    "ended": _of_job("reason other_job", state=END_STATES),
    "released": _of_job("node"),
    "requeued": _of_job(f"{REQUEST} begin_at"),
    "cancelled": _of_job(),
    "priority_changed": _of_job("priority qos old_priority old_qos"),
    "edited": _of_job(REQUEST),
    "resubmitted": _of_job("other_job"),
    "note": _of_job(),
}
_SITE_KINDS = {
    "node": _kind("node", NODE),
    "node_removed": _kind("time node"),
    "node_down": _kind("time node", "gpus reason until", state=("down", "drained", "cordoned")),
    "node_up": _kind("time node"),
    "queue_stopped": _kind("time queue", "reason until stops_admitted"),
    "queue_started": _kind("time queue"),
    "reservation": _kind("time reservation node_names", f"starts_at until {RESERVATION}"),
    "reservation_removed": _kind("time reservation"),
    "rule": _kind(
        "rule resource amount",
        f"kind until {RULE}",
        measure=("level", "distinct", "remaining", "spent"),
        per=("group", "tenant", "owner", "job", "node"),
    ),
    "rule_removed": _kind("time rule"),
    "setting": _kind(
        "key to", "name until expires_at", scope=("cluster", "queue", "qos", "tenant", "owner", "unmodelled")
    ),
    "export": _kind("time", "since cluster", covers=COVERAGE),
}
KINDS = JOB_KINDS | _SITE_KINDS
