"""Limits, scheduling settings and changes to them, in plain words."""

import json
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

from waitlens.explain.amounts import amount, duration, listing, number
from waitlens.explain.figures import moment
from waitlens.explain.language import N_, _, labelled, ngettext
from waitlens.explain.limit_phrases import SHARED_BY, of_limit
from waitlens.explain.vocabulary import kind_name
from waitlens.findings.quotas import whose
from waitlens.model.records import Limit, Node, Reservation, Setting
from waitlens.model.stretch import RuleHit
from waitlens.review.changes import Change, Turn, Versioned
from waitlens.review.rules import Rule, Rules, Version
from waitlens.store.reads.review.jobs import RuleEvent

_HELD = {"remaining": N_("{amount} outstanding"), "spent": N_("{amount} in all")}
_SHARED_BY = SHARED_BY | {"node": N_("{amount} per node of a job")}
_FACTORS = {
    "weight.age": N_("age"),
    "weight.fair_share": N_("fair share"),
    "weight.qos": N_("priority class"),
    "weight.queue": N_("queue"),
    "weight.tenant": N_("tenant"),
    "weight.gpus": N_("GPUs asked for"),
    "weight.size": N_("job size"),
}
# By key and value, or by key alone for any value that is set.
_SETTINGS: dict[tuple[str, object], str] = {
    ("backfill", "none"): N_("There is no backfill."),
    ("backfill", "easy"): N_("A job may start out of turn if it does not delay the first in line."),
    ("backfill", "conservative"): N_("A job may start out of turn if it delays no job ahead of it."),
    ("preemption", "none"): N_("No job preempts another."),
    ("preemption", "qos"): N_("A job may preempt those of the priority classes that its own class names."),
    ("preemption", "tier"): N_("A job may preempt those in queues of a lower tier."),
    ("preemption", "priority"): N_("A job may preempt those of lower priority."),
    ("head_blocks", True): N_("The first job that does not fit holds back those behind it."),
    ("keeps_line", False): N_("A job that does not fit holds nobody back."),
    ("placement", "pack"): N_("Jobs are packed onto few nodes."),
    ("placement", "spread"): N_("Jobs are spread over the nodes."),
    ("gang", True): N_("A job's members are placed all at once."),
    ("gang", False): N_("A job's members are placed one by one."),
    ("two_step", True): N_("A job keeps its quota while it looks for nodes."),
    ("proportion", True): N_("Queues share the cluster by weight."),
    ("strict", True): N_("No job passes an earlier one."),
    ("exclusive", True): N_("Jobs get whole nodes."),
    ("exclusive_owner", True): N_("A node serves one person at a time."),
    ("reclaim", "never"): N_("To get a lent share back, no job may be evicted."),
    ("reclaim", "lower"): N_("To get a lent share back, jobs of lower priority may be evicted."),
    ("reclaim", "any"): N_("To get a lent share back, any job may be evicted."),
    ("preempt_within", "lower"): N_("Within the queue, jobs of lower priority may be evicted."),
    ("preempt_within", "any"): N_("Within the queue, any job may be evicted."),
}
_ACTED = {
    "deleted": N_("{kind} {rule} was deleted"),
    "stopped": N_("{kind} {rule} was stopped"),
    "restarted": N_("{kind} {rule} was restarted"),
}
_PARTS_TOLD = 3


class Scheduling(NamedTuple):
    scope: str
    names: list[str]  # the queues or classes that it holds for
    says: str


def holders(names: tuple[tuple[str, ...], ...]) -> str:
    """Of `findings.quotas.whose`."""
    listed = [*map(listing, names)]
    return (
        _("{owners} in {tenants}").format(owners=listed[0], tenants=listed[1])
        if listed[1:]
        else "".join(listed)
    )


def kind(rule: Rule) -> str | None:
    record = rule.versions[0].record if rule.versions else None
    return (
        record.kind
        if isinstance(record, Limit)
        else {Setting: "queue", Reservation: "reservation"}.get(type(record))
    )


