"""A block of a file's lines as a frame, for readers that parse in columns."""

import polars as pl

from waitlens.ingest.facts import Facts


def numbered(first: int, block: str) -> pl.DataFrame:
    """`line` and `text`, of one of `Source.blocks`."""
    texts = pl.Series("text", [block.removesuffix("\n")]).str.split("\n").explode()
    return texts.to_frame().with_row_index("line", first).cast({"line": pl.Int64})


def without_comments(first: int, block: str, mark: str, facts: Facts) -> pl.DataFrame:
    """Blank lines, and those that begin with `mark`, are counted as skipped."""
    lines = numbered(first, block)
    kept = lines.filter(~pl.col("text").str.contains(rf"^\s*({mark}|$)"))
    facts.skipped += lines.height - kept.height
    return kept
