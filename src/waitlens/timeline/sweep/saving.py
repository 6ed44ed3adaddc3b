"""Writes one period's stretches, and their totals, to the store."""

from collections.abc import Sequence

import polars as pl

from waitlens.cluster.fit import NodeSet, indexes
from waitlens.store import timeline_rows
from waitlens.timeline.meters import MeterNumbers
from waitlens.timeline.site import Site
from waitlens.timeline.sweep.order import NOBODY, Heads
from waitlens.timeline.sweep.refuting import Refutation
from waitlens.timeline.sweep.slices import Contest
from waitlens.timeline.sweep.stretch_builder import StretchBuilder

_TEXTS, _NUMBERS = pl.List(pl.String), pl.List(pl.Int64)
_VERDICT = {
    **dict.fromkeys(
        ("segment", "cause", "evidence", "rule", "otherwise", "assumes", "why", "detail"), pl.String()
    ),
    **dict.fromkeys(("mark", "test"), pl.String()),
    **dict.fromkeys(("verdict_no", "fallback_no", "source_id", "line"), pl.Int64()),
    **{"blockers": _TEXTS, "domain": _TEXTS, "broken": _NUMBERS, "in_the_way": _NUMBERS},
}


class Saver:
    """Keeps what lies in the period; the builder also saw its margins."""

    def __init__(self, site: Site, began: int, ended: int) -> None:
        self._site, self._began, self._ended = site, began, ended
        self._taken = timeline_rows.last_numbers(site.store)
        self._taken["fallback_no"] = self._taken["verdict_no"]

    def stretches(self, builder: StretchBuilder, quick: list[pl.DataFrame]) -> None:
        built = _numbers(builder.stretches, "job_no attempt_no began_at ended_at verdict_no pool_no track_no")
        stretches = self._clipped(pl.concat([built, *quick], how="diagonal")).sort("job_no", "began_at")
        tracks = self._clipped(_tracks(builder))
        self._store("stretch_rows", stretches)
        self._store("track_rows", tracks)
        self._store("total_rows", seconds_by_verdict(stretches, tracks))
        self._store("verdicts", self._verdicts(builder).with_columns(period=self._began))
        self._store("pools", self._pools(builder.contests).with_columns(period=self._began))

    def heads(self, heads: Heads, attempts: list[int], contests: dict[Contest, int]) -> None:
        """`attempts` has the attempt_no of each place."""
        rows = [
            (contests[contest], since, until, attempts[place])
            for contest, history in heads.items()
            for since, until, place in history.tiles()
            if place != NOBODY
        ]
        self._store("heads", self._clipped(_numbers(rows, "pool_no began_at ended_at attempt_no")))

    def refutations(self, found: list[Refutation]) -> None:
        self._store(
            "refutations",
            pl.DataFrame(found, schema=Refutation._fields, orient="row"),
        )

    def _store(self, table: str, rows: pl.DataFrame) -> None:
        moved = (pl.col(name) + taken + 1 for name, taken in self._taken.items() if name in rows.columns)
        add = timeline_rows.add_with_twins if "job_no" in rows.columns else timeline_rows.add
        add(self._site.store, table, rows.with_columns(moved))

    def _clipped(self, rows: pl.DataFrame) -> pl.DataFrame:
        rows = rows.with_columns(pl.col("began_at", "ended_at").clip(self._began, self._ended))
        return rows.filter(pl.col("began_at") < pl.col("ended_at"))

    def _verdicts(self, builder: StretchBuilder) -> pl.DataFrame:
        meters = MeterNumbers(self._site)
        rows = [
            verdict._asdict()
            | {
                "verdict_no": number,
                "fallback_no": builder.verdicts[verdict.fallback] if verdict.fallback else None,
                "assumes": ",".join(verdict.assumes),
                "blockers": list(verdict.blockers) or None,
                "broken": [meters[meter] for meter in verdict.broken] or None,
                "in_the_way": [meters[meter] for meter in verdict.in_the_way] or None,
                "domain": self._names(verdict.domain) or None,
            }
            for verdict, number in builder.verdicts.items()
        ]
        return pl.DataFrame({name: [row[name] for row in rows] for name in _VERDICT}, schema=_VERDICT)

    def _pools(self, contests: dict[Contest, int]) -> pl.DataFrame:
        fleet = self._site.fleet
        rows = [
            (number, self._names(nodes), fleet.layout.names[unit], sorted(fleet.shares))
            for (nodes, _, unit), number in contests.items()
        ]
        return pl.DataFrame(
            rows, {"pool_no": pl.Int64, "nodes": _TEXTS, "unit": pl.String, "shares": _TEXTS}, orient="row"
        )

    def _names(self, nodes: NodeSet) -> list[str]:
        return sorted({self._site.fleet.nodes[index].name for index in indexes(nodes)})


def _numbers(rows: Sequence[tuple[int | None, ...]], names: str) -> pl.DataFrame:
    return pl.DataFrame(rows, schema=dict.fromkeys(names.split(), pl.Int64), orient="row")


def _tracks(builder: StretchBuilder) -> pl.DataFrame:
    """From a list of changes, in which each run ends with one to no verdict, to one row per stretch."""
    columns = dict(zip(("track_no", "began_at", "verdict_no"), builder.tracks(), strict=True))
    verdict = pl.col("verdict_no")
    return (
        pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.Int64))
        .filter(verdict.ne_missing(verdict.shift()))
        .with_columns(ended_at=pl.col("began_at").shift(-1))
        .drop_nulls()
    )


def seconds_by_verdict(stretches: pl.DataFrame, tracks: pl.DataFrame) -> pl.DataFrame:
    """By attempt and verdict. On a track, a verdict's seconds are two readings of its clock."""
    length, keys = pl.col("ended_at") - pl.col("began_at"), ("job_no", "attempt_no", "verdict_no")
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

    on_tracks = tracks.select("track_no", "verdict_no").unique()
    referring = stretches.drop("verdict_no").join(on_tracks, on="track_no")
    parts = [
        stretches.drop_nulls("verdict_no").select(*keys, seconds=length),
        referring.select(*keys, seconds=reading("ended_at") - reading("began_at")),
    ]
    return pl.concat(parts).filter(pl.col("seconds") > 0).group_by(keys).sum().sort(keys)
