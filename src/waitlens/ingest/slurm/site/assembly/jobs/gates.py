"""Why a job was not eligible, where that takes other jobs, reservations or logs to tell."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import polars as pl

from waitlens.ingest.reader import Archive
from waitlens.ingest.slurm.site.assembly.jobs.known import KEY, known
from waitlens.model.records import Reservation
from waitlens.model.units import FOREVER

_SAME_MOMENT = 3  # seconds
_MOST_PARENTS = 100  # the last to end decide

col = pl.col


def corrections(archive: Archive, reservations: list[Reservation]) -> Iterator[pl.DataFrame]:
    columns = (
        "alias",
        "eligible_at",
        "started_at",
        "reason",
        "gate_cause",
        "gate_why",
        "gate_rule",
        "reservation",
    )
    jobs = known(archive, columns, having=("gate_cause", "reservation"))
    yield _held_after_failure(archive, jobs)
    yield _after_requeue(jobs)
    yield _before_reservations(jobs, reservations)
    if (jobs["gate_why"] == "singleton").any():
        yield _singletons(known(archive, ("owner", "name", "gate_why")))


def _held_after_failure(archive: Archive, jobs: pl.DataFrame) -> pl.DataFrame:
    """Accounting calls that hold JobHeldUser, though its owner did nothing."""
    told = archive.records((*KEY, "gate_why"), having=("gate_why",)).filter(gate_why="held_after_failure")
    failures = set(told.select(KEY).iter_rows())
    failures |= {(note.key, json.loads(note.body)["at"]) for note in archive.notes("launch_failed")}
    drains = (json.loads(note.body) for note in archive.notes("node_event"))
    failures |= {(None, drain["began_at"]) for drain in drains if "Prolog" in (drain["reason"] or "")}
    # A drain names no job, so it counts only for one that came back into the queue just then.
    held = jobs.with_columns(again=col("submitted_at") > col("submitted_at").min().over("job_id"))
    held = held.filter(col("gate_cause").is_in(["user_hold", "approval"]) & bool(failures))
    failed = [
        any(
            (name, at + offset) in failures
            for name in (job, alias or job, *([None] if again else []))
            for offset in range(-_SAME_MOMENT, _SAME_MOMENT + 1)
        )
        for job, alias, at, again in held.select("job_id", "alias", "submitted_at", "again").iter_rows()
    ]
    return held.filter(pl.Series(failed, dtype=pl.Boolean)).select(
        *KEY, gate_cause=pl.lit("approval"), gate_why=pl.lit("held_after_failure")
    )


def _after_requeue(jobs: pl.DataFrame) -> pl.DataFrame:
    """The begin time is Slurm's own if another export has an attempt that ended as this one was submitted."""
    ended_before = col("ended_at").shift().over("job_id")
    return (
        jobs.filter(col("job_id").is_duplicated())
        .sort("submitted_at")
        .filter(
            (col("submitted_at") - ended_before).abs() <= _SAME_MOMENT,
            col("gate_cause").is_in(["begin_time", "unknown"]),
            col("eligible_at").is_not_null(),
            reason="BeginTime",
        )
        .select(*KEY, gate_cause=pl.lit("policy"), gate_why=pl.lit("requeue_delay"))
    )


def _before_reservations(jobs: pl.DataFrame, reservations: list[Reservation]) -> pl.DataFrame:
    """Such a job becomes eligible as its reservation begins. Accounting may lack the name, or the reason."""
    starts = pl.DataFrame(
        [(each.name, each.began_at) for each in reservations],
        {"name": pl.String, "began_at": pl.Int64},
        orient="row",
    )
    only_one = starts.filter(~col("began_at").is_duplicated())
    nameless = jobs.filter(col("reservation").is_null(), gate_cause="reservation").join(
        only_one, left_on="eligible_at", right_on="began_at"
    )
    became_eligible = (col("eligible_at") - col("began_at")).abs() <= _SAME_MOMENT
    never_did = (
        col("eligible_at").is_null()
        & (col("gate_cause") == "unknown")
        & ~(col("ended_at") > col("began_at")).fill_null(False)
    )
    unexplained = (
        jobs.filter(col("gate_cause").is_null() | (col("gate_cause") == "unknown"))
        .join(starts, left_on="reservation", right_on="name", coalesce=False)
        .filter(col("submitted_at") < col("began_at"), became_eligible | never_did)
    )
    return (
        pl.concat(each.select(*KEY, "name") for each in (nameless, unexplained))
        .unique(KEY)
        .select(
            *KEY,
            gate_cause=pl.lit("reservation"),
            gate_why=pl.lit("reservation_not_begun"),
            gate_rule="name",
            reservation="name",
        )
    )


def _singletons(jobs: pl.DataFrame) -> pl.DataFrame:
    """Each waits for its owner's unfinished jobs of its name. An earlier singleton stands for those before it."""
    is_singleton = col("gate_why").eq_missing("singleton")
    number = col("job_id").str.extract(r"^(\d+)").cast(pl.Int64)
    namesakes = jobs.drop_nulls(["owner", "name"]).filter(is_singleton.any().over("owner", "name"))
    open_jobs: dict[tuple[str, str], list[dict[str, Any]]] = defaultdict(list)
    found = []
    for job in namesakes.sort("submitted_at", number, "job_id").iter_rows(named=True):
        earlier = open_jobs[job["owner"], job["name"]]
        if job["gate_why"] == "singleton":
            left = [each for each in earlier if (each["ended_at"] or FOREVER) > job["submitted_at"]]
            left.sort(key=lambda each: each["ended_at"] or FOREVER)
            parents = list(dict.fromkeys(each["job_id"] for each in left if each["job_id"] != job["job_id"]))
            found += [(job["job_id"], job["submitted_at"], parents[-_MOST_PARENTS:])] if parents else []
            # If it was cancelled while it waited, those before it may still run.
            earlier[:] = [
                each for each in left if job["ended_at"] and (each["ended_at"] or FOREVER) > job["ended_at"]
            ][-_MOST_PARENTS:]
        earlier.append(job)
    schema = pl.Schema({"job_id": str, "submitted_at": int, "depends_on": list[str]})
    return pl.DataFrame(found, schema, orient="row")
