"""The Standard Workload Format of the Parallel Workloads Archive: 18 numbers a job, -1 for unknown.

2 100 500 60 4 -1 -1 3 120 -1 0 5 4 -1 -1 1 -1 -1
"""

import re
from contextlib import suppress

import polars as pl

from waitlens.ingest.facts import Facts
from waitlens.ingest.lines import without_comments
from waitlens.ingest.reader import Reader
from waitlens.ingest.source import Source
from waitlens.ingest.tables.handover import RELATIVE_TIMES, add_attempts, add_pool
from waitlens.model.zones import zone_named

_FIELDS = (
    *("job", "submit", "wait", "run", "allocated", "cpu_time", "used_memory", "requested", "time_limit"),
    *("memory", "status", "user", "group", "program", "queue", "partition", "preceding", "think_time"),
)
_RECORD = re.compile(r"\s*\d+(\s+-?\d+(\.\d*)?){17}\s*")
_HEADER = re.compile(r"^\s*;\s*(\w+):[ \t]*(.*?)\s*$", re.MULTILINE)
_STATES = {0: "failed", 1: "completed", 5: "cancelled"}
_PARTIAL_RUNS = [2, 3, 4]  # pieces of a job that has a summary line too


def _claims(source: Source) -> bool:
    lines = [line for line in source.head.splitlines()[:2000] if line.strip()]
    records = [line for line in lines if not line.lstrip().startswith(";")][:20]
    fits = _RECORD.match if _header(source) else _RECORD.fullmatch  # some traces add fields of their own
    return 2 * sum(bool(fits(line)) for line in records) >= max(len(records), 1)


def _header(source: Source) -> dict[str, str]:
    return {key.lower(): value for key, value in _HEADER.findall(source.head)}


def _header_number(source: Source, key: str) -> int | None:
    found = re.match(r"\d{1,12}\b", _header(source).get(key, ""))
    return int(found[0]) if found else None


def _zone(source: Source) -> str | None:
    name = _header(source).get("timezonestring", "")
    with suppress(ValueError):
        zone_named(name)
        return name
    return None


def _read(source: Source, facts: Facts) -> None:
    origin = _header_number(source, "unixstarttime")
    if origin is None:
        facts.remarks.append(f"The header has no UnixStartTime. {RELATIVE_TIMES}")
    records = pl.concat(_records(first, block, facts) for first, block in source.blocks())
    is_piece = pl.col("status").is_in(_PARTIAL_RUNS).fill_null(False)
    jobs = records.filter(~is_piece | is_piece.all().over("job"))
    facts.skipped += records.height - jobs.height
    add_attempts(facts, _attempts(jobs, origin or 0, _queue(source, jobs)))
    if processors := _header_number(source, "maxprocs") or _header_number(source, "maxnodes"):
        add_pool(facts, cpus=processors)
    else:
        facts.remarks.append("The header has no MaxProcs, so the pool's size is not known.")


def _records(first: int, block: str, facts: Facts) -> pl.DataFrame:
    rows = without_comments(first, block, ";", facts)
    words = pl.col("text").str.extract_all(r"\S+")
    rows = rows.select("line", words).select(
        "line",
        *(
            pl.col("text").list.get(index, null_on_oob=True).cast(pl.Float64, strict=False).alias(name)
            for index, name in enumerate(_FIELDS)
        ),
    )
    numbers = pl.col(_FIELDS)
    all_numbers = pl.all_horizontal((numbers.abs() < 1e11).fill_null(False))
    sound = all_numbers & (pl.col("submit") >= 0)
    for line in rows.filter(~sound)["line"]:
        facts.reject(line, "An SWF record is 18 numbers, with a submit time. Mend or remove the line.")
    return rows.filter(sound).select("line", pl.when(numbers >= 0).then(numbers.round().cast(pl.Int64)))


def _queue(source: Source, jobs: pl.DataFrame) -> pl.Expr:
    """The queue where the log tells queues apart, else the partition; by name if the header gives one."""
    field = "queue" if jobs["queue"].n_unique() >= jobs["partition"].n_unique() else "partition"
    names = re.findall(rf"(?im)^\s*;\s*{field}:\s*(\d+)[ \t]+([a-z]\S*)[ \t]*$", source.head)
    return pl.col(field).cast(pl.String).replace(dict(names))


def _attempts(jobs: pl.DataFrame, origin: int, queue: pl.Expr) -> pl.DataFrame:
    submitted = pl.col("submit") + origin
    left_queue = submitted + pl.col("wait")
    ran_for = pl.col("run").fill_null(0)
    never_ran = pl.col("status").eq_missing(5) & (ran_for == 0)
    allocated = pl.when(pl.col("allocated") > 0).then("allocated")
    processors = pl.when(pl.col("requested") > 0).then("requested").otherwise(allocated)
    return jobs.select(
        "line",
        job_id=pl.col("job").cast(pl.String),
        submitted_at=submitted,
        state=pl.col("status").replace_strict(_STATES, default="completed"),
        started_at=pl.when(~never_ran).then(left_queue),
        ended_at=pl.when(never_ran).then(left_queue.fill_null(submitted)).otherwise(left_queue + ran_for),
        run_seconds=pl.when(left_queue.is_null() & ~never_ran).then(ran_for),
        time_limit=pl.when(pl.col("time_limit") > 0).then("time_limit"),
        gpus=0,
        cpus=processors,
        held_cpus=pl.when(~never_ran).then(allocated),
        memory_mb=pl.col("memory") * processors // 1024,
        owner=pl.col("user").cast(pl.String),
        tenant=pl.col("group").cast(pl.String),
        queue=queue,
        depends_on=pl.when(pl.col("preceding") > 0).then(pl.concat_list(pl.col("preceding").cast(pl.String))),
    )


READER = Reader("swf", "Standard Workload Format traces", _claims, _read, _zone)
