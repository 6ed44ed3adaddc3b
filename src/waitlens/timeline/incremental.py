"""Finds how far back a load changes the timeline, and clears what is stale."""

import hashlib
import json
from dataclasses import fields, replace
from operator import attrgetter
from typing import Any

from waitlens.model.records import Node
from waitlens.model.units import DAY, FOREVER, LONG_AGO
from waitlens.store import timeline_rows
from waitlens.store.open import Store
from waitlens.store.reads import node_use
from waitlens.timeline.knowledge import KnownNodes, known_nodes
from waitlens.timeline.site import TIMELESS, Site
from waitlens.timeline.sweep.saving import seconds_by_verdict
from waitlens.timeline.terms import save_meters, save_queue_terms

_OF_A_NODE = [field.name for field in fields(Node)]


def redraw(store: Store, since: int) -> int:
    """Saves the cluster's nodes and terms. Returns `since`, or an earlier time from which the timeline is stale."""
    site, nodes = Site(store), known_nodes(store)
    values_of = attrgetter(*_OF_A_NODE)
    old, new = json.loads(site.known.fingerprint), _fingerprint(site, nodes)
    save_queue_terms(site)
    save_meters(site)
    asked, by_owner = node_use.asked(store)
    known = {"knowledge": str(nodes.knowledge), "asked": asked, "has_exclusive_owners": by_owner}
    timeline_rows.replace(store, "node_knowledge", [known | {"fingerprint": json.dumps(new)}])
    machines = [
        dict(zip(_OF_A_NODE, values_of(node), strict=True), inferred=is_inferred)
        for is_inferred, those in ((False, nodes.described), (True, nodes.inferred))
        for node in those
    ]
    timeline_rows.replace(store, "machines", machines)

    if old.get("timeless") != new["timeless"]:
        return LONG_AGO
    moved = {tuple(bound) for bound in old["bounds"]} ^ {tuple(bound) for bound in new["bounds"]}
    return min(since, timeline_rows.first_disproved(store) or FOREVER, *(time for time, _ in moved))


def clear_from(store: Store, first_day: int) -> None:
    is_all = first_day <= LONG_AGO + DAY
    timeline_rows.cut_off(
        store, first_day, None if is_all else seconds_by_verdict(*timeline_rows.rows_after(store, first_day))
    )


def _fingerprint(site: Site, nodes: KnownNodes) -> dict[str, Any]:
    """What bears on all days, as a digest, and each time at which a node or some coverage begins or ends."""
    bounds: list[tuple[int, str]] = []
    for what, began, ended in site.coverage:
        if what not in TIMELESS:
            bounds += [(LONG_AGO if began is None else began, f"+{what}"), (ended or FOREVER, f"-{what}")]
    for node in (*nodes.described, *nodes.inferred):
        name = _digest(_undated(node))
        bounds += [(node.valid_from or LONG_AGO, f"+{name}"), (node.valid_until or FOREVER, f"-{name}")]
    timeless = str(nodes.knowledge), sorted(site.covered(LONG_AGO) & TIMELESS), site.pass_seconds
    return {"timeless": _digest(timeless), "bounds": bounds}


def _undated(node: Node) -> Node:
    return replace(node, source_id=0, line=None, valid_from=None, valid_until=None, observed_at=None)


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
