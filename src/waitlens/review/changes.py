"""Changes to the cluster, noted in the settings or seen in the logs, and whether each helped."""

import json
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from waitlens.model.period import Period
from waitlens.model.records import Dated, Node
from waitlens.model.wording import count, duration, listing
from waitlens.review.compare import compare
from waitlens.review.rule_words import amount_words, holders, terms_words
from waitlens.review.scope import Data, Scope
from waitlens.store.reads.site import records

D = TypeVar("D", bound=Dated)

_WEEK = 7 * 86_400
_LONGEST_WINDOW = 4 * _WEEK
_MOST_JUDGED_FROM_LOGS = 6
_UNJUDGED: Data = {"window_seconds": None, "comparison": None, "rollback": None}


@dataclass
class Change:
    at: int
    what: list[str]
    why: str | None = None
    noted: bool = False  # in the settings file


def _list_changes(scope: Scope) -> list[Change]:
    """In order of time. What the logs show within a two-hundredth of the period is one change."""
    found: list[Change] = []
    seen = sorted({(at, what) for at, what in _from_logs(scope) if scope.seen.began < at < scope.seen.ended})
    for at, what in seen:
        if found and at - found[-1].at <= scope.seen.seconds // 200:
            found[-1].what.append(what)
        else:
            found.append(Change(at, [what]))
    for noted in scope.settings.changes:
        at = int(noted.date.replace(tzinfo=noted.date.tzinfo or scope.store.zone).timestamp())
        if scope.period.began <= at < scope.period.ended:
            found.append(Change(at, [noted.what], noted.why, noted=True))
    return sorted(found, key=lambda change: change.at)


def _describe(scope: Scope, change: Change) -> Data:
    more = f"; and {len(change.what) - 3:,} more" if change.what[3:] else ""
    return {
        "at": scope.time(change.at),
        "what": "; ".join(change.what[:3]) + more,
        "why": change.why,
        "source": "settings" if change.noted else "logs",
    }


def judged_changes(scope: Scope, previous: Scope) -> list[Data]:
    """Those of this period and of the one before, whose effect the last review was too early to see."""
    found = _list_changes(scope.during(Period(previous.period.began, scope.period.ended)))
    latest = [change for change in found if not change.noted][-_MOST_JUDGED_FROM_LOGS:]
    return [
        _describe(scope, change)
        | (_judge(scope, change, found) if change.noted or change in latest else _UNJUDGED)
        for change in found
    ]


def _judge(scope: Scope, change: Change, every: list[Change]) -> Data:
    listed = scope.during(scope.known).covered("jobs") or [scope.known]
    room = max(min(change.at - part.began, part.ended - change.at) for part in listed)
    window = max(0, min(_LONGEST_WINDOW, room))
    if window >= _WEEK:
        window -= window % _WEEK  # the same weekdays on both sides
    sides = Period(change.at - window, change.at), Period(change.at, change.at + window)
    comparison = compare(*map(scope.during, sides))
    if others := sum(0 < abs(other.at - change.at) < window for other in every):
        comparison["notes"].append(
            f"{count(others, 'other change')} fell in the same time and may share the effect."
        )
    return {"window_seconds": window, "comparison": comparison, "rollback": _rollback(comparison)}


def _rollback(comparison: Data) -> str:
    if comparison["verdict"] == "too_few":
        return "Judge it again in the next review."
    p90 = next(row for row in comparison["measures"] if row["measure"] == "p90")
    condition = (
        f"the p90 wait stays above {duration(p90['before'] + p90['high'] - p90['change'])} under a like load"
    )
    if comparison["verdict"] in ("worse", "mixed"):
        return "Roll it back, unless the load or another change explains what got worse."
    advice = "Keep it" if comparison["verdict"] == "improved" else "Keep watching"
    return f"{advice}. Roll it back if {condition}."


def _from_logs(scope: Scope) -> Iterator[tuple[int, str]]:
    site = scope.site
    dated = [
        *_versions(
            site.limits,
            lambda limit: f"{limit.kind} {limit.name}",
            lambda limit: (limit.resource, limit.per, limit.gpu_model, limit.flavor, holders(limit)),
            lambda limit: f"{amount_words(limit)} {terms_words(limit)}",
        ),
        *_versions(
            site.settings,
            lambda entry: f"{entry.key} of {entry.scope} {entry.name}".strip(),
            lambda entry: None,
            lambda entry: str(json.loads(entry.value)),
        ),
        *_versions(
            records(scope.store, Node),
            lambda node: f"node {node.name}",
            lambda node: None,
            lambda node: (
                count(getattr(node, scope.size) or 0, scope.unit)
                + (f" for {listing(node.queues)}" if node.queues else "")
            ),
        ),
    ]
    yield from dated
    explained = {at for at, _ in dated}
    for event in scope.dicts("""
        select happened_at, rule, detail from internal.events where cluster = $cluster and kind = 'rule_changed'
    """):
        if event["happened_at"] not in explained:
            yield event["happened_at"], f"{event['rule'] or 'a rule'}: {event['detail'] or 'changed'}"


def _versions(
    records: Iterable[D],
    subject: Callable[[D], str],
    aspect: Callable[[D], Hashable],
    say: Callable[[D], str],
) -> Iterator[tuple[int, str]]:
    """Each time at which what is said of one aspect of a subject became different."""
    turns: dict[tuple[int, str, Hashable], list[str | None]] = defaultdict(lambda: [None, None])
    for record in records:
        for side, at in enumerate((record.valid_until, record.valid_from)):
            if at is not None:
                turns[at, subject(record), aspect(record)][side] = say(record)
    for (at, name, _), (old, new) in turns.items():
        if old != new:
            yield (
                at,
                f"{name}: "
                + (f"{new} (was {old})" if old and new else f"{new} (new)" if new else f"{old} (removed)"),
            )
