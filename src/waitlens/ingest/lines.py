"""A file's lines as frames, for readers that parse in columns, or as paragraphs."""

from collections.abc import Iterator

import polars as pl

from waitlens.ingest.facts import Facts
from waitlens.ingest.source import Source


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


def paragraphs(source: Source, opening: str, facts: Facts) -> Iterator[tuple[int, list[str]]]:
    """Each runs from one `opening` to the next, and has its first line's number. Other lines count as skipped."""
    first = 0
    lines: list[str] = []
    for number, line in source.lines():
        if line.lstrip().startswith(opening):
            if lines:
                yield first, lines
            first, lines = number, [line]
        elif lines and line.strip():
            lines.append(line)
        else:
            facts.skipped += 1
    if lines:
        yield first, lines
