"""The other jobs around a waiting one."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from waitlens.store.open import Store

_SAME_LISTING = 10  # seconds


def in_one_line(other: str) -> str:
    """SQL, of the attempts `own` and `other`. Without a queue, jobs that want different devices never meet."""
    return f"""{other}.queue is not distinct from own.queue and (own.queue is not null or (
        {other}.accelerator is not distinct from own.accelerator
        and coalesce(list_has_any(split({other}.gpu_model, '|'), split(own.gpu_model, '|')), true)))"""


class Rivals(NamedTuple):
    """Jobs that stand alike in the line, as the tasks of an array do."""

    jobs: int
    array_id: str | None
    ready_at: int
    waited_until: int  # as far as the times that were asked about can tell
    is_earlier: bool
    priority: float | None
    priority_at: int | None
    ages: bool | None
    edits: list[dict[str, Any]] | None
    requires: list[str] | None
    holds: list[list[int]] | None  # from and until when a source has it held, and so in no line
    listed: float | None  # its priority in a live listing of about the last of those times


def listed_priority(store: Store, attempt_no: int, at: int) -> float | None:
    rows = store.rows(
        f"""select listed from internal.attempts join ({_listed(at)}) using (job_id, submitted_at)
        where attempt_no = {attempt_no:d}"""
    )
    return rows[0][0] if rows else None


def _listed(at: int) -> str:
    return f"""select job_id, submitted_at, arg_max(priority, priority_at) as listed from internal.attempt_records
        where cluster = $cluster and priority_at between {at - _SAME_LISTING:d} and {at + _SAME_LISTING:d}
        group by all"""


def rivals(store: Store, attempt_no: int, times: Sequence[int], ages: bool) -> list[Rivals]:
    """Those that were eligible and waiting at one of these times, which are in order.

    Unless priority `ages`, all that became ready between two of the times stand alike.
    """
    first, last, listed = times[0], times[-1], list(map(int, times))
    ready_at = "ready_at" if ages else f"list_filter({listed}, lambda t: t >= ready_at)[1]"
    return store.read(
        Rivals,
        f"""(with own as (from internal.attempts where attempt_no = {attempt_no:d}),
            waiting as (
                select a.attempt_no, a.job_id, a.submitted_at, a.array_id, a.priority, a.priority_at, a.ages,
                    a.requires, greatest(a.eligible_at, a.submitted_at) as ready_at,
                    list_filter({listed}, lambda t: t < a.waited_until)[-1] as last_seen,
                    (a.submitted_at, length(a.job_id), a.job_id)
                        < (own.submitted_at, length(own.job_id), own.job_id) as is_earlier
                from internal.attempts a, own
                where a.cluster = $cluster and {in_one_line("a")} and a.job_no <> own.job_no
                    and a.submitted_at <= {last:d} and a.waited_until > greatest({first:d}, a.submitted_at)
                    and (a.eligible_at is not null or a.gate_cause is null) and ready_at <= last_seen),
            edits as (
                select attempt_no, list({{'at': happened_at, 'value': value}} order by happened_at) as edits
                from internal.events where kind = 'priority_changed' and value is not null group by attempt_no),
            holds as (
                select attempt_no, list([began_at, ended_at] order by began_at) as holds from internal.spans
                where firm and cause in ('approval', 'user_hold', 'dependency') group by attempt_no)
            select count(*) as jobs, array_id, {ready_at} as ready_at, last_seen + 1 as waited_until, is_earlier,
                priority, if({ages}, priority_at, null) as priority_at, ages, edits, requires, holds, listed
            from waiting left join edits using (attempt_no) left join holds using (attempt_no)
            left join ({_listed(last)}) using (job_id, submitted_at)
            anti join (
                select attempt_no from internal.total_rows join internal.verdicts using (verdict_no)
                where cause = 'infeasible') using (attempt_no)
            group by all)""",
    )


class Ended(NamedTuple):
    job_id: str
    ended_at: int


def ended_between(store: Store, attempt_no: int, first: int, last: int, most: int) -> list[Ended]:
    """Those that ran, the ones that had most in common with this attempt first."""
    return store.read(
        Ended,
        f"""(select a.job_id, a.ended_at, coalesce(list_has_any(a.node_names, own.node_names), false)::int * 2
                + (a.owner is not distinct from own.owner)::int + (a.tenant is not distinct from own.tenant)::int
                + coalesce(a.resources = own.resources, false)::int * 2 as in_common
            from internal.attempts a, (from internal.attempts where attempt_no = {attempt_no:d}) own
            where a.cluster = $cluster and a.job_no <> own.job_no and a.started_at is not null
                and a.ended_at between {first:d} and {last:d})
        order by in_common desc, ended_at desc, job_id limit {most:d}""",
    )
