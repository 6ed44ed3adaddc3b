"""Rules that no longer serve."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from waitlens.cluster.limits import is_shared
from waitlens.findings.finding import Changes, Detector, Finding, Thresholds, lasted
from waitlens.findings.scope import Scope
from waitlens.model.records import Limit, Setting
from waitlens.model.units import DAY, HOUR
from waitlens.store.reads.findings.rules import (
    HeldPastExpiry,
    KeptOut,
    QueueUse,
    RuleThatHeld,
    WantedReservation,
)
from waitlens.store.reads.selection import Affected, Hit


class IdleReservation(Finding[KeptOut]):
    idle: list[WantedReservation]


def idle_reservation(scope: Scope, thresholds: Thresholds) -> IdleReservation | None:
    wanted = scope.all(WantedReservation, **thresholds) if lasted(scope, thresholds, "reservation") else []
    idle = [
        each
        for each in sorted(wanted, key=lambda each: -each.idle_hours)
        if each.reserved_gpu_hours and each.idle_share >= thresholds["idle_share"] and not each.maintenance
    ]
    if not idle:
        return None
    kept_out = scope.affected(KeptOut, names=[each.name for each in idle])
    cost = sum(each.idle_hours for each in idle) * HOUR
    return IdleReservation(replace(kept_out, cost=cost), idle, changes={"lend.reservations": [idle[0].name]})


class Overdue(NamedTuple):
    name: str
    key: str | None  # of a setting
    expired_at: datetime
    seconds: int  # from then to the period's end


def overdue(scope: Scope, grace: float = 0) -> list[Overdue]:
    """The limits and settings that are still in force, and were meant to end within the period or before."""
    rules: list[Limit | Setting] = [*scope.site.limits, *scope.site.settings]
    found = {
        (rule.name, getattr(rule, "key", None)): rule.expires_at
        for rule in sorted(rules, key=lambda rule: -(rule.expires_at or 0))
        if rule.expires_at and rule.expires_at + grace < scope.ended and rule.valid_until is None
    }
    return [Overdue(*rule, scope.time(at), scope.ended - at) for rule, at in reversed(found.items())]


class ExpiredException(Finding[HeldPastExpiry]):
    overdue: list[Overdue]


def expired_exception(scope: Scope, thresholds: Thresholds) -> ExpiredException | None:
    if (scope.job and not scope.spent_on("admission")) or not (
        rules := overdue(scope, thresholds["grace_seconds"])
    ):
        return None
    limits = {rule.name: scope.ended - rule.seconds for rule in rules if not rule.key}
    held = (
        scope.affected(HeldPastExpiry, names=list(limits), times=list(limits.values()))
        if limits
        else Affected()
    )
    changes: Changes = {}
    for name in limits:  # a quota goes back to what it was before, and any other limit is lifted
        regular = [limit for limit in scope.site.limits if limit.name == name and limit.expires_at is None]
        if earlier := [
            limit
            for limit in regular
            if (limit.resource, limit.measure) == ("gpus", "level") and limit.valid_until
        ]:
            changes[f"quota.{name}.gpus"] = max(earlier, key=lambda limit: limit.valid_until or 0).amount
        elif not regular:
            changes[f"limit.{name}.enforced"] = False
    return ExpiredException(held, rules, changes=changes)


class RuleNeverHit(Finding[Hit]):
    unused: list[str]
    limits: int
    seconds: int


def rule_never_hit(scope: Scope, thresholds: Thresholds) -> RuleNeverHit | None:
    if scope.seconds < thresholds["period_seconds"] or scope.missing("jobs", "limits"):
        return None
    # A limit on one job's size turns jobs away unseen, a cohort's quota is also what it lends, and a licence is a fact.
    names = {
        limit.name
        for limit in scope.site.limits
        if is_shared(limit) and limit.amount and scope.lasted_through(limit)
        if not (limit.cohort or limit.is_cohort or limit.is_license)
    }
    unused = sorted(names - {row.rule for row in scope.all(RuleThatHeld)}) if names else []
    return RuleNeverHit(Affected(), unused, len(names), scope.seconds) if unused else None


class TwinQueues(Finding[Hit]):
    twins: list[list[QueueUse]]  # the busiest first


def twin_queues(scope: Scope, thresholds: Thresholds) -> TwinQueues | None:
    if scope.missing("nodes", "settings", "limits") or scope.site.setting("proportion"):
        return None  # under shares by weight, each queue is a claim of its own
    alike = defaultdict(list)
    for queue in scope.all(QueueUse, **thresholds):
        if terms := _terms(scope, queue):
            alike[terms].append(queue)
    # Queues that no tenant has in common may differ in who is let in, which the sources do not say.
    twins = [
        [first, *others]
        for first, *others in alike.values()
        if any(set(first.tenants) & set(other.tenants) for other in others)
    ]
    return TwinQueues(Affected(), twins) if twins else None


def _terms(scope: Scope, use: QueueUse) -> Hashable | None:
    """None for a queue that no source describes, or that has a quota of its own."""
    site, queue = scope.site, use.queue
    limits = [limit for limit in site.limits if queue in (limit.queues or ()) and limit.valid_until is None]
    settings = frozenset(
        (setting.key, setting.value)
        for setting in site.settings
        if setting.scope in ("queue", "unmodelled") and setting.name == queue and setting.valid_until is None
    )
    if not settings or any(limit.per == "group" and limit.queues == [queue] for limit in limits):
        return None
    caps = frozenset((limit.resource, limit.amount, limit.per, limit.gpu_model) for limit in limits)
    return site.fleet.serving((queue,)), settings, caps, tuple(use.defaults)


DETECTORS = (
    Detector(
        idle_reservation,
        "rules",
        "platform",
        {"min_seconds": 20, "idle_share": 0.5},
        in_diagnosis=True,
        is_fact=True,
    ),
    Detector(
        expired_exception,
        "rules",
        "admins",
        {"grace_seconds": 0},
        observe_days=7,
        in_diagnosis=True,
        is_fact=True,
    ),
    Detector(rule_never_hit, "rules", "admins", {"period_seconds": 14 * DAY}, observe_days=28),
    Detector(twin_queues, "rules", "admins", {"jobs": 1}),
)
