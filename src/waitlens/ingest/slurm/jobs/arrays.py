"""Job ids, and the one row that stands for all the unstarted tasks of an array."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import polars as pl

from waitlens.ingest.facts import Facts
from waitlens.model import ceilings

_ID = r"^[0-9]{1,18}(?:_[0-9]+|_\[.+\]|\+[0-9]{1,9})?$"
_TASKS = re.compile(r"([0-9]{1,18})(?:-([0-9]{1,18})(?::([1-9][0-9]{0,8}))?)?")
_TASKS_PER_BATCH = 100_000

col = pl.col


def with_ids(rows: pl.DataFrame) -> pl.DataFrame:
    """Adds `number`, the id without its task or component."""
    # Fixed width may cut a list of tasks; those before the cut are still known.
    closed = col("jobid").str.replace(r"%[0-9]*\+$", "]").str.replace(r"(_\[(?:.*,)?)[^,\]]*\+$", "${1}...]")
    rows = rows.with_columns(closed)
    rows = rows.with_columns(
        jobid=pl.when(col("jobid").str.contains(_ID)).then("jobid").otherwise("jobidraw")
    )
    job_id = col("jobid")
    fault = "JobID is not a job id, or was cut short; export with sacct -P"
    return rows.with_columns(
        number=job_id.str.extract("^([0-9]+)").cast(pl.Int64, strict=False),
        problem=pl.when(job_id.str.contains(_ID)).then("problem").otherwise(pl.lit(fault)),
    ).with_columns(
        array_id=pl.when(job_id.str.contains("_", literal=True)).then(col("number").cast(pl.String)),
        alias=pl.when((col("jobidraw") != job_id) & ~job_id.str.ends_with("]")).then("jobidraw"),
    )


def expanded(rows: pl.DataFrame, facts: Facts) -> Iterator[pl.DataFrame]:
    """One row per task, in batches, since one row may stand for millions."""
    is_range = rows["job_id"].str.ends_with("]")
    yield rows.filter(~is_range)
    throttle = col("job_id").str.extract("%([1-9][0-9]{0,8})").cast(pl.Int64)
    ranges = rows.filter(is_range).with_columns(array_limit=pl.coalesce(throttle, "array_limit"))
    tasks = ((row, task) for row, job_id in enumerate(ranges["job_id"]) for task in task_ids(job_id, facts))
    while batch := list(islice(tasks, _TASKS_PER_BATCH)):
        places, ids = zip(*batch, strict=True)
        yield ranges[list(places)].with_columns(job_id=pl.Series(ids))


def with_own_parents(rows: pl.DataFrame) -> pl.DataFrame:
    """`aftercorr:5` makes task 3 wait for `5_3`, and a job that is no task for all of `5`."""
    if not rows["depends_on"].count():
        return rows
    task = col("job_id").str.extract(r"(_[0-9]+)$").fill_null("")
    parents = (col("depends_on").list.join(",") + ",").str.replace_all("_,", task + ",", literal=True)
    return rows.with_columns(depends_on=parents.str.strip_suffix(",").str.split(","))


def task_ids(job_id: str, facts: Facts) -> Iterable[str]:
    """The jobs that `7_[1-3,8%2]` stands for. Any other id stands for itself."""
    if "_[" not in job_id:
        return [job_id]
    array, _, text = job_id.removesuffix("]").partition("_[")
    listed = text.partition("%")[0]
    if re.fullmatch("0x[0-9a-fA-F]+", listed):
        bits = reversed(f"{int(listed, 16):b}")
        spans = [range(task, task + 1) for task, bit in enumerate(bits) if bit == "1"]
    else:
        matches = [_TASKS.fullmatch(part) for part in listed.split(",")]
        spans = [range(int(m[1]), int(m[2] or m[1]) + 1, int(m[3] or 1)) for m in matches if m]
        if not all(matches):
            facts.remarks.append(
                f"Slurm cut the task list of array {array} short; export with -P and SLURM_BITSTR_LEN=0."
            )
    total = sum(map(len, spans))
    ceilings.spend(ceilings.TASKS, total)
    return (f"{array}_{task}" for task in chain(*spans)) if total else [array]
