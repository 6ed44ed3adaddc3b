"""Finds, in columns, the jobs that waited only for the scheduler's next pass. They are most of all that wait.

If nothing came free on the nodes that a job got, or under its limits, between its eligibility and its start, then
it fitted all along. Within one pass that is line 5, and the sweep need never see the job.
"""

from collections.abc import Callable

import polars as pl

from waitlens.cluster.limits import is_shared
from waitlens.model.records import Limit
from waitlens.store.reads import periods
from waitlens.timeline.eras import Era
from waitlens.timeline.intervals import Interval
from waitlens.timeline.ladder import FITS_FIRST, Verdict, WaitFacts, judge
from waitlens.timeline.recorded import gate_verdict
from waitlens.timeline.site import Site
from waitlens.timeline.sweep.node_changes import NodeChanges


def quick_starts(
    site: Site, changes: NodeChanges, era: Era, period: Interval, number: Callable[[Verdict], int]
) -> pl.DataFrame:
    """The stretches of such waits within the era and the period. `number` gives each verdict its verdict_no."""
    began, ended = period
    bounds = {"began": max(began, era.began), "ended": min(ended, era.ended)}
    stopped = [
        outage.queue for outage in site.outages if outage.queue and (outage.ended_at or ended) >= began
    ]
    jobs = periods.plain_and_short(site.store, pass_seconds=site.pass_seconds, **bounds)
    jobs = jobs.filter(~pl.col("queue").is_in(stopped).fill_null(False))

    members = jobs.join(changes.held.select("attempt_no", "node", "began_at"), on="attempt_no")
    members = _since_last(members, changes.gains, "node")
    calm = members.group_by("attempt_no").agg(
        (pl.col("calm") & (pl.col("began_at") == pl.col("started_at"))).all()
    )
    jobs = jobs.join(calm.filter("calm"), on="attempt_no", how="semi")

    if sharers := {_sharers(limit) for limit in era.limits if is_shared(limit)}:
        ends = periods.charge_ends(site.store, **bounds).fill_null("")
        for column in sharers:
            jobs = _since_last(jobs.with_columns(pl.col(column).fill_null("")), ends, column).filter("calm")
    return _stretches(jobs, number(judge(WaitFacts(era.coverage, True), FITS_FIRST, None)), number)


def _stretches(jobs: pl.DataFrame, latency: int, number: Callable[[Verdict], int]) -> pl.DataFrame:
    def between(rows: pl.DataFrame, began: str, ended: str, verdict_no: int) -> pl.DataFrame:
        return rows.select(
            "job_no", "attempt_no", began_at=began, ended_at=ended, verdict_no=pl.lit(verdict_no, pl.Int64)
        )

    gated = jobs.drop_nulls("gate_cause").group_by(
        "gate_cause", "gate_why", "gate_rule", "requeued", "names_parents"
    )
    gates = (between(rows, "submitted_at", "ready_at", number(gate_verdict(*kind))) for kind, rows in gated)
    return pl.concat([between(jobs, "ready_at", "started_at", latency), *gates])


def _since_last(jobs: pl.DataFrame, gains: pl.DataFrame, by: str) -> pl.DataFrame:
    """Adds `calm`: whether no gain fell after the job became eligible, up to its start."""
    last = jobs.sort("started_at").join_asof(
        gains.select(by, "at").sort("at"), left_on="started_at", right_on="at", by=by, check_sortedness=False
    )
    return last.with_columns(calm=(pl.col("at") <= pl.col("ready_at")).fill_null(True)).drop("at")


def _sharers(limit: Limit) -> str:
    """A column in which all who share the limit's amount agree. Too wide a guess only leaves more to the sweep."""
    if limit.cohort:
        return "everyone"
    if limit.per == "owner" or len(limit.owners or ()) == 1:
        return "owner"
    if limit.per == "tenant" or len(limit.tenants or ()) == 1:
        return "tenant"
    return "qos" if limit.qos else "queue" if len(limit.queues or ()) == 1 else "everyone"