def says(rule: Rule) -> list[str]:
    """Amounts with the same terms share a sentence."""
    alike: dict[tuple[str, datetime | None, datetime | None], tuple[Limit, list[str]]] = {}
    others = []
    for version in rule.versions:
        if isinstance(record := version.record, Limit):
            terms = _terms(record, ""), version.since, version.until
            alike.setdefault(terms, (record, []))[1].append(_amount(record))
        elif text := _setting(record) if isinstance(record, Setting) else _reservation(record):
            others.append(_dated(text, version.since, version.until))
    capped = (
        _dated(
            _("At most {amount}.").format(amount=_terms(limit, listing([*dict.fromkeys(amounts)], 6))), *when
        )
        for (_same, *when), (limit, amounts) in alike.items()
    )
    return [*capped, *dict.fromkeys(others)]


def scheduling(rules: Rules) -> list[Scheduling]:
    """Each sentence once."""
    settings = [(each.record, each) for each in rules.scheduling if isinstance(each.record, Setting)]
    named: dict[tuple[str, str], list[str]] = defaultdict(list)
    for weights in _priority(settings, rules.inferred):
        named["cluster", weights] = []
    everywhere = {_setting(each) for each, _version in settings if each.scope == "cluster"}
    if any((each.key, each.value) == ("keeps_line", "false") for each, _version in settings):
        settings = [pair for pair in settings if pair[0].key != "backfill"]  # there is no line to pass
    for setting, version in settings:
        if (text := _setting(setting)) and not (setting.name and text in everywhere):
            if (setting.scope, setting.name, setting.key) in rules.assumed:
                text = _("Assumed, as the scheduler's default: {rule}").format(rule=text)
            named[setting.scope, _dated(text, version.since, version.until)] += filter(None, [setting.name])
    return [Scheduling(scope, names, text) for (scope, text), names in named.items()]


def _priority(settings: list[tuple[Setting, Version]], inferred: list[str]) -> Iterator[str]:
    """What it comes from, for each time between two changes of weights."""
    weights = [(each, version) for each, version in settings if each.key.startswith("weight.")]
    changes = sorted({at for _each, version in weights for at in (version.since, version.until) if at})
    for since, until in pairwise([None, *changes, None]):
        then = {
            each.key: json.loads(each.value)
            for each, version in weights
            if not (version.since and until and version.since >= until)
            and not (version.until and since and version.until <= since)
        }
        factors = [
            (
                _("{factor} (inferred from how the jobs' priorities rose)")
                if key in inferred
                else _("{factor} (weight {weight})")
            ).format(factor=_(_FACTORS.get(key, key.removeprefix("weight."))), weight=number(then[key]))
            for key in sorted(filter(then.get, then), key=lambda key: -then[key])
        ]
        if factors:
            # The other weights are not known, where only one was inferred.
            text = (
                _("Priority comes at least from {factors}.")
                if then.keys() <= {*inferred}
                else _("Priority comes from {factors}.")
            )
            yield _dated(text.format(factors=listing(factors, 8)), since, until)


def what_changed(change: Change) -> str:
    parts = [change.noted.what] if change.noted else sorted({*map(_part, change.parts)})
    if parts[_PARTS_TOLD:]:
        parts = [*parts[:_PARTS_TOLD], _("and {number} more").format(number=number(len(parts) - _PARTS_TOLD))]
    return _("; ").join(parts)


def _part(part: Turn | RuleEvent) -> str:
    if isinstance(part, RuleEvent):
        if part.field:
            told = _(_ACTED.get(part.field, N_("{kind} {rule} was edited")))
            return told.format(kind=part.detail or _("a rule"), rule=part.rule)
        return labelled(part.rule or _("a rule"), part.detail or _("changed"))
    (subject, old), (other, new) = (_version(each) if each else (None, None) for each in part)
    text = (
        _("{subject}: {new} (was {old})")
        if old and new
        else _("{subject}: {new} (new)")
        if new
        else _("{subject}: {old} (removed)")
    )
    return text.format(subject=subject or other, old=old, new=new)


