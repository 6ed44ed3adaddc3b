"""Writes one period's stretches, and their totals, to the store."""

from collections.abc import Sequence

import polars as pl

from waitlens.cluster.fit import indexes
from waitlens.store.frames import registered
from waitlens.timeline.history import DAY
from waitlens.timeline.order import NOBODY, Heads
from waitlens.timeline.pieces import Lane
from waitlens.timeline.site import Site
from waitlens.timeline.weave import Weaver

_VERDICT = {
    **dict.fromkeys(("segment", "cause", "evidence", "rule", "otherwise", "assumes", "detail"), pl.String()),
    "blockers": pl.List(pl.String),
    "source_id": pl.Int64(),
    "line": pl.Int64(),
    **dict.fromkeys(("limit_kind", "limit_resource", "limit_per"), pl.String()),
}
_NUMBERED_IN = {"verdict_no": "verdicts", "pool_no": "pools", "track_no": "stretch_rows"}


class Saver:
    """Keeps what lies in the period; the weaver also saw its margins."""

    def __init__(self, site: Site, began: int, ended: int) -> None:
        self._site, self._began, self._ended = site, began, ended
        lasts = (
            f"(select coalesce(max({name}), 0) from internal.{table})" for name, table in _NUMBERED_IN.items()
        )
        [taken] = site.store.rows(f"select {', '.join(lasts)}")
        self._taken: dict[str, int] = dict(zip(_NUMBERED_IN, taken, strict=True))

    def stretches(self, weaver: Weaver, prompt: list[pl.DataFrame]) -> None:
        woven = _numbers(weaver.stretches, "job_no attempt_no began_at ended_at verdict_no pool_no track_no")
        stretches = self._by_day(pl.concat([woven, *prompt], how="diagonal")).sort("job_no", "began_at")
        tracks = self._by_day(_tracks(weaver))
        self._store("stretch_rows", stretches.drop("day"))
        self._store("track_rows", tracks.drop("day"))
        self._store("total_rows", _seconds(stretches, tracks))
        self._store("verdicts", _verdicts(weaver).with_columns(day=self._began))
        self._store("pools", _pools(self._site, weaver.lanes).with_columns(day=self._began))

    def heads(self, heads: Heads, attempts: list[int], lanes: dict[Lane, int]) -> None:
        """`attempts` has the attempt_no of each place."""
        rows = [
            (lanes[lane], since, until, attempts[place])
            for lane, history in heads.items()
            for since, until, place in history.tiles()
            if place != NOBODY
        ]
        self._store("heads", self._by_day(_numbers(rows, "pool_no began_at ended_at attempt_no")).drop("day"))

    def _store(self, table: str, rows: pl.DataFrame) -> None:
        store = self._site.store
        moved = (pl.col(name) + taken + 1 for name, taken in self._taken.items() if name in rows.columns)
        with registered(store.db, "incoming", rows.with_columns(moved)):
            store.rows(f"insert into internal.{table} by name select *, $cluster as cluster from incoming")

    def _by_day(self, rows: pl.DataFrame) -> pl.DataFrame:
        began_at, ended_at, day = pl.col("began_at"), pl.col("ended_at"), pl.col("day")
        return (
            rows.with_columns(pl.col("began_at", "ended_at").clip(self._began, self._ended))
            .filter(began_at < ended_at)
            .with_columns(day=pl.int_ranges(began_at // DAY * DAY, ended_at, DAY))
            .explode("day")
            .with_columns(began_at.clip(day), ended_at.clip(None, day + DAY))
        )


def _numbers(rows: Sequence[tuple[int | None, ...]], names: str) -> pl.DataFrame:
    return pl.DataFrame(rows, schema=dict.fromkeys(names.split(), pl.Int64), orient="row")


def _tracks(weaver: Weaver) -> pl.DataFrame:
    """From a list of changes, in which each run ends with one to no verdict, to one row per stretch."""
    columns = dict(zip(("track_no", "began_at", "verdict_no"), weaver.tracks(), strict=True))
    verdict = pl.col("verdict_no")
    return (
        pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.Int64))
        .filter(verdict.ne_missing(verdict.shift()))
        .with_columns(ended_at=pl.col("began_at").shift(-1))
        .drop_nulls()
    )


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
    return pl.DataFrame(rows, schema=_VERDICT, orient="row").with_columns(verdict_no=pl.int_range(pl.len()))


def _pools(site: Site, lanes: dict[Lane, int]) -> pl.DataFrame:
    nodes = site.fleet.nodes
    rows = [
        (number, sorted({nodes[index].name for index in indexes(lane[0])})) for lane, number in lanes.items()
    ]
    return pl.DataFrame(rows, schema={"pool_no": pl.Int64, "nodes": pl.List(pl.String)}, orient="row")


def _seconds(stretches: pl.DataFrame, tracks: pl.DataFrame) -> pl.DataFrame:
    """By attempt, day and verdict. On a track, a verdict's seconds are two readings of its clock."""
    length, keys = pl.col("ended_at") - pl.col("began_at"), ("job_no", "attempt_no", "day", "verdict_no")
    # Each dial's changes are laid end to end on one axis, so that a reading is a binary search.
    verdicts = pl.lit((tracks["verdict_no"].max() or 0), pl.Int64) + 1
    origin = tracks["began_at"].min() or 0
    span = pl.lit((tracks["ended_at"].max() or 0), pl.Int64) - origin + 1
    dial = (pl.col("track_no") * verdicts + pl.col("verdict_no")) * span - origin
    clocks = tracks.select(since=dial + pl.col("began_at"), length=length).sort("since")
    clocks = clocks.with_columns(before=pl.col("length").cum_sum() - pl.col("length"))

    def reading(time: str) -> pl.Series:
        position = referring.select(dial + pl.col(time)).to_series()
        clock = clocks[(clocks["since"].search_sorted(position, "right").cast(pl.Int64) - 1).clip(0)]
        return clock["before"] + (position - clock["since"]).clip(0, clock["length"])

    on_tracks = tracks.select("track_no", "day", "verdict_no").unique()
    referring = stretches.drop("verdict_no").join(on_tracks, on=("track_no", "day"))
    parts = [
        stretches.drop_nulls("verdict_no").select(*keys, seconds=length),
        referring.select(*keys, seconds=reading("ended_at") - reading("began_at")),
    ]
    return pl.concat(parts).filter(pl.col("seconds") > 0).group_by(keys).sum().sort(keys)
