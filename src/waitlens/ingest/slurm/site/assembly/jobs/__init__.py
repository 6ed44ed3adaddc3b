"""What only the site's other files tell of its jobs, as corrections to what the readers made of them."""

import polars as pl

from waitlens.ingest.facts import Facts
from waitlens.ingest.reader import Archive
from waitlens.ingest.slurm.site.assembly.jobs import (
    accrual,
    actions,
    billing,
    boots,
    gates,
    gpus,
    growth,
    placement,
)
from waitlens.ingest.slurm.site.assembly.jobs.known import KEY
from waitlens.ingest.slurm.site.assembly.sites import Sites
from waitlens.model.records import Attempt, Limit, Reservation


def complete(
    archive: Archive, sites: Sites, reservations: list[Reservation], limits: list[Limit], facts: Facts
) -> None:
    for event in (*actions.edits(archive), *actions.signals(archive)):
        facts.add(event)
    # Each is KEY and the columns that it corrects. Where two correct one value, the earlier wins.
    found = [
        *(growth.corrections(part, sites) for part in archive.parts()),
        gpus.corrections(archive, sites, facts),
        placement.corrections(archive, sites),
        *gates.corrections(archive, reservations),
        billing.corrections(archive, sites, limits),
        accrual.corrections(archive, sites),
        boots.corrections(archive, sites, facts),
    ]
    if found := [frame for frame in found if frame.height]:
        merged = pl.concat(found, how="diagonal_relaxed")
        if len(found) > 1:
            merged = merged.group_by(KEY).agg(pl.all().drop_nulls().first())
        # With a time of its own, a correction that has not changed does not make a load redo its job.
        facts.add_frame(
            Attempt, merged.sort("submitted_at", "job_id").with_columns(observed_at="submitted_at")
        )
