"""The findings of each month, as a table for an analyst's query. They follow the settings, so no store holds them."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime

from duckdb import DuckDBPyConnection

from waitlens.model.period import months
from waitlens.model.settings import Settings
from waitlens.store.open import Store
from waitlens.store.query import add_table, has_table
from waitlens.store.reads.selection import Extent, Selection

COLUMNS = {
    "cluster": ("VARCHAR", "The cluster's name."),
    "month": ("DATE", "Its first day. A job belongs to the month of its first submission."),
    "pattern": ("VARCHAR", "The [finding](findings.md)."),
    "owner": ("VARCHAR", "Who can act on it."),
    "jobs": ("BIGINT", "How many it concerns."),
    "gpu_hours": ("DOUBLE", "Its cost. On a cluster without GPUs, CPU-hours."),
    "worst_jobs": ("VARCHAR[]", "The ids of the costliest."),
}


def offer_findings(db: DuckDBPyConnection, query: str, stores: Sequence[Store], settings: Settings) -> None:
    """Only a query that names the table pays for it, and an analyst's own table of that name stays theirs."""
    if re.search(r"(?i)\bfindings\b", query) and not has_table(db, "findings"):
        rows = [row for store in stores for row in _rows(store, settings)]
        add_table(db, "findings", {name: kind for name, (kind, _) in COLUMNS.items()}, rows)


def _rows(store: Store, settings: Settings) -> Iterator[tuple[object, ...]]:
    from waitlens.findings import find
    from waitlens.findings.scope import whole_store

    if Selection(store).one(Extent).first is None:
        return
    whole = whole_store(store, settings)
    for month in months(whole.known, store.zone):
        scope, first_day = whole.during(month), datetime.fromtimestamp(month.began, store.zone).date()
        for found in find(scope) if scope.overall.jobs else ():
            detector, affected = found.detector, found.finding.affected
            worst = [hit.job_id for hit in affected.worst]
            yield (
                store.cluster,
                first_day,
                detector.pattern,
                detector.owner,
                affected.count,
                found.gpu_hours,
                worst,
            )
