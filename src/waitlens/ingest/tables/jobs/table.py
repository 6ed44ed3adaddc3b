"""A table with one row for each job.

1001,nlp,train,4*A800-80G 48C 480G,2026-03-02 10:00:00,2026-03-02 10:20:00,2026-03-02 12:00:00,成功
"""

from dataclasses import replace

import polars as pl

from waitlens.ingest.distinct import each_distinct
from waitlens.ingest.facts import Doubt
from waitlens.ingest.tables import vocabulary
from waitlens.ingest.tables.columns import SEPARATORS, key_of
from waitlens.ingest.tables.handover import add_attempts, add_pool, doubt_reasons
from waitlens.ingest.tables.jobs import stages
from waitlens.ingest.tables.jobs.priorities import read_priorities
from waitlens.ingest.tables.jobs.request import read_request
from waitlens.ingest.tables.map_file import UserMap
from waitlens.ingest.tables.mapping import Mapping
from waitlens.ingest.tables.names import DURATIONS, TIMES
from waitlens.ingest.tables.quantities import SECONDS, SHARES
from waitlens.ingest.tables.table import Table, without
from waitlens.ingest.tables.time_columns import read_times
from waitlens.ingest.tables.usage.table import percents
from waitlens.model.records import Sample
from waitlens.model.vocabulary import OPEN_STATES
from waitlens.model.wording import count, listing

_LABELS = ("name", "tenant", "owner", "project", "job_type", "queue", "qos", "reason", "approver")
_NEEDED = (
    {"submitted_at"},
    {"started_at", "wait_seconds", "run_seconds"},
    {"job_id", "name", "gpus", "cpus", "nodes", "resources"},
)
_NO_LIMIT = 2**31 - 1  # from here on, how programs write "unlimited"


def describes_jobs(mapping: Mapping) -> bool:
    return all(choices & mapping.keys() for choices in _NEEDED)


def read_jobs(table: Table, user: UserMap) -> None:
    facts = table.facts
    _skip_other_rows(table)
    if (
        "priority" not in table.mapping
        and "qos" in table.mapping
        and "prio" in key_of(table.mapping["qos"].title)
    ):
        table.move("qos", "priority")
    columns = {
        "job_id": _ids(table),
        **_times(table, user),
        **{name: table.label(name) for name in _LABELS},
        **read_request(table),
        **_policy_inputs(table),
        "state": _stated(table, user),
        "gpu_util": percents(table),
    }
    columns |= read_priorities(table, columns, user["priorities"])
    columns["reason_cause"] = _causes(table, columns["state"], user)
    if table.label("cluster").drop_nulls().n_unique() > 1:
        columns["cluster"] = table.label("cluster")
        if "queue" not in table.mapping:
            columns["queue"], facts.clusters_may_be_queues = columns["cluster"], True
    _refuse_impossible(table, columns)
    rows = table.sound_rows(pl.DataFrame(columns))
    running = rows.filter(
        pl.col("state") == "running", pl.col("ended_at").is_null(), pl.col("run_seconds") > 0
    )
    facts.saw_clock(running.select((pl.col("started_at") + pl.col("run_seconds")).max()).item())
    jobs = stages.with_gates(_identified(_with_outcome(rows, table.mapping)))
    table.describe("jobs")
    if not {"started_at", "wait_seconds"} & table.mapping.keys():
        facts.remarks.append("It has no start times, so it shows no waits; `waitlens replay` can use it.")
    if shared := jobs.filter(pl.col("uid").n_unique().over("job_id") > 1).height:
        facts.remarks.append(f"{count(shared, 'row')} share their id with another, and each is a job.")
    add_attempts(facts, jobs.drop(*stages.COLUMNS, "gpu_util"))
    stages.add_stages(facts, jobs)
    usage = jobs.select(
        "line",
        "job_id",
        metric=pl.lit("gpu_util"),
        value="gpu_util",
        began_at="started_at",
        ended_at="ended_at",
    )
    usage = usage.filter(pl.col("value").is_not_null(), pl.col("began_at").is_not_null())
    facts.add_frame(Sample, usage.with_columns(pl.when(pl.col("ended_at").is_not_null()).then("began_at")))
    covered = {"preparation": "process_at", "startup": "first_step_at", "release": "released_at"}
    facts.provides.update(what for what, name in covered.items() if jobs[name].count())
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
    is_total = table.is_total("job_id" if "job_id" in table.mapping else "name") & is_no_job
    parents = ids.str.extract(r"^(\d[\d_+]*)\.(?:batch|extern|interactive|\d+)$")
    table.skip(is_total | parents.is_in(ids.drop_nulls().implode()))


