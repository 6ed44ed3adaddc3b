"""Limits and scheduling settings, in plain words."""

import json
from collections.abc import Callable
from typing import Any

from waitlens.model.records import Limit, Setting
from waitlens.model.wording import count, duration, listing

_SHARED_BY = {
    "group": "at once",
    "tenant": "at once per tenant",
    "owner": "at once per person",
    "job": "per job",
    "node": "per node of a job",
}
_NOUNS = {"gpus": "GPU", "cpus": "CPU", "nodes": "node", "jobs": "running job"}
_FACTORS = {"fair_share": "fair share", "qos": "priority class", "gpus": "GPUs asked for", "size": "job size"}
_BACKFILL = {
    "none": "There is no backfill.",
    "easy": "A job may start out of turn if it does not delay the first in line.",
    "conservative": "A job may start out of turn if it delays no job ahead of it.",
}
_PREEMPTION = {
    "none": "No job preempts another.",
    "qos": "A job may preempt those of the priority classes that its own class names.",
    "tier": "A job may preempt those in queues of a lower tier.",
    "priority": "A job may preempt those of lower priority.",
}
_WHOM = {"never": "no job", "lower": "jobs of lower priority", "any": "any job"}

_SETTINGS: dict[str, Callable[[Any], str | None]] = {
    "backfill": _BACKFILL.get,
    "preemption": _PREEMPTION.get,
    "head_blocks": lambda on: "The first job that does not fit holds back those behind it." if on else None,
    "placement": lambda how: f"Jobs are {'packed onto few' if how == 'pack' else 'spread over the'} nodes.",
    "gang": lambda on: "A job's members are placed " + ("all at once." if on else "one by one."),
    "two_step": lambda on: "A job keeps its quota while it looks for nodes." if on else None,
    "proportion": lambda on: "Queues share the cluster by weight." if on else None,
    "requeue_delay": lambda delay: f"A requeued job sits out {duration(delay)}." if delay else None,
    "grace": lambda grace: f"A preempted job gets {duration(grace)} to leave." if grace else None,
    "strict": lambda on: "No job passes an earlier one." if on else None,
    "exclusive": lambda on: "Jobs get whole nodes." if on else None,
    "guarantee_gpus": lambda gpus: f"Keeps {count(gpus, 'GPU')} free for itself." if gpus else None,
    "reclaim": lambda whom: f"To get a lent share back, {_WHOM.get(whom, whom)} may be evicted.",
    "preempt_within": lambda whom: (
        None if whom == "never" else f"Within the queue, {_WHOM.get(whom, whom)} may be evicted."
    ),
    "preempts": lambda names: f"Jobs may preempt those of {listing(names)}." if names else None,
}


def holders(limit: Limit) -> str:
    """Whose limit it is, where its name does not say."""
    unnamed = (names for names in (limit.owners, limit.tenants) if names and limit.name not in names)
    return " in ".join(map(listing, unnamed))


def amount_words(limit: Limit) -> str:
    if limit.resource == "seconds":
        return f"{duration(limit.amount)} of time limit"
    if limit.resource == "memory_mb":
        return f"{round(limit.amount / 1024, 1):,.10g} GB of memory"
    noun = _NOUNS.get(limit.resource, limit.resource)
    return count(limit.amount, f"{limit.gpu_model} {noun}" if limit.gpu_model else noun)


def terms_words(limit: Limit) -> str:
    """What follows the amount: "at once for nlp, plus what it can borrow in research"."""
    words = _SHARED_BY[limit.per]
    if limit.flavor:
        words += f" on flavor {limit.flavor}"
    if whose := holders(limit):
        words += f" for {whose}"
    if limit.cohort and limit.borrowing_limit != 0:
        most = "what" if limit.borrowing_limit is None else f"up to {limit.borrowing_limit:,.10g} that"
        words += f", plus {most} it can borrow in {limit.cohort}"
    return words


def setting_words(setting: Setting) -> str | None:
    """None for a setting that is off, or too fine for a review."""
    say, value = _SETTINGS.get(setting.key), json.loads(setting.value)
    return say(value) if say and setting.scope != "unmodelled" and value is not None else None


def priority_words(settings: list[Setting]) -> str | None:
    weights = {
        setting.key.removeprefix("weight."): json.loads(setting.value)
        for setting in settings
        if setting.scope == "cluster" and setting.key.startswith("weight.")
    }
    ranked = sorted((item for item in weights.items() if item[1]), key=lambda item: -item[1])
    factors = [f"{_FACTORS.get(factor, factor)} (weight {weight:,.10g})" for factor, weight in ranked]
    return f"Priority comes from {listing(factors, most=8)}." if factors else None
