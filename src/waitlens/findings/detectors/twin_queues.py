"""Queues with the same nodes, limits and settings."""

from collections import defaultdict
from collections.abc import Hashable

from waitlens.findings.finding import ADMINS, Detector, Finding
from waitlens.findings.search import Row, Search
from waitlens.model.wording import count, duration, listing
from waitlens.timeline.site import Site

_NAMED = 3


def find(search: Search) -> Finding | None:
    site = search.site
    # Under shares by weight, each queue is a claim of its own.
    if site.node_knowledge != "nodes" or not search.knows("settings", "limits") or site.setting("proportion"):
        return None
    alike = defaultdict(list)
    for row in search.rows(f"""
        select queue, count(*) as jobs, median(queued_seconds) as wait, list(distinct tenant) as tenants
        from {search.jobs} where queue is not null group by queue having jobs >= $jobs order by jobs desc, queue"""):
        if rules := _rules(site, row["queue"]):
            alike[rules].append(row)
    twins = [rows for rows in alike.values() if len(rows) > 1 and _share_users(rows)]
    if not twins:
        return None
    kept, *others = [row["queue"] for row in twins[0]]
    return Finding(
        f"Queues {listing([kept, *others])} have the same nodes, limits and settings.",
        f"Merge {listing(others)} into queue {kept}.",
        evidence=[f"Alike: {listing([_described(row) for row in rows])}." for rows in twins[:_NAMED]],
    )


def _rules(site: Site, queue: str) -> Hashable | None:
    """None for a queue that no source describes, or that has a quota of its own."""
    limits = [limit for limit in site.limits if queue in (limit.queues or ()) and limit.valid_until is None]
    settings = frozenset(
        (setting.key, setting.value)
        for setting in site.settings
        if setting.scope in ("queue", "unmodelled") and setting.name == queue and setting.valid_until is None
    )
    if not settings or any(limit.per == "group" and limit.queues == [queue] for limit in limits):
        return None
    caps = frozenset((limit.resource, limit.amount, limit.per, limit.gpu_model) for limit in limits)
    return site.fleet.serving((queue,)), settings, caps


def _share_users(queues: list[Row]) -> bool:
    """Queues that no tenant has in common may differ in who is let in, which the sources do not say."""
    return bool(set(queues[0]["tenants"]) & {tenant for row in queues[1:] for tenant in row["tenants"]})


def _described(row: Row) -> str:
    return f"{row['queue']} ({count(row['jobs'], 'job')}, median wait {duration(row['wait'] or 0)})"


DETECTOR = Detector(
    pattern="twin_queues",
    title="Queues that differ only in name",
    find=find,
    thresholds={"jobs": 1},
    stage="rules",
    owner=ADMINS,
    rollback="Restore the name as an alias if scripts that use it fail.",
    no_replay="The queues already compete for the same nodes, so merging them simplifies and changes no wait.",
)
