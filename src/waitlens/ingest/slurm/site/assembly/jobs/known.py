"""What the readers said of each attempt, with its records laid over each other."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

import polars as pl

from waitlens.ingest.reader import Archive

KEY = ("job_id", "submitted_at")


def known(archive: Archive, columns: Sequence[str], **choice: Any) -> pl.DataFrame:
    """KEY, `ended_at` and the newest value of each column. `choice` is as for Archive.records."""
    records = archive.records(list(dict.fromkeys((*KEY, "ended_at", *columns))), **choice)
    repeated = records.select(KEY).is_duplicated()
    if not repeated.any():
        return records
    merged = (
        records.filter(repeated)
        .sort(pl.col("ended_at").is_not_null(), maintain_order=True)
        .group_by(KEY, maintain_order=True)
        .agg(pl.all().drop_nulls().last())
    )
    return pl.concat([records.filter(~repeated), merged])


class Named:
    """The attempts of the jobs that a log names, by id or alias."""

    def __init__(self, archive: Archive, ids: Collection[str], columns: Sequence[str]) -> None:
        self._latest_first: dict[str, list[dict[str, Any]]] = defaultdict(list)
        attempts = known(archive, ("alias", *columns), ids=ids)
        for row in attempts.sort("submitted_at", "job_id", descending=True).iter_rows(named=True):
            for name in {row["job_id"], row["alias"]}:
                self._latest_first[name].append(row)

    def at(self, job: str, time: int) -> dict[str, Any]:
        """The latest that was submitted by then. Empty if there is none."""
        return next((row for row in self._latest_first.get(job, ()) if row["submitted_at"] <= time), {})
