"""The sources and clusters of a store."""

from dataclasses import dataclass
from typing import NamedTuple

import duckdb

from waitlens.files import privacy
from waitlens.store.open import Store

NEWEST = "coalesce(max(observed_at) filter (dated_by <> 'file'), max(observed_at))"


@dataclass(frozen=True)
class Zone:
    name: str
    source: str  # user, files or machine


class Loaded(NamedTuple):
    source_id: int
    path: str
    origin: str | None
    family: str
    sha256: str


def zones(db: duckdb.DuckDBPyConnection) -> dict[str, Zone]:
    rows = db.execute("select cluster, zone, zone_from from internal.clusters").fetchall()
    return {cluster: Zone(name, source) for cluster, name, source in rows}


def loaded(store: Store) -> list[Loaded]:
    return store.read(Loaded, "internal.sources where cluster = $cluster order by path, source_id")


def next_load(db: duckdb.DuckDBPyConnection) -> int:
    return int(db.execute("select coalesce(max(load_no), 0) + 1 from internal.sources").fetchall()[0][0])


def readers(db: duckdb.DuckDBPyConnection) -> int:
    """The permission bits that every source allows."""
    [(bits,)] = db.execute("select bit_and(readers) from internal.sources").fetchall()
    return privacy.ANYONE if bits is None else int(bits)


def update_cluster(store: Store) -> None:
    """Its zone is that of its last load, and its `as_of` that of its newest source."""
    store.rows(
        "insert into internal.clusters (cluster) select $cluster except select cluster from internal.clusters"
    )
    [(store.as_of,)] = store.rows(f"""
        update internal.clusters set zone = last.zone, zone_from = last.zone_from, as_of = last.as_of
        from (
            select arg_max(zone, load_no) as zone, arg_max(zone_from, load_no) as zone_from, {NEWEST} as as_of
            from internal.sources where cluster = $cluster
        ) last where cluster = $cluster returning as_of""")


def date_by_remaining_neighbours(store: Store) -> None:
    store.rows("""
        update internal.sources dated
        set observed_at = coalesce(newest, observed_at), dated_by = if(newest is null, 'file', dated_by)
        from (select load_no, max(latest) as newest from internal.sources where cluster = $cluster group by all) loads
        where cluster = $cluster and dated_by = 'neighbours' and dated.load_no = loads.load_no and dated.load_no > 0""")


def is_named(store: Store) -> bool:
    return bool(store.rows("select 1 from internal.sources where cluster = $cluster and names_cluster"))


def families_with_jobs(store: Store) -> list[str]:
    query = "select family from internal.{} where cluster = $cluster and 'jobs' in provides"
    return sorted(
        name for (name,) in store.rows(" union ".join(map(query.format, ("sources", "assemblies"))))
    )


def save_assembly(store: Store, family: str, covered_from: int | None, provides: list[str]) -> None:
    store.rows("delete from internal.assemblies where cluster = $cluster and family = $family", family=family)
    store.rows(
        f"""insert into internal.assemblies
        select $cluster, $family, {NEWEST}, coalesce(
            $since, if(bool_or('jobs' in provides and covered_from is null), null, min(covered_from))
        ), $provides
        from internal.sources where cluster = $cluster and family = $family""",
        family=family,
        since=covered_from,
        provides=provides,
    )


def newest_of(store: Store, family: str) -> int:
    query = f"select {NEWEST} from internal.sources where cluster = $cluster and family = $family"
    return int(store.rows(query, family=family)[0][0])


def set_threshold(store: Store, min_cause_seconds: int) -> bool:
    """Returns whether it changed. Every job's verdict depends on it."""
    [(changed,)] = store.rows(
        """update internal.clusters set min_cause_seconds = $least
        where cluster = $cluster and min_cause_seconds is distinct from $least""",
        least=min_cause_seconds,
    )
    return bool(changed)


def threshold(store: Store) -> int:
    return int(store.rows("select min_cause_seconds from internal.clusters where cluster = $cluster")[0][0])


class JobCounts(NamedTuple):
    jobs: int
    pending: int
    waited_at_least: int  # pending, in an export of an unknown time


def count_jobs(store: Store) -> JobCounts:
    [counts] = store.rows("""
        select count(*), count(*) filter (state = 'pending'),
            count(*) filter (state = 'pending' and wait_is_lower_bound)
        from internal.jobs where cluster = $cluster""")
    return JobCounts(*counts)
