"""The rules that were in force, and the delay that each caused."""

from collections import defaultdict
from collections.abc import Iterator

from waitlens.model.records import Limit, Reservation, Setting
from waitlens.model.wording import count, listing
from waitlens.review.rule_words import amount_words, priority_words, setting_words, terms_words
from waitlens.review.scope import JOBS, Data, Scope, hours, share

_NO_DELAY: Data = {"jobs": 0, "job_hours": 0, "gpu_hours": 0, "would_wait_anyway": None, "causes": []}


def rules(scope: Scope) -> Data:
    """Sources name the rule behind a wait by its bare name, so rules of one name are one entry."""
    site = scope.site
    limits = [limit for limit in site.limits if scope.overlaps(limit.valid_from, limit.valid_until)]
    settings = [entry for entry in site.settings if scope.overlaps(entry.valid_from, entry.valid_until)]
    kinds, words = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
    for name, kind, sentence in dict.fromkeys(_statements(scope, limits, settings)):
        kinds[name].append(kind)
        words[name].append(sentence)

    delays = _delays(scope)
    expiries = _expiries(scope, [*limits, *settings])
    entries = [
        {
            "name": name,
            "kind": next(iter(kinds[name]), None),
            "says": words[name],
            "expired_at": expiries.get(name),
            **delays.get(name, _NO_DELAY),
        }
        for name in {*words, *delays, *expiries}
    ]
    return {
        "in_force": sorted(entries, key=lambda entry: (-entry["job_hours"], entry["name"])),
        "scheduling": _scheduling(scope, settings),
        "missing": scope.missing("limits", "reservations", "settings"),
    }


def _statements(scope: Scope, limits: list[Limit], settings: list[Setting]) -> Iterator[tuple[str, str, str]]:
    """A rule's name and kind, and a sentence of it. Amounts with the same terms share a sentence."""
    amounts = defaultdict(list)
    for limit in limits:
        amounts[limit.name, limit.kind, terms_words(limit) + _when(scope, limit)].append(amount_words(limit))
    for (name, kind, terms), capped in amounts.items():
        yield name, kind, f"At most {listing(list(dict.fromkeys(capped)), most=6)} {terms}."
    for held in scope.site.reservations:
        if scope.overlaps(held.began_at, held.ended_at):
            yield held.name, "reservation", _reservation_words(held)
    for entry in settings:
        if entry.key == "strict" and (sentence := setting_words(entry)):
            yield entry.name, "queue", sentence


def _delays(scope: Scope) -> dict[str, Data]:
    rows = scope.dicts(f"""
        select rule, count(distinct job_key) as jobs, sum(seconds) as seconds,
            sum(seconds * coalesce(j.{{size}}, 0)) as weighted, list_sort(list(distinct hit.cause)) as causes,
            sum(seconds) filter (otherwise <> 'unknown') as judged,
            sum(seconds) filter (otherwise not in ('priority', 'scheduler_latency', 'unknown')) as anyway
        from rule_hits hit join {JOBS} j using (job_key) group by rule""")
    return {
        row["rule"]: {
            "jobs": row["jobs"],
            "job_hours": hours(row["seconds"]),
            "gpu_hours": hours(row["weighted"]),
            "would_wait_anyway": share(row["anyway"] or 0, row["judged"]),
            "causes": row["causes"],
        }
        for row in rows
    }


def _expiries(scope: Scope, exceptions: list[Limit | Setting]) -> dict[str, str]:
    """Of those that stayed in force after they were meant to end."""
    return {
        rule.name or getattr(rule, "key", ""): scope.time(rule.expires_at)
        for rule in exceptions
        if rule.expires_at and rule.expires_at < min(scope.seen.ended, rule.valid_until or scope.seen.ended)
    }


def _scheduling(scope: Scope, settings: list[Setting]) -> list[Data]:
    """Each sentence once, with the queues or classes that it holds for."""
    holders: dict[tuple[str, str], list[str]] = defaultdict(list)
    everywhere = {setting_words(entry) for entry in settings if entry.scope == "cluster"}
    if priority := priority_words(settings):
        holders["cluster", priority] = []
    for entry in settings:
        sentence = setting_words(entry)
        if sentence and not (entry.name and sentence in everywhere):
            holders[entry.scope, sentence[:-1] + _when(scope, entry) + "."] += (
                [entry.name] if entry.name else []
            )
    return [{"scope": where, "names": names, "says": says} for (where, says), names in holders.items()]


def _when(scope: Scope, rule: Limit | Setting) -> str:
    bounds = {"from": rule.valid_from, "until": rule.valid_until}
    inside = [
        f"{word} {scope.time(at)[:16].replace('T', ' ')}"
        for word, at in bounds.items()
        if at and scope.seen.began < at < scope.seen.ended
    ]
    return f" ({' '.join(inside)})" if inside else ""


def _reservation_words(held: Reservation) -> str:
    users = "maintenance" if held.maintenance else listing([*(held.tenants or []), *(held.owners or [])])
    nodes = count(len(held.nodes), "node") if held.nodes else "nodes"
    return f"Sets {nodes} aside" + (f" for {users}." if users else ".")
