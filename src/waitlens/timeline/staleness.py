"""Finds how far back a load changes the timeline, and clears what is stale."""

import hashlib
import json
from dataclasses import asdict, replace
from typing import Any

import polars as pl

from waitlens.model.records import Node
from waitlens.store.frames import append
from waitlens.store.open import Store
from waitlens.timeline.history import FOREVER, LONG_AGO
from waitlens.timeline.picture import Picture, draw_picture
from waitlens.timeline.site import TIMELESS, Site


def redraw(store: Store, since: int) -> int:
    """Save the cluster's picture, and return `since`, or an earlier time from which the timeline is stale."""
    picture = draw_picture(store)
    new = _fingerprint(store, picture)
    rows = store.rows("select fingerprint from internal.pictures where cluster = $cluster")
    for table in ("pictures", "machines"):
        store.rows(f"delete from internal.{table} where cluster = $cluster")
    store.rows(
        "insert into internal.pictures values ($cluster, $kind, $new)", kind=picture.kind, new=json.dumps(new)
    )
    machines = [
        asdict(node) | {"cluster": store.cluster, "inferred": inferred}
        for inferred, nodes in ((False, picture.described), (True, picture.inferred))
        for node in nodes
    ]
    append(store.db, "internal.machines", pl.DataFrame(machines, infer_schema_length=None))

    old = json.loads(rows[0][0]) if rows else {}
    if old.get("timeless") != new["timeless"]:
        return LONG_AGO
    moved = {tuple(bound) for bound in old["bounds"]} ^ {tuple(bound) for bound in new["bounds"]}
    return min(since, _first_disproved(store), *(time for time, _ in moved))


def _fingerprint(store: Store, picture: Picture) -> dict[str, Any]:
    """What bears on all days, as a digest, and each time at which a node or some coverage begins or ends."""
    site = Site(store)
    bounds: list[tuple[int, str]] = []
    for what, began, ended in site.coverage:
        if what not in TIMELESS:
            bounds += [(LONG_AGO if began is None else began, f"+{what}"), (ended or FOREVER, f"-{what}")]
    for node in (*picture.described, *picture.inferred):
        name = _digest(_undated(node))
        bounds += [(node.valid_from or LONG_AGO, f"+{name}"), (node.valid_until or FOREVER, f"-{name}")]
    timeless = picture.kind, sorted(site.covered(LONG_AGO) & TIMELESS), site.pass_seconds
    return {"timeless": _digest(timeless), "bounds": bounds}


def _undated(node: Node) -> Node:
    return replace(node, source_id=0, line=None, valid_from=None, valid_until=None, observed_at=None)


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def _first_disproved(store: Store) -> int:
    """A job that has now started can no longer be called infeasible, or over a limit by itself."""
    [(submitted_at,)] = store.rows(
        """select min(submitted_at) from internal.attempts
           where cluster = $cluster and started_at is not null
             and job_no in (select job_no from internal.jobs where wait_seconds is null)
             and attempt_no in (select attempt_no from internal.cause_seconds
                                where cause in ('infeasible', 'policy') and evidence = 'derived')"""
    )
    return FOREVER if submitted_at is None else int(submitted_at)


def forget(store: Store, first_day: int) -> None:
    for time, tables in (("began_at", "stretch_rows track_rows heads"), ("day", "total_rows verdicts pools")):
        for table in tables.split():
            store.rows(f"delete from internal.{table} where cluster = $cluster and {time} >= {first_day:d}")
