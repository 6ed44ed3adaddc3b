"""Parses in Python once for each distinct value: a million rows hold few different requests."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import polars as pl

LOST = "lost_"

_SEPARATOR = "\x1f"


def each_distinct(texts: pl.Series, parse: Callable[[str], object], kind: Any) -> pl.Series:
    """One value for each text. Null where the text is, or where `parse` raises ValueError."""
    return parsed(texts.to_frame("text"), "text", lambda text: (parse(text),), {"value": kind})["value"]


def parsed(
    rows: pl.DataFrame, column: str, parse: Callable[[str], tuple[object, ...]], into: Mapping[str, Any]
) -> pl.DataFrame:
    """Replaces `column` with the columns `into`. A ValueError from `parse` goes into `lost_COLUMN`."""
    texts = rows[column].drop_nulls().unique()
    if texts.is_empty():
        blanks = (pl.lit(None, dtype).alias(name) for name, dtype in pl.Schema(into).items())
        return rows.with_columns(blanks).drop({column} - set(into))
    values = []
    for text in texts.to_list():
        try:
            values.append((*parse(text), None))
        except ValueError as error:
            values.append((*(None for _ in into), str(error)))
    table = _table(values, {**into, "fault": str})
    found = table.select(pl.all().gather(rows[column].cast(pl.Enum(texts)).to_physical()))
    found = found.rename({"fault": f"{LOST}{column}"}) if table["fault"].count() else found.drop("fault")
    return rows.drop(column).hstack(found)


def derived(
    given: pl.DataFrame, derive: Callable[..., Sequence[object]], into: Mapping[str, Any]
) -> pl.DataFrame:
    """For each row, the columns `into` that `derive` makes of its values, which it gets by name."""
    filled = [column.name for column in given if column.count()] or given.columns[:1]
    distinct = given.unique(filled).with_row_index("distinct")
    places = given.select(filled).join(
        distinct.select(*filled, "distinct"), filled, "left", nulls_equal=True, maintain_order="left"
    )
    values = [derive(**row) for row in distinct.drop("distinct").iter_rows(named=True)]
    return _table(values, into).select(pl.all().gather(places["distinct"]))


def _table(values: Sequence[Sequence[object]], kinds: Mapping[str, Any]) -> pl.DataFrame:
    columns = zip(*values, strict=True) if values else [()] * len(kinds)
    return pl.DataFrame(list(map(_series, kinds, kinds.values(), columns)))


def _series(name: str, kind: Any, values: Sequence[Any]) -> pl.Series:
    if kind not in (list[str], pl.List(pl.String)):
        return pl.Series(name, values, dtype=kind, strict=False)
    # Polars takes twenty times longer over Python's lists than over text that it splits itself.
    joined = pl.Series(
        name, [None if words is None else _SEPARATOR.join(words) for words in values], pl.String
    )
    return joined.str.split(_SEPARATOR).list.filter(pl.element() != "")
