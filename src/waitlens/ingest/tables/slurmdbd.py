"""An export of slurmdbd's own tables. A job's resources are by id, and only the tres_table says which is a GPU.

id_job  state  time_submit  time_start  time_end    tres_req
5229    3      1773396000   1773396089  1773399689  1=8,2=64000,4=1,1001=2
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from waitlens.ingest.distinct import derived
from waitlens.ingest.facts import Facts
from waitlens.ingest.reader import Archive
from waitlens.ingest.slurm import tres
from waitlens.ingest.slurm.notes import Listing, note
from waitlens.ingest.slurm.tres import NO_VALUE
from waitlens.ingest.tables.columns import Column, words_of
from waitlens.ingest.tables.handover import add_attempts
from waitlens.ingest.tables.jobs.request import node_lists
from waitlens.ingest.tables.map_file import UserMap
from waitlens.ingest.tables.table import Table, without
from waitlens.ingest.tables.time_columns import read_times
from waitlens.model.records import Attempt
from waitlens.model.wording import count, listing

_REQUESTS = "slurmdbd_requests"
_COLUMNS = {
    "job_id": "id_job", "array_id": "id_array_job", "task": "id_array_task", "name": "job_name", "state": "state",
    "submitted_at": "time_submit", "eligible_at": "time_eligible", "started_at": "time_start", "ended_at": "time_end",
    "tenant": "account", "owner": "user", "owner_uid": "id_user", "project": "wckey", "queue": "partition",
    "priority": "priority", "time_limit": "timelimit", "suspended": "time_suspended", "node_names": "nodelist",
    "nodes": "nodes_alloc", "cpus": "cpus_req", "asked": "tres_req", "held": "tres_alloc", "deleted": "deleted",
    "flags": "flags",
}  # fmt: skip
_STATES = (
    *("pending", "running", "suspended", "completed", "cancelled", "failed", "timeout"),
    *("failed", "preempted", "failed", "timeout", "failed"),  # node, preemption, boot, deadline, memory
)
_REQUEUED, _RESIZED, _REVOKED = 1 << 10, 1 << 13, 1 << 19
_BACKFILLED = 1 << 3
_SIZES = {
    "cpus": pl.Float64,
    "memory_mb": pl.Int64,
    "nodes": pl.Int64,
    "held_cpus": pl.Float64,
    "held_memory_mb": pl.Int64,
}


def meanings(columns: Sequence[Column]) -> Iterator[tuple[str, dict[str, Column]]]:
    titled = {"_".join(words_of(column.title)): column for column in columns}
    if {"id_job", "time_submit", "time_start"} <= titled.keys():
        by_ids = (
            titled[name].mostly(re.compile(r"\d+=").match)
            for name in ("tres_req", "tres_alloc")
            if name in titled
        )
        if any(by_ids) or ("state" in titled and titled["state"].mostly(str.isdecimal)):
            yield (
                "slurmdbd jobs",
                {name: titled[title] for name, title in _COLUMNS.items() if title in titled},
            )
    elif {"id", "type", "name"} <= titled.keys() and {"cpu", "mem", "gres"} & set(titled["type"].values):
        yield "slurmdbd tres", {name: titled[name] for name in ("id", "type", "name")}


def read_tres(table: Table, _user: UserMap) -> None:
    """Into the same note as `sacctmgr show tres`."""
    listing = Listing("tres", "slurmdbd")
    for line, number, kind, name in zip(table.lines, *map(table.label, ("id", "type", "name")), strict=True):
        listing.add(number, line, {"name": "/".join(filter(None, (kind, name)))})
    listing.save(table.facts)
    table.facts.used += table.lines.len()
    table.facts.remarks.append("Read as slurmdbd's table of TRES.")


def read_jobs(table: Table, user: UserMap) -> None:
    def whole(name: str) -> pl.Series:
        return without(numbers := table.number(name), ~numbers.is_between(0, NO_VALUE - 1)).cast(pl.Int64)

    # A sibling that another cluster of the federation ran is that cluster's job.
    table.skip((whole("deleted") > 0) | (whole("state") & _REVOKED > 0))
    names = [name for name in _COLUMNS if name.endswith("_at")]
    times = {name: whole(name).replace(0, None) for name in names}
    if written := [name for name in names if not table.is_numeric(name)]:  # through from_unixtime()
        times |= read_times(table, written, user)
    table.refuse(
        times["submitted_at"].is_null() | table.text("job_id").is_null(), "It has no id or submit time."
    )
    table.refuse(
        times["ended_at"] < times["submitted_at"], "It ends before it was submitted. Mend or remove the row."
    )
    texts = pl.DataFrame({name: table.text(name) for name in ("asked", "held")})
    sizes = derived(texts, _fixed_sizes, _SIZES)
    labels = {
        name: table.label(name)
        for name in ("job_id", "name", "tenant", "owner", "owner_uid", "project", "queue")
    }
    numbers = {
        name: whole(name)
        for name in ("state", "priority", "time_limit", "suspended", "array_id", "task", "flags")
    }
    rows = sizes.with_columns(
        pl.col("cpus").fill_null(whole("cpus")), pl.col("nodes").fill_null(whole("nodes").replace(0, None))
    ).with_columns(*texts, **times, **labels, **numbers, node_names=node_lists(table, "node_names"))
    rows = table.sound_rows(rows)
    add_attempts(table.facts, attempts := _attempts(rows))
    alike = rows.with_columns(attempts["job_id"]).group_by("asked", "held", maintain_order=True)
    for asked, held, line, ids in alike.agg(pl.first("line"), "job_id").iter_rows():
        note(table.facts, _REQUESTS, "", line, asked=asked, held=held, jobs=ids, names=user["tres"])
    table.facts.remarks.append("Read as slurmdbd's table of jobs.")


def _listed(text: str | None, names: Mapping[str, str]) -> tres.Tres:
    pairs = re.findall(r"(?:^|,)(\d+)=([0-9]{1,15})(?=,|$)", text or "")
    return tres.parse(",".join(f"{names[number]}={amount}" for number, amount in pairs if number in names))


def _fixed_sizes(asked: str | None, held: str | None) -> tuple[float | None, ...]:
    got = _listed(held, tres.FIXED_IDS)
    wanted = _listed(asked, tres.FIXED_IDS) if asked else got
    return wanted.cpus, wanted.memory_mb, wanted.nodes or got.nodes, got.cpus, got.memory_mb


def _attempts(rows: pl.DataFrame) -> pl.DataFrame:
    code, started, ended = pl.col("state"), pl.col("started_at"), pl.col("ended_at")
    is_task = (pl.col("array_id") > 0) & pl.col("task").is_not_null()
    # A job that is cancelled while it waits gets its end as its start.
    ran = pl.col("node_names").is_not_null() | pl.col("held").is_not_null() | (started < ended) | (code == 1)
    requeued = (code & (_REQUEUED | _RESIZED)) > 0
    stated = (code & 0xFF).replace_strict(dict(enumerate(_STATES)), default=None, return_dtype=pl.String)
    by_times = (
        pl.when(ended.is_not_null()).then(pl.lit("completed")).when(started.is_null()).then(pl.lit("pending"))
    )
    return rows.select(
        *("line", "submitted_at", "eligible_at", "ended_at", "name", "tenant", "owner_uid", "priority"),
        *("node_names", *_SIZES),
        job_id=pl.when(is_task).then(pl.format("{}_{}", "array_id", "task")).otherwise("job_id"),
        alias=pl.when(is_task).then("job_id"),
        array_id=pl.when(is_task).then("array_id"),
        owner=pl.coalesce("owner", "owner_uid"),
        project=pl.col("project").str.strip_prefix("*").replace("", None),
        queue=pl.col("queue").str.split(",").list.first(),
        other_queues=pl.when(pl.col("queue").str.contains(",")).then(
            pl.col("queue").str.split(",").list.slice(1)
        ),
        started_at=pl.when(ran & code.ne_missing(0)).then(started),
        state=pl.when(code & _RESIZED > 0)
        .then(pl.lit("completed"))
        .when(requeued & (code & 0xFF == 0))
        .then(pl.lit("preempted"))
        .otherwise(pl.coalesce(stated, by_times, pl.lit("running"))),
        requeued=pl.when(requeued).then(True),
        time_limit=pl.col("time_limit").replace(0, None) * 60,
        # While a job is suspended, the column holds a moment instead of a length.
        suspended_seconds=pl.when(code != 2, pl.col("suspended").is_between(1, ended - started)).then(
            "suspended"
        ),
        backfilled=pl.when(ran).then(pl.col("flags") & _BACKFILLED > 0),
        size_unknown=True,
    )


def assemble(archive: Archive, facts: Facts) -> None:
    """Gives jobs their GPUs, once something says which id that is."""
    listings = (*archive.of("slurm").notes("tres"), *archive.notes("tres"))
    names = {
        number: row["name"] for each in listings for number, row in json.loads(each.body)["rows"].items()
    }
    sized: list[dict[str, Any]] = []
    unnamed: set[str] = set()
    unsized = 0
    for requests in archive.notes(_REQUESTS):
        body = json.loads(requests.body)
        known = names | body["names"]
        if any(name.startswith("gres/gpu") for name in known.values()):
            asked, held = _listed(body["asked"] or body["held"], known), _listed(body["held"], known)
            gpus = {
                "gpus": asked.gpus or held.gpus or 0,
                "gpu_model": asked.gpu_model,
                "held_gpus": held.gpus,
                "held_gpu_model": held.gpu_model,
            }
            sized += (
                {"source_id": requests.source_id, "job_id": job, **gpus}
                for job in body["jobs"]
                if body["asked"] or body["held"]
            )
        else:
            unsized += len(body["jobs"])
            unnamed.update(re.findall(r"\b(\d{4,})=", f"{body['asked']},{body['held']}"))
    if unsized:
        ids = f" Its own ids are {listing(sorted(unnamed))}." if unnamed else ""
        facts.remarks.append(
            f"The GPUs of {count(unsized, 'job')} of slurmdbd are unknown, since nothing says which TRES they "
            f"are.{ids} Load the output of `sacctmgr -P show tres` or an export of tres_table too, or write [tres] "
            'and a line like 1001 = "gres/gpu" in --map FILE.'
        )
    if sized:
        keys = ["source_id", "job_id"]
        sizes = pl.DataFrame(sized, infer_schema_length=None).unique(keys, keep="last")
        jobs = archive.attempts(sizes["job_id"].unique().to_list()).drop(set(sizes.columns) - set(keys))
        facts.add_frame(Attempt, jobs.join(sizes, keys, maintain_order="left"))
