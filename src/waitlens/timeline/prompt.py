"""Finds, in columns, the jobs that waited only for the scheduler's next pass. They are most of all that wait.

If nothing came free on the nodes that a job got, or under its limits, between its eligibility and its start, then
it fitted all along. Within one pass that is line 5, and the sweep need never see the job.
"""

from collections.abc import Callable

import polars as pl

from waitlens.cluster.limits import is_shared
from waitlens.model.records import Limit
from waitlens.store.frames import frame
from waitlens.timeline.eras import Era
from waitlens.timeline.history import Interval
from waitlens.timeline.ladder import FITS_FIRST, Circumstances, Verdict, judge
from waitlens.timeline.node_changes import NodeChanges
from waitlens.timeline.recorded import gate_verdict
from waitlens.timeline.site import Site

_PLAIN_AND_SHORT = """
select job_no, attempt_no, submitted_at, coalesce(greatest(eligible_at, submitted_at), submitted_at) as ready_at,
       started_at, gate_cause, attempt > 1 as requeued, depends_on is not null as names_parents,
       owner, tenant, qos, queue, '' as everyone
from internal.attempts
where cluster = $cluster and submitted_at >= {began} and submitted_at < {ended} and started_at < {ended}
  and started_at > submitted_at and started_at - ready_at between 0 and {pass_seconds}
  and (gate_cause is null) = (ready_at = submitted_at) and reason_cause is null
  and admitted_at is null and reservation is null and coalesce(len(other_queues), 0) = 0
  and coalesce(coalesce(first_step_at, process_at) = started_at, true) and coalesce(released_at = ran_until, true)
  and attempt_no not in (select attempt_no from internal.spans where attempt_no is not null)
"""
_ENDS = """
select coalesce(ran_until, waited_until) as "at", owner, tenant, qos, queue, '' as everyone from internal.attempts
where cluster = $cluster and submitted_at < {ended} and "at" between {began} and {ended}
"""


def prompt_starts(
    site: Site, changes: NodeChanges, era: Era, period: Interval, number: Callable[[Verdict], int]
) -> pl.DataFrame:
    """The stretches of such waits within the era and the period. `number` gives each verdict its verdict_no."""
    began, ended = period
    bounds = {"began": max(began, era.began), "ended": min(ended, era.ended)}
    stopped = [
        outage.queue for outage in site.outages if outage.queue and (outage.ended_at or ended) >= began
    ]
    jobs = frame(site.store, _PLAIN_AND_SHORT.format(pass_seconds=site.pass_seconds, **bounds))
    jobs = jobs.filter(~pl.col("queue").is_in(stopped).fill_null(False))

    members = jobs.join(changes.held.select("attempt_no", "node", "began_at"), on="attempt_no")
    members = _since_last(members, changes.gains(), "node")
    calm = members.group_by("attempt_no").agg(
        (pl.col("calm") & (pl.col("began_at") == pl.col("started_at"))).all()
    )
    jobs = jobs.join(calm.filter("calm"), on="attempt_no", how="semi")

    if sharers := {_sharers(limit) for limit in era.limits if is_shared(limit)}:
        ends = frame(site.store, _ENDS.format(**bounds)).fill_null("")
        for column in sharers:
            jobs = _since_last(jobs.with_columns(pl.col(column).fill_null("")), ends, column).filter("calm")
    return _stretches(jobs, number(judge(Circumstances(era.outlook, True), FITS_FIRST, None)), number)


def _stretches(jobs: pl.DataFrame, latency: int, number: Callable[[Verdict], int]) -> pl.DataFrame:
    def between(rows: pl.DataFrame, began: str, ended: str, verdict_no: int) -> pl.DataFrame:
        return rows.select(
            "job_no", "attempt_no", began_at=began, ended_at=ended, verdict_no=pl.lit(verdict_no, pl.Int64)
        )

    gated = jobs.drop_nulls("gate_cause").group_by("gate_cause", "requeued", "names_parents")
    gates = (between(rows, "submitted_at", "ready_at", number(gate_verdict(*kind))) for kind, rows in gated)
    return pl.concat([between(jobs, "ready_at", "started_at", latency), *gates])


def _since_last(jobs: pl.DataFrame, gains: pl.DataFrame, by: str) -> pl.DataFrame:
    """Adds `calm`: whether no gain fell after the job became eligible, up to its start."""
    last = jobs.sort("started_at").join_asof(
        gains.select(by, "at").sort("at"), left_on="started_at", right_on="at", by=by, check_sortedness=False
    )
    return last.with_columns(calm=(pl.col("at") <= pl.col("ready_at")).fill_null(True)).drop("at")


def _sharers(limit: Limit) -> str:
    """A column in which all jobs that share the limit's amount agree."""
    if limit.cohort:
        return "everyone"
    if limit.per == "owner" or len(limit.owners or ()) == 1:
        return "owner"
    if limit.per == "tenant" or len(limit.tenants or ()) == 1:
        return "tenant"
    return "qos" if limit.qos else "queue" if len(limit.queues or ()) == 1 else "everyone"
