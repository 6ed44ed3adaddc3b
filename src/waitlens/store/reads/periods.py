"""The attempts of a period, in columns."""

import polars as pl

from waitlens.store.frames import frame
from waitlens.store.open import Store


def plain_and_short(store: Store, began: int, ended: int, pass_seconds: int) -> pl.DataFrame:
    """Attempts that started within one pass of being eligible, and of which nothing else is recorded."""
    return frame(
        store,
        f"""select job_no, attempt_no, submitted_at, greatest(eligible_at, submitted_at) as ready_at, started_at,
                gate_cause, gate_why, gate_rule, attempt > 1 as requeued, depends_on is not null as names_parents,
                owner, tenant, qos, queue, '' as everyone
            from internal.attempts
            where cluster = $cluster and submitted_at >= {began:d} and submitted_at < {ended:d}
                and started_at < {ended:d} and started_at > submitted_at
                and started_at - ready_at between 0 and {pass_seconds:d}
                and (gate_cause is null) = (ready_at = submitted_at) and reason_cause is null and placement is null
                and admitted_at is null and reservation is null and coalesce(len(other_queues), 0) = 0
                and coalesce(coalesce(first_step_at, process_at) = started_at, true)
                and coalesce(released_at = ran_until, true) and attempt_no not in (
                    select attempt_no from internal.spans where attempt_no is not null union all
                    select attempt_no from internal.events where field is not null and attempt_no is not null)""",
    )


def charge_ends(store: Store, began: int, ended: int) -> pl.DataFrame:
    return frame(
        store,
        f"""select ended_at as "at", owner, tenant, qos, queue, '' as everyone from internal.charges
            where cluster = $cluster and submitted_at < {ended:d} and ended_at between {began:d} and {ended:d}""",
    )


def dues(store: Store, began: int, ended: int) -> pl.DataFrame:
    """When the time limit of each attempt that ran in the period runs out."""
    return frame(
        store,
        f"""select attempt_no, started_at + time_limit as due_at from internal.attempts
            where cluster = $cluster and started_at < {ended:d} and coalesce(released_at, ran_until) >= {began:d}""",
    )
