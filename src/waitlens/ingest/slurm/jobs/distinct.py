"""Parses a column once per distinct value: a million rows hold few different requests."""

from collections.abc import Callable, Mapping
from typing import Any

import polars as pl


def parsed(
    rows: pl.DataFrame, column: str, parse: Callable[[str], tuple[object, ...]], into: Mapping[str, Any]
) -> pl.DataFrame:
    """Replaces `column` with the columns `into`. A ValueError from `parse` becomes the row's `problem`."""
    texts = rows[column].drop_nulls().unique()
    if texts.is_empty():
        blank = pl.DataFrame(schema=dict(into)).schema
        return rows.drop(column).with_columns(
            pl.lit(None, dtype).alias(name) for name, dtype in blank.items()
        )
    values = []
    for text in texts:
        try:
            values.append((*parse(text), None))
        except ValueError as error:
            values.append((*(None for _ in into), str(error)))
    table = pl.DataFrame(
        dict(zip([*into, "fault"], zip(*values, strict=True), strict=True)), schema={**into, "fault": str}
    )
    position = rows[column].cast(pl.Enum(texts)).to_physical()
    found = table.select(pl.all().gather(position))
    return rows.drop(column).hstack(found).with_columns(problem=pl.coalesce("problem", "fault")).drop("fault")
