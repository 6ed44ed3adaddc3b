"""What someone could do about a wait, or look up about it, in words that belong to no scheduler."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, NamedTuple

from waitlens.model.stretch import RuleHit

FixKind = Literal[
    # These change the job.
    "release_hold",
    "activate",
    "approve",  # `names`: the check, if it has a name
    "lift_gate",  # `names`: one that is on each member
    "start_now",  # `before`: its begin time, in local ISO 8601
    "drop_dependency",  # `names`: its parents
    "set_time_limit",  # `value` and `before` in seconds
    "set_throttle",  # `value` and `before` in tasks
    "set_priority",  # `value`
    "drop_nice",  # `before`
    "any_model",  # `value`: its GPUs on each node; `before`: the model
    "any_node",  # `names`: the clauses that it requires
    "drop_placement",  # `names`: the rule
    "cancel",
    # These change the site.
    "return_nodes",  # `names`; `before`: their state
    "start_queue",  # `names`; `before`: what the source says of it
    "raise_limit",  # `limit`, to `value`
    "join_reservation",  # `names`; `before`: whom it admits, "tenants" or "owners"
    "deeper_backfill",
    # These only look.
    "show_job",
    "show_options",  # all that it was submitted with
    "show_decisions",  # why the scheduler passes it over
    "show_nodes",  # `names`, or all
    "show_limits",
    "show_reservations",
    "show_setting",  # `names`
]


class JobName(NamedTuple):
    """What a command needs in order to address a job."""

    job_id: str
    job_type: str | None = None
    array_id: str | None = None
    tenant: str | None = None
    owner: str | None = None
    is_pending: bool = False
    uid: str | None = None
    members: tuple[str, ...] = ()
    accelerator: str | None = None


class Fix(NamedTuple):
    kind: FixKind
    names: tuple[str, ...] = ()
    value: float | None = None
    before: float | str | None = None
    limit: RuleHit | None = None


class Command(NamedTuple):
    """Text for a shell, or a line of the scheduler's configuration. waitlens never runs one."""

    do: str
    undo: str | None = None


Settings = Mapping[str, Any]  # keys of the replay's policy file, and their values


class Tuning(NamedTuple):
    """The settings that a scheduler really has."""

    choices: Callable[[Settings], Iterable[Settings]]  # changes that are worth trying, from those in force
    spelled: Callable[[Settings], list[str]]  # as lines of its configuration, or commands
