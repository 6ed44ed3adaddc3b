"""Alibaba's GPU trace of 2020. Its job table has each submission, and its task table the requests and starts.

c936346f45eccd34bf748541,worker,2.0,Terminated,1040.0,1500.0,400.0,29.3,50.0,T4
"""

import io
import re

import polars as pl

from waitlens.ingest.facts import Facts
from waitlens.ingest.reader import Archive, Reader
from waitlens.ingest.source import Source
from waitlens.ingest.tables.delimited import Header
from waitlens.ingest.tables.grid import cell_batches
from waitlens.ingest.tables.handover import RELATIVE_TIMES
from waitlens.model.records import Attempt, Note

_JOBS, _TASKS = "pai_jobs", "pai_tasks"
_TITLES = {
    _JOBS: ("job_name", "inst_id", "user", "status", "start_time", "end_time"),
    _TASKS: (
        *("job_name", "task_name", "inst_num", "status", "start_time", "end_time"),
        *("plan_cpu", "plan_mem", "plan_gpu", "gpu_type"),
    ),
}
_NUMBERS = ("inst_num", "start_time", "end_time", "plan_cpu", "plan_mem", "plan_gpu")
_FIRST_ROW = re.compile(r"[0-9a-f]{20,},[^,]*,[^,]*,(Running|Terminated|Failed|Waiting),[\d.]*,[\d.]*(,|$)")
_STATES = {"Terminated": "completed", "Failed": "failed"}
_ROWS_PER_NOTE = 20_000


def _kind(source: Source) -> str | None:
    """The files are published without their headers, so a row's shape tells them too."""
    first = source.head.partition("\n")[0]
    cells = tuple(first.split(","))
    fitting = (kind for kind, titles in _TITLES.items() if len(cells) == len(titles))
    return next((kind for kind in fitting if cells == _TITLES[kind] or _FIRST_ROW.match(first)), None)


def _schema(kind: str) -> dict[str, pl.DataType]:
    kept = (title for title in _TITLES[kind] if title != "inst_id")
    return {"line": pl.Int64()} | {
        title: pl.Float64() if title in _NUMBERS else pl.String() for title in kept
    }


def _read(source: Source, facts: Facts) -> None:
    kind = _kind(source) or _JOBS
    titles, schema = _TITLES[kind], _schema(kind)
    cells = pl.concat(cell_batches(source, Header(titles, 0, ","), range(len(titles)), facts))
    rows = cells.rename({str(at): title for at, title in enumerate(titles)}).select(
        pl.col(name).cast(dtype, strict=False) for name, dtype in schema.items()
    )
    in_range = pl.all_horizontal(pl.col(pl.Float64).is_between(0, 2**32).fill_null(True))
    is_sound = (
        in_range & pl.col("job_name").is_not_null() & (pl.col("start_time").is_not_null() | (kind == _TASKS))
    )
    for line in rows.filter(~is_sound)["line"]:
        facts.reject(
            line, "It lacks its job's name or time, or has an impossible number. Mend or remove the row."
        )
    rows = rows.filter(is_sound)
    facts.used += rows.height
    for batch in rows.iter_slices(_ROWS_PER_NOTE):
        facts.add(Note(line=batch["line"][0], kind=kind, key=kind, body=batch.write_json()))
    if (times := pl.concat([rows["start_time"], rows["end_time"]]).drop_nulls().cast(pl.Int64).sort()).len():
        facts.cover_from(times[0])
        facts.saw(times[-1])
    facts.remarks.append(RELATIVE_TIMES)


def assemble(archive: Archive, facts: Facts) -> None:
    jobs, tasks = _rows(archive, _JOBS, "job_name"), _rows(archive, _TASKS, "job_name", "task_name")
    if jobs.is_empty() or tasks.is_empty():
        if jobs.height or tasks.height:
            missing = "pai_task_table" if jobs.height else "pai_job_table"
            facts.remarks.append(f"Alibaba's jobs appear once {missing}.csv is loaded too.")
        return
    members = pl.col("inst_num").fill_null(1)
    requests = tasks.group_by("job_name").agg(
        launched=pl.col("start_time").min(),
        tasks_ended=pl.col("end_time").max(),
        nodes=members.sum(),
        gpus=(members * (pl.col("plan_gpu") / 100).ceil()).sum(),
        cpus=(members * pl.col("plan_cpu") / 100).sum(),
        memory_mb=(members * pl.col("plan_mem") * 1024).sum(),
        held_gpu_model=pl.col("gpu_type").max(),
    )
    facts.add_frame(Attempt, _attempts(jobs.join(requests, "job_name", "left", maintain_order="left")))
    facts.provides.add("jobs")


def _rows(archive: Archive, kind: str, *identity: str) -> pl.DataFrame:
    schema = _schema(kind)
    batches = [
        pl.read_json(io.StringIO(note.body), schema=schema).with_columns(source_id=note.source_id)
        for note in archive.notes(kind)
    ]
    return (
        pl.concat(batches).unique(identity, keep="last", maintain_order=True) if batches else pl.DataFrame()
    )


def _attempts(jobs: pl.DataFrame) -> pl.DataFrame:
    submitted, launched = pl.col("start_time"), pl.col("launched")
    outcome = pl.col("status").replace_strict(_STATES, default=None, return_dtype=pl.String)
    unfinished = pl.when(launched.is_null()).then(pl.lit("pending")).otherwise(pl.lit("running"))
    return jobs.select(
        *("source_id", "line", "nodes", "gpus", "cpus", "memory_mb", "held_gpu_model"),
        job_id="job_name",
        owner="user",
        state=outcome.fill_null(unfinished),
        submitted_at=submitted,
        started_at=launched.clip(lower_bound=submitted),
        ended_at=pl.when(outcome.is_not_null()).then(
            pl.max_horizontal("end_time", "tasks_ended", launched, submitted)
        ),
        members_share_nodes=True,
    )


READER = Reader(
    "alibaba-pai",
    "The job and task tables of Alibaba's 2020 GPU trace",
    lambda source: bool(_kind(source)),
    _read,
)
