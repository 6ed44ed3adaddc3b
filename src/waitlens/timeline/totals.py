"""Adds each job's stretches up into its row of internal.jobs."""

from waitlens.model.causes import SEGMENTS
from waitlens.store.open import Store

# When a segment without a stretch is known to be 0. Otherwise no source covers it, and it is null.
_SEEN = {
    "submission": "bool_or(coalesce(eligible_at, admitted_at) is not null) or {actions}",
    "admission": "bool_or(coalesce(eligible_at, admitted_at) is not null) or {actions} or {limits}",
    "matching": "true",
    "preparation": "bool_or(process_at is not null)",
    "startup": "bool_or(first_step_at is not null)",
    "release": "bool_or(released_at is not null)",
}

_UPDATE = """
update internal.jobs set wait_seconds = waited, queued_seconds = waited - coalesce(submission, 0),
                         cause = case when top.seconds >= {least} then top.cause end, {assignments}
from (
    select job_no, sum(waited_until - submitted_at) as waited, {seen}
    from internal.attempts semi join stale using (job_no) group by job_no
    having not bool_and(started_at is null and run_seconds is not null)
) life
left join (
    select job_no, {sums} from internal.cause_seconds semi join stale using (job_no) group by job_no
) spent using (job_no)
left join (
    select job_no, max(seconds) as seconds, arg_min(cause, (-seconds, cause)) as cause
    from (select job_no, cause, sum(seconds)::bigint as seconds
          from internal.cause_seconds semi join stale using (job_no) group by all)
    group by job_no
) top using (job_no)
where jobs.job_no = life.job_no
"""


def add_up_jobs(store: Store, first_day: int, min_cause_seconds: int) -> None:
    covered = {what for (what,) in store.rows("select what from internal.coverage where cluster = $cluster")}
    known = {what: str(what in covered) for what in ("actions", "limits")}
    store.rows(
        f"""create or replace temp table stale as
            select job_no from internal.jobs where cluster = $cluster and wait_seconds is null
            union select job_no from internal.attempts where cluster = $cluster
                  and greatest(waited_until, first_step_at, process_at, ran_until, released_at) >= {first_day:d}"""
    )
    store.rows(
        _UPDATE.format(
            least=f"{min_cause_seconds:d}",
            seen=", ".join(f"{test.format(**known)} as {name}_seen" for name, test in _SEEN.items()),
            sums=", ".join(f"sum(seconds) filter (segment = '{name}') as {name}" for name in SEGMENTS),
            assignments=", ".join(
                f"{name}_seconds = coalesce({name}, case when {name}_seen then 0 end)" for name in SEGMENTS
            ),
        )
    )
    store.rows("drop table stale")
