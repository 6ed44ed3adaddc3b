"""A table with one row for each job."""

from dataclasses import replace

import polars as pl

from waitlens.ingest.distinct import each_distinct
from waitlens.ingest.slurm import hostlist, tres
from waitlens.ingest.tables.handover import add_attempts, add_pool
from waitlens.ingest.tables.map_file import TIMES, UserMap
from waitlens.ingest.tables.mapping import Mapping, key_of
from waitlens.ingest.tables.names import STATE_OF
from waitlens.ingest.tables.quantities import MEGABYTES, SECONDS, SHARES
from waitlens.ingest.tables.table import Table, without
from waitlens.ingest.tables.time_columns import read_times
from waitlens.model.wording import count, listing

_LABELS = ("name", "tenant", "owner", "project", "job_type", "queue", "qos", "reason")
_NEEDED = (
    {"submitted_at"},
    {"started_at", "wait_seconds", "run_seconds"},
    {"job_id", "name", "gpus", "cpus", "nodes"},
)
_UNFINISHED = ["pending", "running", "suspended"]
_MODEL = r"^(?:[A-Za-z]+ )*[A-Za-z]+ ?\d[\w-]*$"  # NVIDIA A100-80GB
_NO_LIMIT = 2**31 - 1  # from here on, how programs write "unlimited"
_RESOURCES = pl.Struct({"gpus": pl.Float64, "cpus": pl.Float64, "memory_mb": pl.Float64, "nodes": pl.Float64})


def describes_jobs(mapping: Mapping) -> bool:
    return all(choices & mapping.keys() for choices in _NEEDED)


def read_jobs(table: Table, user: UserMap) -> None:
    facts = table.facts
    _skip_other_rows(table)
    _settle_double_meanings(table)
    columns = {
        "job_id": _ids(table),
        **_times(table, user),
        **{name: table.label(name) for name in _LABELS},
        **_request(table),
        "state": _stated(table, user),
        "depends_on": table.words("depends_on"),
    }
    if table.label("cluster").drop_nulls().n_unique() > 1:
        columns["cluster"] = table.label("cluster")
    _refuse_impossible(table, columns)
    rows = table.sound_rows(pl.DataFrame(columns))
    running = rows.filter(
        pl.col("state") == "running", pl.col("ended_at").is_null(), pl.col("run_seconds") > 0
    )
    facts.saw_clock(running.select((pl.col("started_at") + pl.col("run_seconds")).max()).item())
    jobs = _identified(_with_outcome(rows, table.mapping))
    facts.remarks.insert(0, table.describe("jobs"))
    if not {"started_at", "wait_seconds"} & table.mapping.keys():
        facts.remarks.append("It has no start times, so it shows no waits; `waitlens replay` can use it.")
    if shared := jobs.filter(pl.col("uid").n_unique().over("job_id") > 1).height:
        facts.remarks.append(f"{count(shared, 'row')} share their id with another, and each is a job.")
    add_attempts(facts, jobs)
    if jobs["first_step_at"].count():
        facts.provides.add("startup")
    if jobs["released_at"].count():
        facts.provides.add("release")
    if not {"ended_at", "run_seconds"} & table.mapping.keys():
        facts.provides.discard("jobs")
        facts.remarks.append("It has no end or run times, so what was free when cannot be rebuilt.")
    if user["pool"]:
        add_pool(facts, **user["pool"])


def _ids(table: Table) -> pl.Series:
    """Without the separators that a spreadsheet puts between thousands."""
    ids = table.label("job_id" if "job_id" in table.mapping else "name")
    is_grouped = ids.str.contains(r"^[1-9]\d{0,2}([,\s]\d{3})+(\.0)?$").fill_null(False)
    return ids.str.replace_all(r"[,\s]|\.0$", "").zip_with(is_grouped, ids) if is_grouped.any() else ids


def _skip_other_rows(table: Table) -> None:
    """Totals below the table, and the steps of an accounting export that was saved as a spreadsheet."""
    ids = _ids(table)
    is_no_job = table.text("submitted_at").is_null() | (table.lines == table.lines.max())
    is_total = ids.str.contains(r"(?i)^(totals?|sum|合计|总计)\W*$") & is_no_job
    parents = ids.str.extract(r"^(\d[\d_+]*)\.(?:batch|extern|interactive|\d+)$")
    table.skip(is_total | parents.is_in(ids.drop_nulls().implode()))