def _times(table: Table, user: UserMap) -> dict[str, pl.Series]:
    nothing = pl.repeat(None, table.lines.len(), dtype=pl.Int64, eager=True)
    present = [name for name in TIMES if name in table.mapping]
    times = dict.fromkeys(TIMES, nothing) | read_times(table, present, user)
    only_start = "wait_seconds" if "started_at" not in present else None
    lengths = {
        name: table.amount(name, SECONDS, name == only_start).round().cast(pl.Int64) for name in DURATIONS
    }
    wait, run, limit = lengths.pop("wait_seconds"), lengths["run_seconds"], lengths["time_limit"]
    if "started_at" not in present:
        times["started_at"] = times["submitted_at"] + wait
    elif _queue_is_the_wait(table, times["started_at"] - times["submitted_at"]):
        del table.mapping["queue"]
    limit = without(limit, ~limit.is_between(1, _NO_LIMIT - 1))
    if _limit_is_in_minutes(table, limit, (times["ended_at"] - times["started_at"]).fill_null(run)):
        table.mapping["time_limit"] = replace(table.mapping["time_limit"], unit="min")
        limit *= 60
    stages.settle_edges(table, times)
    return times | lengths | {"time_limit": limit}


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


def _policy_inputs(table: Table) -> dict[str, pl.Series]:
    """Beside the deadline and the checkpoints, which are times."""
    value, flags = (
        table.number("value"),
        each_distinct(table.label("interruptible"), vocabulary.flag_of, pl.Boolean),
    )
    for name, read, what in (("value", value, "a number"), ("interruptible", flags, "yes or no")):
        table.unreadable(name, read.is_null() & table.text(name).is_not_null(), what, essential=False)
    parents = table.label("depends_on").str.replace_all(r"\bafter\w*:|\(\w+\)|:", " ")
    parents = parents.str.extract_all(rf"""[^{SEPARATORS}\s\[\]'"]+(\[\d+\])?""")
    return {
        "value": value,
        "interruptible": flags,
        "min_gpus": table.amount("min_gpus", SHARES).ceil().replace(0, None),
        "depends_on": pl.select(pl.when(parents.list.len() > 0).then(parents)).to_series(),
    }


def _stated(table: Table, user: UserMap) -> pl.Series:
    words = table.label("state").str.replace(r" by \S+$|\+$", "")
    states = each_distinct(
        words, lambda word: user["states"].get(word.lower()) or vocabulary.state_of(word), pl.String
    )
    if strange := words.filter(states.is_null()).drop_nulls().str.slice(0, 60).unique().sort().to_list():
        said = f"Unknown states ({listing(strange)}) are told from the times."
        table.facts.doubts.append(Doubt(said, "states", dict.fromkeys(strange)))
    return states


def _causes(table: Table, states: pl.Series, user: UserMap) -> pl.Series:
    """A bare "reason" of a job that failed may be why it did."""
    reasons = table.text("reason")
    if "reason" in table.mapping and key_of(table.mapping["reason"].title) in ("reason", "原因"):
        reasons = without(reasons, states.is_in(["failed", "timeout", "preempted"]))
    causes = each_distinct(reasons, lambda reason: vocabulary.cause_of(reason, user["reasons"]), pl.String)
    doubt_reasons(table.facts, reasons.filter(causes.is_null()).drop_nulls().unique().sort())
    return causes


def _refuse_impossible(table: Table, columns: dict[str, pl.Series]) -> None:
    submitted, started, ended = (columns[name] for name in ("submitted_at", "started_at", "ended_at"))
    table.refuse(submitted.is_null(), "It has no submit time. Fill it in, or remove the row.")
    if {"job_id", "name"} & table.mapping.keys():
        table.refuse(columns["job_id"].is_null(), "It has no job id. Fill it in, or remove the row.")
    rounded = columns["job_id"].str.contains(r"^\d[.,]\d{1,5}E\+\d+$")
    table.refuse(rounded, "A spreadsheet has rounded its id. Export again, with the id column as text.")
    table.refuse(started < submitted, "It starts before it was submitted. Check the zones of both columns.")
    table.refuse_backwards(started.fill_null(submitted), ended)


def _with_outcome(jobs: pl.DataFrame, mapping: Mapping) -> pl.DataFrame:
    """Make the state and the times agree. The times win, except over a waiting job's forecast start."""
    state, started, ended, run = map(pl.col, ("state", "started_at", "ended_at", "run_seconds"))
    unfinished = state.is_in(OPEN_STATES).fill_null(False)
    finished = state.is_not_null() & ~unfinished
    is_forecast = state.eq_missing("pending") & ended.is_null()
    jobs = jobs.with_columns(started_at=pl.when(~is_forecast).then(started))
    if not {"started_at", "wait_seconds"} & mapping.keys():
        return jobs.with_columns(
            state=state.fill_null("completed"),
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
