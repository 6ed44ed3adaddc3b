"""Jobs whose GPUs no record counts. By default Slurm does not account for GPUs, and then TRES never name them."""

import json

import polars as pl

from waitlens.ingest.distinct import derived
from waitlens.ingest.facts import Facts
from waitlens.ingest.reader import Archive
from waitlens.ingest.slurm.site.assembly.config import Config
from waitlens.ingest.slurm.site.assembly.history import LATEST
from waitlens.ingest.slurm.site.assembly.jobs.known import KEY
from waitlens.ingest.slurm.site.assembly.sites import Sites
from waitlens.model.wording import count

_COLUMNS = (*KEY, "source_id", "queue", "gpus", "held_gpus", "node_names", "started_at", "request_complete")

col = pl.col


def corrections(archive: Archive, sites: Sites, facts: Facts) -> pl.DataFrame:
    silent = _sources_without_gpus(archive, sites)
    records = archive.records(_COLUMNS, lacking=() if silent else ("gpus",))
    if records.is_empty():
        return records
    is_told = (
        (col("gpus") > 0) | ((col("gpus") == 0) & ~col("source_id").is_in(silent)) | col("request_complete")
    )
    jobs = (
        records.with_columns(first=col("node_names").list.first(), told=is_told.fill_null(False))
        .group_by(KEY)
        .agg(
            col("queue", "first").drop_nulls().last(),
            col("gpus", "held_gpus", "started_at", "told").max(),
            differ=(col("gpus").min() < col("gpus").max()),
        )
    )
    asked_in = set(jobs.filter(col("gpus") > 0)["queue"])

    def may_have_gpus(period: int, queue: str | None, first: str | None) -> tuple[bool]:
        site = sites.at(period)
        machines = [site.machines[first]] if first in site.machines else site.serving(queue)
        if queue is None and not machines:
            machines = list(site.machines.values())
        return (any(machine.gpus for machine in machines) if machines else queue in asked_in,)

    places = jobs.select(
        sites.period_of(jobs["started_at"].fill_null(jobs["submitted_at"])), "queue", "first"
    )
    is_unknown = ~jobs["told"] & derived(places, may_have_gpus, {"may": bool})["may"]
    if unknown := int(is_unknown.sum()):
        way_out = (
            "Slurm accounts for GPUs only with AccountingStorageTRES=gres/gpu in slurm.conf. Until then, only "
            "sacct's SubmitLine and scontrol show job tell"
            if silent
            else "Export them with sacct's ReqTRES and AllocTRES"
        )
        facts.remarks.append(f"The GPUs of {count(unknown, 'job')} are not known. {way_out}.")
    # The 0 of accounting must not win over what a live listing showed.
    shown = jobs.filter("differ").select(
        *KEY,
        "gpus",
        held_gpus=pl.when(col("started_at").is_not_null()).then(pl.max_horizontal("gpus", "held_gpus")),
    )
    return pl.concat(
        [shown.head(len(shown) if silent else 0), jobs.filter(is_unknown).select(*KEY, size_unknown=True)],
        how="diagonal",
    )


def _sources_without_gpus(archive: Archive, sites: Sites) -> list[int]:
    """Those whose TRES name no GPU, unless anything shows that this is because their jobs had none."""
    named = {note.source_id: json.loads(note.body)["named"] for note in archive.notes("tres_listed")}
    config = Config(sites.history.at("config", LATEST))
    accounted = config.flags("AccountingStorageTRES")
    if not config.is_whole:
        accounted |= {entry.get("name") for entry in sites.history.at("tres", LATEST).values()}
    return [] if any(named.values()) or "gres/gpu" in accounted else list(named)