def _settle_double_meanings(table: Table) -> None:
    """Some titles mean one thing over numbers and another over words."""

    def is_numeric(name: str) -> bool:
        return (
            2 * table.figures(name).str.contains(r"^[-+]?[\d.,\s]+([eE][+-]?\d+)?$").sum()
            >= table.text(name).count()
        )

    def move(name: str, meaning: str) -> None:
        table.mapping.setdefault(meaning, table.mapping.pop(name))

    if not is_numeric("nodes") and table.text("nodes").str.contains(r"^[A-Za-z\[]").any():
        move("nodes", "node_names")
    if not is_numeric("priority"):
        move("priority", "qos")
    if not is_numeric("gpus") and table.text("gpus").drop_nulls().str.contains(_MODEL).all():
        move("gpus", "gpu_model")


def _times(table: Table, user: UserMap) -> dict[str, pl.Series]:
    nothing = pl.repeat(None, table.lines.len(), dtype=pl.Int64, eager=True)
    present = [name for name in TIMES if name in table.mapping]
    times = dict.fromkeys(TIMES, nothing) | read_times(
        table, present, user["units"].get("times"), user.get("origin")
    )
    wait, run, limit = (
        table.amount(name, SECONDS, essential=name == "wait_seconds" and "started_at" not in present)
        .round()
        .cast(pl.Int64)
        for name in ("wait_seconds", "run_seconds", "time_limit")
    )
    if "started_at" not in present:
        times["started_at"] = times["submitted_at"] + wait
    elif _queue_is_the_wait(table, times["started_at"] - times["submitted_at"]):
        del table.mapping["queue"]
    limit = without(limit, ~limit.is_between(1, _NO_LIMIT - 1))
    if _limit_is_in_minutes(table, limit, (times["ended_at"] - times["started_at"]).fill_null(run)):
        table.mapping["time_limit"] = replace(table.mapping["time_limit"], unit="min")
        limit *= 60
    return times | {"run_seconds": run, "time_limit": limit}


def _limit_is_in_minutes(table: Table, limits: pl.Series, runs: pl.Series) -> bool:
    """Slurm's database counts minutes. In seconds, many jobs would have run far past their limits."""
    if not limits.count() or table.mapping["time_limit"].unit or not table.number("time_limit").count():
        return False
    compared = (runs - limits).count()
    return 4 * (runs > 2 * limits).sum() > compared and 20 * (runs > 2 * 60 * limits).sum() < compared


def _queue_is_the_wait(table: Table, waits: pl.Series) -> bool:
    """In the Helios and Acme traces, "queue" is the seconds spent in it."""
    if "queue" not in table.mapping or key_of(table.mapping["queue"].title) != "queue":
        return False
    agrees = (table.number("queue") - waits).abs() < 1
    return agrees.count() > 0 and agrees.sum() >= 0.9 * agrees.count()


def _request(table: Table) -> dict[str, pl.Series]:
    """Totals for the job. A share of a GPU counts as that GPU."""
    listed = each_distinct(table.text("resources"), _listed_resources, _RESOURCES).struct.unnest()
    hostlist.spend_on_repeats(table.text("node_names").rename("list").value_counts().iter_rows())
    names = each_distinct(table.text("node_names"), _node_names, pl.List(pl.String))
    nodes = (
        table.amount("nodes", SHARES).fill_null(listed["nodes"]).replace(0, None).fill_null(names.list.len())
    )

    def total(name: str, per_node: str, sizes: dict[str, float]) -> pl.Series:
        each = table.amount(per_node, sizes)
        whole = table.amount(name, sizes)
        return whole.fill_null((each.ceil() if name == "gpus" else each) * nodes.fill_null(1)).fill_null(
            listed[name]
        )

    priority = table.number("priority")
    table.unreadable("priority", priority.is_null() & table.text("priority").is_not_null(), "a number", False)
    gpus = total("gpus", "gpus_per_node", SHARES).ceil()
    return {
        "size_unknown": (gpus.is_null() & (table.lost("gpus") | table.lost("gpus_per_node"))).replace(
            False, None
        ),
        "nodes": nodes.ceil(),
        "node_names": names,
        "flexible": nodes.is_null(),  # it takes as few nodes as hold it
        "gpus": gpus,
        "cpus": total("cpus", "cpus_per_node", SHARES).replace(0, None),
        "memory_mb": total("memory_mb", "memory_per_node", MEGABYTES).round().replace(0, None),
        "gpu_model": table.text("gpu_model"),
        "priority": priority,
    }


def _listed_resources(text: str) -> dict[str, float | None] | None:
    if (listed := tres.parse(text)) == tres.Tres():  # such as ids that only its database can name
        return None
    return {
        "gpus": listed.gpus or 0,
        "cpus": listed.cpus,
        "memory_mb": listed.memory_mb,
        "nodes": listed.nodes,
    }


