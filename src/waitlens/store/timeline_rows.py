"""Writes what the timeline derives, and takes back what a load has made stale."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from waitlens.model.causes import SEGMENTS
from waitlens.model.units import DAY
from waitlens.store.frames import frame, registered
from waitlens.store.open import Store
from waitlens.store.schema import script

_NUMBERED_IN = {"verdict_no": "verdicts", "pool_no": "pools", "track_no": "stretch_rows"}
_NODES_LIKE_AN_ATTEMPT = 16  # in what they take of memory

# When a segment without a stretch is known to be 0. Otherwise no source covers it, and it is null.
_SEEN = {
    "submission": "bool_or(coalesce(eligible_at, admitted_at) is not null) or {actions}",
    "admission": "bool_or(coalesce(eligible_at, admitted_at) is not null) or {actions} or {limits}",
    "matching": "true",
    "preparation": "bool_or(process_at is not null)",
    "startup": "bool_or(first_step_at is not null)",
    "release": "bool_or(released_at is not null)",
}


def add(store: Store, table: str, rows: pl.DataFrame) -> None:
    if rows.height:
        with registered(store.db, "incoming", rows):
            store.rows(f"insert into internal.{table} by name select *, $cluster as cluster from incoming")


def find_twins(store: Store, first_few: int) -> None:
    """After `cut_off`, and for as long as the load lasts. The sweep is spared the attempts in the table `twins`."""
    store.db.execute(script("timeline/twins").format(first_few=f"{first_few:d}"))


def add_with_twins(store: Store, table: str, rows: pl.DataFrame) -> None:
    """Rows about attempts, which also hold for their twins."""
    add(store, table, rows)
    if rows.height and store.rows("from twins limit 1"):
        with registered(store.db, "incoming", rows):
            store.rows(
                f"""insert into internal.{table} by name
                select incoming.* replace (twins.job_no as job_no, twins.attempt_no as attempt_no), $cluster as cluster
                from twins join incoming on incoming.attempt_no = twins.model order by twins.job_no"""
            )


def replace(store: Store, table: str, rows: Sequence[Mapping[str, Any]]) -> None:
    store.rows(f"delete from internal.{table} where cluster = $cluster")
    add(store, table, pl.DataFrame(rows, infer_schema_length=None))


def last_numbers(store: Store) -> dict[str, int]:
    lasts = (
        f"(select coalesce(max({name}), 0) from internal.{table})" for name, table in _NUMBERED_IN.items()
    )
    return dict(zip(_NUMBERED_IN, store.rows(f"select {', '.join(lasts)}")[0], strict=True))


def work_by_day(store: Store, first_day: int) -> list[tuple[int, int]]:
    """Each day with the attempts submitted in it, a large one counting for several. Earlier days count as the first."""
    return store.rows(
        f"""select greatest(floor(submitted_at / {DAY})::bigint * {DAY}, {first_day:d}) as day,
                coalesce(sum(1 + nodes // {_NODES_LIKE_AN_ATTEMPT}) filter (submitted_at >= {first_day:d}), 0)
            from internal.attempts where cluster = $cluster group by day order by day"""
    )


def last_moment(store: Store) -> int | None:
    query = "select max(greatest(waited_until, ran_until, released_at)) from internal.attempts where cluster = $cluster"
    last: int | None = store.rows(query)[0][0]
    return last


def first_disproved(store: Store) -> int | None:
    """Since when a job that has now started is no longer infeasible, over a limit by itself, or as edited."""
    first: int | None = store.rows(
        """select min(submitted_at) from internal.attempts
           where cluster = $cluster and started_at is not null
               and job_no in (select job_no from internal.jobs where wait_seconds is null)
               and attempt_no in (
                   select attempt_no from internal.cause_seconds
                   where cause in ('infeasible', 'policy') and evidence = 'derived'
                   union all select attempt_no from internal.events where field is not null)"""
    )[0][0]
    return first


def rows_after(store: Store, first_day: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The parts of stretches, and of tracks, that lie after that time."""
    query = f"""select * exclude (cluster) replace (greatest(began_at, {first_day:d}) as began_at)
        from internal.{{}} where cluster = $cluster and ended_at > {first_day:d}"""
    return frame(store, query.format("stretch_rows")), frame(store, query.format("track_rows"))


def cut_off(store: Store, first_day: int, seconds: pl.DataFrame | None) -> None:
    """Removes all that lies after that time. `seconds` are its totals, unless nothing lies before it."""
    store.db.execute("set variable cluster = ?", [store.cluster])
    store.db.execute(f"set variable first_day = {first_day:d}")
    if seconds is None:
        store.rows("delete from internal.total_rows where cluster = $cluster")
    else:
        with registered(store.db, "removed", seconds):
            store.db.execute(script("timeline/subtract"))
    store.db.execute(script("timeline/cut_off"))


def add_up_jobs(store: Store, first_day: int, min_cause_seconds: int) -> None:
    covered = {what for (what,) in store.rows("select what from internal.coverage where cluster = $cluster")}
    known = {what: str(what in covered) for what in ("actions", "limits")}
    store.db.execute(
        script("timeline/add_up").format(
            first_day=f"{first_day:d}",
            least=f"{min_cause_seconds:d}",
            seen=", ".join(f"{test.format(**known)} as {name}_seen" for name, test in _SEEN.items()),
            sums=", ".join(f"sum(seconds) filter (segment = '{name}') as {name}" for name in SEGMENTS),
            assignments=", ".join(
                f"{name}_seconds = coalesce({name}, case when {name}_seen then 0 end)" for name in SEGMENTS
            ),
        )
    )


def started_on_unknown_nodes(store: Store) -> list[str]:
    rows = store.rows(
        """select job_id from internal.jobs where job_no in (
               select job_no from internal.stretches where cluster = $cluster and assumes like '%nodes_disagree%'
           ) order by submitted_at, job_id"""
    )
    return [job_id for (job_id,) in rows]
