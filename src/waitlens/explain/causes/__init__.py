"""The words of each cause of model/causes.py, one module for each."""

from typing import Final, get_args

from waitlens.explain.causes import (
    approval,
    begin_time,
    capacity,
    cleanup,
    constraint,
    data,
    dependency,
    environment,
    fragmentation,
    image,
    infeasible,
    license,
    node_unavailable,
    permission,
    policy,
    preemption,
    priority,
    quota,
    reservation,
    scheduler_latency,
    topology,
    unknown,
    unreleased,
    user_hold,
    warmup,
)
from waitlens.explain.causes.entry import CauseWords
from waitlens.explain.language import _, language_tag
from waitlens.model.causes import CauseName


def _module(name: CauseName) -> CauseWords:
    """A match, so that mypy finds a cause without its words."""
    match name:
        case "user_hold":
            return user_hold.WORDS
        case "begin_time":
            return begin_time.WORDS
        case "dependency":
            return dependency.WORDS
        case "approval":
            return approval.WORDS
        case "quota":
            return quota.WORDS
        case "license":
            return license.WORDS
        case "policy":
            return policy.WORDS
        case "infeasible":
            return infeasible.WORDS
        case "preemption":
            return preemption.WORDS
        case "priority":
            return priority.WORDS
        case "scheduler_latency":
            return scheduler_latency.WORDS
        case "unreleased":
            return unreleased.WORDS
        case "reservation":
            return reservation.WORDS
        case "node_unavailable":
            return node_unavailable.WORDS
        case "topology":
            return topology.WORDS
        case "fragmentation":
            return fragmentation.WORDS
        case "constraint":
            return constraint.WORDS
        case "capacity":
            return capacity.WORDS
        case "image":
            return image.WORDS
        case "data":
            return data.WORDS
        case "permission":
            return permission.WORDS
        case "environment":
            return environment.WORDS
        case "warmup":
            return warmup.WORDS
        case "cleanup":
            return cleanup.WORDS
        case "unknown":
            return unknown.WORDS


_WORDS: Final = {name: _module(name) for name in get_args(CauseName)}


def words(cause: str) -> CauseWords:
    return _WORDS[cause]


def cause_label(cause: str) -> str:
    """In English, the code that the manual, the JSON and the views use."""
    return cause if language_tag() == "en" else _(words(cause).title)
