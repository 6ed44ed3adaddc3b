"""`gres/gpuutil` in the steps that `sacct -P` lists. Slurm keeps each task's peak, also under "Ave" and "Tot".

41.0|cpu=00:00:11,gres/gpumem=36266M,gres/gpuutil=100
"""

import polars as pl

from waitlens.ingest.facts import Facts
from waitlens.ingest.lines import numbered
from waitlens.ingest.reader import Reader
from waitlens.ingest.slurm import table
from waitlens.ingest.slurm.table import Table
from waitlens.ingest.source import Source
from waitlens.model.records import Sample

_COLUMNS = ("tresusageinmax", "tresusageinave", "tresusageintot")


def _column(layout: Table) -> str | None:
    is_piped = layout.delimiter == "|" and layout.id_column
    return next((name for name in _COLUMNS if is_piped and name in layout.names), None)


def add_peaks(layout: Table, source: Source, facts: Facts) -> int:
    """One sample for each job all of whose steps were measured. Returns how many steps that took."""
    if not (column := _column(layout)) or not layout.id_column:
        return 0
    cells, found = pl.col("text").str.split("|"), []
    job, used = (
        cells.list.get(layout.names.index(name), null_on_oob=True) for name in (layout.id_column, column)
    )
    for first, block in source.blocks():
        steps = (
            numbered(first, block)
            .filter(job.str.contains(r"^\d[\d_+]*\.\w+$"))
            .select(
                "line",
                job_id=job.str.replace(r"\..*", ""),
                is_extern=job.str.ends_with(".extern"),
                value=used.str.extract(r"gres/gpuutil=([\d.]+)").cast(pl.Float64, strict=False),
            )
        )
        found.append(steps.filter(pl.col("value").is_not_null() | ~pl.col("is_extern")))
    steps = pl.concat(found).filter(pl.col("value").null_count().over("job_id") == 0)
    if steps.height and not steps["value"].max():
        facts.remarks.append(
            "gres/gpuutil is 0 in every step, as where Slurm cannot measure it, so it is not used."
        )
        return 0
    peaks = steps.group_by("job_id", maintain_order=True).agg(pl.first("line"), pl.max("value").clip(0, 100))
    facts.add_frame(Sample, peaks.with_columns(metric=pl.lit("gpu_peak")))
    return steps.height


def _table(source: Source) -> Table | None:
    return table.find(source, lambda found: bool(_column(found)) and "submit" not in found.names)


def _read(source: Source, facts: Facts) -> None:
    layout = _table(source)
    assert layout is not None, "read is only called on a file that was claimed"
    facts.used = add_peaks(layout, source, facts)
    facts.skipped = source.count_lines() - facts.used


READER = Reader(
    "sacct usage", "`sacct -P -o JobID,TRESUsageInMax`", lambda source: bool(_table(source)), _read
)