def _version(record: Versioned) -> tuple[str, str]:
    """What it is of, and its value."""
    match record:
        case Limit():
            return f"{kind_name(record.kind)} {record.name}", _terms(record, _amount(record))
        case Setting():
            return _("{key} of {name}").format(
                key=record.key, name=f"{kind_name(record.scope)} {record.name}".strip()
            ), str(json.loads(record.value))
        case Node():
            size = listing(
                [amount(record.gpus, "gpus"), *([amount(record.cpus, "cpus")] if record.cpus else [])]
            )
            served = (
                _("{amount} for {names}").format(amount=size, names=listing(record.queues))
                if record.queues
                else size
            )
            return _("node {name}").format(name=record.name), served


def _amount(limit: Limit) -> str:
    if limit.resource == "seconds":
        return _("{time} of time limit").format(time=duration(limit.amount))
    if limit.is_license:
        return ngettext("{number} licence", "{number} licences", round(limit.amount)).format(
            number=number(limit.amount)
        )
    hit = RuleHit(
        limit.name,
        limit.kind,
        limit.resource,
        limit.per,
        limit.amount,
        0,
        0,
        measure=limit.measure,
        gpu_model=limit.gpu_model,
    )
    return of_limit(hit, limit.amount)


def _terms(limit: Limit, size: str) -> str:
    """ "8 GPUs at once for nlp, plus what it can borrow in research"."""
    if limit.per not in ("job", "node"):
        size = _(_HELD.get(limit.measure, N_("{amount} at once"))).format(amount=size)
    if limit.per in _SHARED_BY:
        size = _(_SHARED_BY[limit.per]).format(amount=size)
    if limit.flavor:
        size = _("{amount} on flavor {flavor}").format(amount=size, flavor=limit.flavor)
    if names := holders(whose(limit)):
        size = _("{amount} for {names}").format(amount=size, names=names)
    if limit.cohort and limit.borrowing_limit != 0:
        text = (
            _("{amount}, plus what it can borrow in {cohort}")
            if limit.borrowing_limit is None
            else _("{amount}, plus up to {most} that it can borrow in {cohort}")
        )
        size = text.format(amount=size, cohort=limit.cohort, most=number(limit.borrowing_limit or 0))
    return size


def _setting(setting: Setting) -> str | None:
    """None for one that is off, or too fine for a review."""
    value = None if setting.scope == "unmodelled" else json.loads(setting.value)
    match setting.key:
        case "requeue_delay" if value:
            return _("A requeued job sits out {time}.").format(time=duration(value))
        case "grace" if value:
            return _("A preempted job gets {time} to leave.").format(time=duration(value))
        case "guarantee_gpus" if value:
            return _("Keeps {gpus} free for itself.").format(gpus=amount(value, "gpus"))
        case "preempts" if value:
            return _("Jobs may preempt those of {names}.").format(names=listing(value))
    text = _SETTINGS.get((setting.key, value)) if isinstance(value, str | bool) else None
    return text and _(text)


def _reservation(held: Reservation) -> str:
    users = _("maintenance") if held.maintenance else listing([*(held.tenants or []), *(held.owners or [])])
    text = _("Sets {nodes} aside for {users}.") if users else _("Sets {nodes} aside.")
    return text.format(nodes=amount(len(held.nodes), "nodes") if held.nodes else _("nodes"), users=users)


def _dated(said: str, *bounds: datetime | None) -> str:
    since, until = (at and moment(at) for at in bounds)
    text = (
        _("From {since} until {until}: {rule}")
        if since and until
        else _("From {since}: {rule}")
        if since
        else _("Until {until}: {rule}")
    )
    return text.format(since=since, until=until, rule=said) if since or until else said
