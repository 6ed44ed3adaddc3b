"""slurmctld.log: submissions, manual actions, preemptions, drains and reservations.

[2026-12-25T16:58:26.393] sched: _release_job_rec: release hold on JobId=730182 by uid 0
"""

import re
from math import inf

import polars as pl

from waitlens.ingest.facts import Facts
from waitlens.ingest.reader import Reader
from waitlens.ingest.slurm.notes import note
from waitlens.ingest.slurm.site import log_jobs, log_site
from waitlens.ingest.slurm.site.log_lines import Line, dated_lines, is_log
from waitlens.ingest.source import Source
from waitlens.model.records import Event

NAME = "slurmctld log"
_TELLING = re.compile(
    r"slurmctld version|_slurm_rpc_(?:submit|allocate|kill|update)|sched: Allocate |_job_complete: |update_node: "
)
_CLUSTER = re.compile(r"slurmctld version \S+ started on cluster ([\w.-]+)")
_SUBMITTED = r"_slurm_rpc_submit_batch_(?:het_|pack_)?job:? JobId=([0-9]+)(?: InitPrio=([0-9]+))?"
_ALLOCATED = r"(?:sched: Allocate|Started) " + log_jobs.JOB


def _read(source: Source, facts: Facts) -> None:
    jobs = log_jobs.JobLines(facts)
    rules = [
        (hint, re.compile(pattern), handle)
        for hint, pattern, handle in (*jobs.rules(), *log_site.SiteLines(source, facts).rules())
    ]
    for frame in dated_lines(source, facts, ["_slurm_rpc_submit_batch_", *(hint for hint, _, _ in rules)]):
        frame = frame.with_columns(pl.col("text").str.extract_groups(_SUBMITTED).struct.field("1", "2"))
        _add_submissions(frame.drop_nulls("1").rename({"1": "job_id", "2": "priority"}), facts)
        at = 0
        for number, at, text in frame.filter(pl.col("1").is_null()).select("line", "at", "text").iter_rows():
            matches = (
                (pattern.search(text.rstrip()), handle) for hint, pattern, handle in rules if hint in text
            )
            if not (found := next((pair for pair in matches if pair[0]), None)) or not found[0]:
                continue
            try:
                found[1](Line(number, at), **found[0].groupdict())
                facts.use_skipped()
            except ValueError as error:
                facts.reject_skipped(number, f"{error}. Copy the log again")
        jobs.finish(before=at)
    jobs.finish(before=inf)
    if jobs.booted:
        _add_boots(source, pl.DataFrame(jobs.booted, ["job", "line", "until"], orient="row"), facts)
    facts.provides.add("actions")
    if started := _CLUSTER.search(source.head):
        facts.cluster = started[1]


def _add_boots(source: Source, booted: pl.DataFrame, facts: Facts) -> None:
    """Slurm moves a job's Start to after its nodes have booted. Few logs need this second look for the true one."""
    allocations = pl.concat(
        frame.select("at", job=pl.col("text").str.extract(_ALLOCATED)).join(booted, "job", "semi")
        for frame in dated_lines(source, Facts(), ["sched: Allocate ", "Started JobId="])
    )
    found = booted.sort("until").join_asof(
        allocations.sort("at"), left_on="until", right_on="at", by="job", check_sortedness=False
    )
    for job, line, until, at in found.drop_nulls().iter_rows():
        note(facts, "boot", job, line, since=at, until=until)


def _add_submissions(frame: pl.DataFrame, facts: Facts) -> None:
    facts.use_skipped(frame.height)
    frame = frame.select("line", "job_id", happened_at="at", value=pl.col("priority").cast(pl.Float64))
    facts.add_frame(Event, frame.with_columns(kind=pl.lit("submitted")))
    for line, job, at, _ in frame.filter(pl.col("value") == 0).iter_rows():
        facts.add(Event(line=line, happened_at=at, kind="held", job_id=job, detail="InitPrio=0"))
        note(facts, "hold", job, line, at=at, actor=None, action="submitted_held")


READERS = (
    Reader(
        NAME,
        "submissions, manual actions, preemptions, drains and reservations",
        lambda source: is_log(source, "slurmctld", _TELLING),
        _read,
    ),
)
