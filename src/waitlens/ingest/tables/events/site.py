"""Turns events about the cluster into dated nodes, limits and settings, outages and reservations."""

import json
from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from typing import Any, TypeVar

from waitlens.ingest.tables.events.format import NODE, RESERVATION, RULE, Happening
from waitlens.ingest.tables.events.passes import as_recorded, origin, packed_placement
from waitlens.ingest.versions import says_the_same, setting_identity
from waitlens.model.records import Dated, Event, Limit, Node, Outage, Record, Reservation, Setting

D = TypeVar("D", bound=Dated)
_ONE_LISTING = 60  # seconds that a platform may take to announce its nodes one by one


def site_records(events: list[Happening]) -> Iterator[Record]:
    def of(*kinds: str) -> list[Happening]:
        chosen = (event for event in events if event["event"] in kinds)
        return sorted(chosen, key=lambda event: event.get("time", 0))

    yield from _nodes(of("node", "node_removed"))
    yield from _versions(of("rule", "rule_removed"), "rule", _limit, _limit_identity)
    yield from _versions(of("setting"), "key", _setting, setting_identity)
    yield from _outages(of("node_down", "node_up", "queue_stopped", "queue_started"))
    yield from _reservations(of("reservation", "reservation_removed"))
    yield from (
        _change(event)
        for event in of("rule", "rule_removed", "setting")
        if "actor" in event and "time" in event
    )


def _given(event: Happening, names: str) -> dict[str, Any]:
    return origin(event) | as_recorded(event, names.split())


def _versions(
    events: list[Happening], subject: str, build: Callable[[Happening], D], identity: Callable[[D], Hashable]
) -> list[D]:
    """An event without a time has always held, unless it changes one from an earlier export."""
    current: dict[str, dict[Hashable, D]] = {}
    versions: list[D] = []
    seen: set[Hashable] = set()
    dated = []
    for event in events:
        record = None if event["event"].endswith("_removed") else build(event)
        is_repeat = record is not None and identity(record) in seen
        dated.append((event.get("time", event["observed_at"] if is_repeat else None), event, record))
        seen.add(record and identity(record))
    for time, event, record in sorted(dated, key=lambda entry: entry[0] or 0):
        named = current.setdefault(event[subject], {})
        if record is None:
            while named:
                _close(named.popitem()[1], time)
            continue
        record.valid_from, record.valid_until = time, event.get("until")
        record.observed_at = time or event["observed_at"]
        if last := named.get(identity(record)):
            if says_the_same(record, last) and record.valid_until == last.valid_until:
                continue
            _close(last, time)
        named[identity(record)] = record
        versions.append(record)
    return [
        record for record in versions if record.valid_until is None or record.valid_until != record.valid_from
    ]


def _close(record: Dated, time: int | None) -> None:
    record.valid_until = min((end for end in (record.valid_until, time) if end is not None), default=None)


def _nodes(events: list[Happening]) -> list[Node]:
    nodes = _versions(
        events, "node", lambda event: Node(name=event["node"], **_given(event, NODE)), lambda node: node.name
    )
    if any(not node.is_pool for node in nodes):  # the machines say more than their sum
        nodes = [node for node in nodes if not node.is_pool or node.queues]
    starts = [node.valid_from for node in nodes if node.valid_from is not None]
    if len(starts) == len(nodes):  # there were nodes before the first were announced
        first = min(starts, default=0)
        nodes = [
            replace(node, valid_from=None) if (node.valid_from or 0) <= first + _ONE_LISTING else node
            for node in nodes
        ]
    return nodes


def _limit(event: Happening) -> Limit:
    return Limit(
        name=event["rule"], kind=event.get("kind", "rule"), **_given(event, f"resource amount {RULE}")
    )


def _limit_identity(limit: Limit) -> Hashable:
    return (
        limit.name,
        limit.is_cohort,
        limit.resource,
        limit.measure,
        limit.per,
        limit.gpu_model,
        limit.flavor,
    )


def _setting(event: Happening) -> Setting:
    scope, to = event.get("scope", "cluster"), event["to"]
    rules = to and event["key"] == "placement_rules" and scope != "unmodelled" and packed_placement(to)
    return Setting(scope=scope, value=rules or json.dumps(to), **_given(event, "key name expires_at"))


def _change(event: Happening) -> Event:
    return Event(
        happened_at=event["time"],
        kind="rule_changed",
        rule=event.get("rule", event.get("key")),
        value=event.get("amount"),
        **_given(event, "actor detail"),
    )


def _outages(events: list[Happening]) -> list[Outage]:
    latest: dict[Hashable, Outage] = {}
    outages = []
    for event in events:
        subject, time = (event.get("node"), event.get("queue")), event["time"]
        is_down = event["event"] in ("node_down", "queue_stopped")
        last = latest.pop(subject, None)
        if last and not (is_down and last.ended_at and last.began_at < time):  # those with an end may overlap
            last.ended_at = min(last.ended_at or time, time)
        if is_down:
            state = event.get("state", "down" if "node" in event else "stopped")
            latest[subject] = Outage(
                began_at=time,
                ended_at=event.get("until"),
                state=state,
                **_given(event, "node queue gpus stops_admitted reason actor"),
            )
            outages.append(latest[subject])
    return [outage for outage in outages if outage.ended_at != outage.began_at]


def _reservations(events: list[Happening]) -> list[Reservation]:
    latest: dict[str, Reservation] = {}
    reservations = []
    for event in events:
        name, time = event["reservation"], event["time"]
        began = event.get("starts_at") or time
        last = latest.pop(name, None)
        if last and (last.ended_at is None or last.ended_at > time):
            last.planned_end, last.ended_at = last.ended_at, time
            began = max(began, time)
        if event["event"] == "reservation":
            latest[name] = Reservation(
                name=name,
                began_at=began,
                ended_at=event.get("until"),
                created_at=time,
                nodes=event["node_names"],
                **_given(event, RESERVATION),
            )
            reservations.append(latest[name])
    return [one for one in reservations if one.ended_at is None or one.ended_at > one.began_at]
