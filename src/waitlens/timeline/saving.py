"""Writes one period's stretches, and their totals, to the store."""

from collections.abc import Sequence

import polars as pl

from waitlens.cluster.fit import indexes
from waitlens.store.frames import append
from waitlens.timeline.history import DAY
from waitlens.timeline.order import NOBODY, Heads
from waitlens.timeline.pieces import Lane
from waitlens.timeline.site import Site
from waitlens.timeline.weave import Weaver

_SHARED = ("segment", "cause", "evidence", "rule", "otherwise")
_VERDICT = {
    **dict.fromkeys((*_SHARED, "assumes", "detail"), pl.String()),
    "blockers": pl.List(pl.String),
    "source_id": pl.Int64(),
    "line": pl.Int64(),
    **dict.fromkeys(("limit_kind", "limit_resource", "limit_per"), pl.String()),
}


def save(site: Site, weaver: Weaver, heads: Heads, attempts: list[int], began: int, ended: int) -> None:
    """Keeps what lies in the period; the weaver also saw its margins. `attempts` has each place's attempt_no."""
    [(first_track, first_pool)] = site.store.rows(
        """select (select coalesce(max(track_no), 0) + 1 from internal.tracks),
                  (select coalesce(max(pool_no), 0) + 1 from internal.pools)"""
    )
    numbered = pl.col("track_no") + first_track
    stretches = _numbers(weaver.stretches, "job_no attempt_no began_at ended_at verdict pool_no track_no")
    stretches = _by_day(stretches, began, ended).with_columns(numbered, pl.col("pool_no") + first_pool)
    stretches = stretches.sort("job_no", "began_at")
    tracks = _by_day(_numbers(weaver.tracks(), "track_no began_at ended_at verdict"), began, ended)
    tracks = tracks.with_columns(numbered).sort("track_no", "began_at")
    verdicts = _verdicts(weaver)
    lanes = weaver.lanes
    firsts = [
        (lanes[lane] + first_pool, since, until, attempts[place])
        for lane, history in heads.items()
        for since, until, place in history.tiles()
        if place != NOBODY
    ]

    def store(table: str, rows: pl.DataFrame) -> None:
        append(site.store.db, f"internal.{table}", rows.with_columns(cluster=pl.lit(site.store.cluster)))

    def described(rows: pl.DataFrame, *columns: str) -> pl.DataFrame:
        words = verdicts.select("verdict", *columns)
        return rows.join(words, on="verdict", how="left", maintain_order="left").drop("verdict")

    store("stretches", described(stretches.drop("day"), *_VERDICT))
    store("tracks", described(tracks.drop("day"), *_VERDICT))
    store("cause_seconds", described(_seconds(stretches, tracks), *_SHARED))
    store(
        "heads", _by_day(_numbers(firsts, "pool_no began_at ended_at attempt_no"), began, ended).drop("day")
    )
    store("pools", _pools(site, lanes).with_columns(pl.col("pool_no") + first_pool))


def _numbers(rows: Sequence[tuple[int | None, ...]], names: str) -> pl.DataFrame:
    return pl.DataFrame(rows, schema=dict.fromkeys(names.split(), pl.Int64), orient="row")


def _verdicts(weaver: Weaver) -> pl.DataFrame:
    rows = [
        (
            *verdict[:5],
            ",".join(verdict.assumes),
            verdict.detail,
            list(verdict.blockers) or None,
            *verdict[8:],
        )
        for verdict in weaver.verdicts
    ]
    return pl.DataFrame(rows, schema=_VERDICT, orient="row").with_columns(verdict=pl.int_range(pl.len()))


def _pools(site: Site, lanes: dict[Lane, int]) -> pl.DataFrame:
    nodes = site.fleet.nodes
    rows = [
        (number, sorted({nodes[index].name for index in indexes(lane[0])})) for lane, number in lanes.items()
    ]
    return pl.DataFrame(rows, schema={"pool_no": pl.Int64, "nodes": pl.List(pl.String)}, orient="row")


def _by_day(rows: pl.DataFrame, began: int, ended: int) -> pl.DataFrame:
    began_at, ended_at, day = pl.col("began_at"), pl.col("ended_at"), pl.col("day")
    return (
        rows.with_columns(began_at.clip(began, ended), ended_at.clip(began, ended))
        .filter(began_at < ended_at)
        .with_columns(day=pl.int_ranges(began_at // DAY * DAY, ended_at, DAY))
        .explode("day")
        .with_columns(began_at.clip(day), ended_at.clip(None, day + DAY))
    )


def _seconds(stretches: pl.DataFrame, tracks: pl.DataFrame) -> pl.DataFrame:
    """By attempt, day and verdict. On a track, a verdict's seconds are two readings of its clock."""
    length, keys = pl.col("ended_at") - pl.col("began_at"), ("job_no", "attempt_no", "day", "verdict")
    dial = ("track_no", "day", "verdict")
    clocks = tracks.select(
        *dial, since="began_at", length=length, before=(length.cum_sum() - length).over(dial)
    ).sort("since")

    def read(rows: pl.DataFrame, time: str) -> pl.DataFrame:
        found = rows.sort(time).join_asof(
            clocks, left_on=time, right_on="since", by=dial, check_sortedness=False
        )
        reading = pl.col("before") + (pl.col(time) - pl.col("since")).clip(None, pl.col("length"))
        return found.with_columns(reading.fill_null(0).alias(time)).drop("since", "length", "before")

    referring = stretches.drop("verdict").join(clocks.select(dial).unique(), on=dial[:2])
    parts = [stretches.drop_nulls("verdict"), read(read(referring, "began_at"), "ended_at")]
    return (
        pl.concat(part.select(*keys, seconds=length) for part in parts)
        .group_by(keys)
        .agg(pl.col("seconds").sum())
        .filter(pl.col("seconds") > 0)
        .sort(keys)
    )