def _node_names(text: str) -> list[str] | None:
    if text.startswith("["):  # a list as Python or JSON prints it
        text = text.strip("[]").replace("'", "").replace('"', "")
    return list(dict.fromkeys(hostlist.expand(text.translate(str.maketrans(";|、，", ",,,,"))))) or None


def _stated(table: Table, user: UserMap) -> pl.Series:
    words = table.label("state").str.to_lowercase().str.replace(r" by \S+$|\+$", "")
    known = STATE_OF | {word.replace("_", " "): state for word, state in STATE_OF.items()} | user["states"]
    states = words.replace_strict(known, default=None, return_dtype=pl.String)
    if strange := words.filter(states.is_null()).drop_nulls().str.slice(0, 30).unique().sort().to_list():
        table.facts.remarks.append(
            f"Unknown states ({listing(strange)}) are told from the times; "
            "[states] in --map FILE can name them."
        )
    return states


def _refuse_impossible(table: Table, columns: dict[str, pl.Series]) -> None:
    submitted, started, ended = (columns[name] for name in ("submitted_at", "started_at", "ended_at"))
    table.refuse(submitted.is_null(), "It has no submit time. Fill it in, or remove the row.")
    if {"job_id", "name"} & table.mapping.keys():
        table.refuse(columns["job_id"].is_null(), "It has no job id. Fill it in, or remove the row.")
    rounded = columns["job_id"].str.contains(r"^\d[.,]\d{1,5}E\+\d+$")
    table.refuse(rounded, "A spreadsheet has rounded its id. Export again, with the id column as text.")
    table.refuse(started < submitted, "It starts before it was submitted. Check the zones of both columns.")
    table.refuse(
        ended < started.fill_null(submitted), "It ends before it began. Check the zones of both columns."
    )


def _with_outcome(jobs: pl.DataFrame, mapping: Mapping) -> pl.DataFrame:
    """Make the state and the times agree. The times win, except over a waiting job's forecast start."""
    state, started, ended, run = map(pl.col, ("state", "started_at", "ended_at", "run_seconds"))
    unfinished = state.is_in(_UNFINISHED).fill_null(False)
    finished = state.is_not_null() & ~unfinished
    is_forecast = state.eq_missing("pending") & ended.is_null()
    awaited_parents = pl.col("depends_on").is_not_null() & (pl.col("eligible_at") > pl.col("submitted_at"))
    jobs = jobs.with_columns(
        started_at=pl.when(~is_forecast).then(started),
        gate_cause=pl.when(awaited_parents).then(pl.lit("dependency")),
    )
    if not {"started_at", "wait_seconds"} & mapping.keys():
        return jobs.with_columns(
            state=pl.when(finished).then(state).otherwise(pl.lit("completed")),
            ended_at=None,
            run_seconds=run.fill_null(0),
        )
    ends_are_known = "ended_at" in mapping
    jobs = jobs.with_columns(
        ended_at=ended.fill_null(
            pl.when(finished | (state.is_null() & (not ends_are_known))).then(started + run)
        ),
        run_seconds=None,
    )
    return jobs.with_columns(
        state=pl.when(finished)
        .then(state)
        .when(ended.is_not_null())
        .then(pl.when(started.is_null()).then(pl.lit("cancelled")).otherwise(pl.lit("completed")))
        .when(started.is_null())
        .then(pl.lit("pending"))
        .otherwise(state.fill_null("running")),
    )


def _identified(jobs: pl.DataFrame) -> pl.DataFrame:
    """A row is a job, unless it carries on from a preempted row of its id.

    The uid holds nothing of the file, so that overlapping exports give one job the same uid.
    """
    submitted = pl.col("submitted_at")
    jobs = jobs.with_columns(pl.col("job_id").fill_null(pl.format("job-{}", submitted)))
    jobs = jobs.sort("job_id", "submitted_at", "started_at", "line", nulls_last=True)
    last_end = pl.col("ended_at").shift()
    carries_on = (
        (pl.col("job_id") == pl.col("job_id").shift())
        & (pl.col("state").shift() == "preempted")
        & (pl.col("started_at").fill_null(last_end) >= last_end)
    ).fill_null(False)
    twin = pl.int_range(pl.len()).over("job_id", "submitted_at")
    return jobs.with_columns(
        uid=pl.when(~carries_on).then(pl.format("{}@{}.{}", "job_id", submitted, twin)).forward_fill(),
        submitted_at=pl.when(carries_on).then(pl.max_horizontal(submitted, last_end)).otherwise(submitted),
        requeued=carries_on.shift(-1, fill_value=False),
    ).sort("line")
