"""Parses a column once per distinct value: a million rows hold few different requests."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import polars as pl

LOST = "lost_"

_SEPARATOR = "\x1f"


def parsed(
    rows: pl.DataFrame, column: str, parse: Callable[[str], tuple[object, ...]], into: Mapping[str, Any]
) -> pl.DataFrame:
    """Replaces `column` with the columns `into`. A ValueError from `parse` goes into `lost_COLUMN`."""
    texts = rows[column].drop_nulls().unique()
    if texts.is_empty():
        blanks = (pl.lit(None, dtype).alias(name) for name, dtype in pl.Schema(into).items())
        return rows.drop(column).with_columns(blanks)
    values = []
    for text in texts.to_list():
        try:
            values.append((*parse(text), None))
        except ValueError as error:
            values.append((*(None for _ in into), str(error)))
    kinds = {**into, "fault": str}
    table = pl.DataFrame(list(map(_series, kinds, kinds.values(), zip(*values, strict=True))))
    found = table.select(pl.all().gather(rows[column].cast(pl.Enum(texts)).to_physical()))
    found = found.rename({"fault": f"{LOST}{column}"}) if table["fault"].count() else found.drop("fault")
    return rows.drop(column).hstack(found)


def _series(name: str, kind: Any, values: Sequence[Any]) -> pl.Series:
    if kind != list[str]:
        return pl.Series(name, values, dtype=kind, strict=False)
    # Polars takes twenty times longer over Python's lists than over text that it splits itself.
    joined = pl.Series(
        name, [None if words is None else _SEPARATOR.join(words) for words in values], pl.String
    )
    return joined.str.split(_SEPARATOR).list.filter(pl.element() != "")
