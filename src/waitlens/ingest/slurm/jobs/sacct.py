"""sacct's text output: `-P`, `-p` or fixed width, with any columns, and with a header or `--columns`."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import polars as pl

from waitlens.ingest.facts import Facts
from waitlens.ingest.reader import Reader
from waitlens.ingest.slurm.jobs import resaved
from waitlens.ingest.slurm.jobs.columns import USED, canonical
from waitlens.ingest.slurm.jobs.delimited import Delimited, numbered
from waitlens.ingest.slurm.jobs.fixed_width import RULER, FixedWidth, guess_ruler
from waitlens.ingest.slurm.jobs.listing import Listing
from waitlens.ingest.source import Source
from waitlens.model.errors import WaitlensError

_FEWEST_ROWS, _MOST_BLOCKS = 60_000, 48  # of a batch
_MOST_PREAMBLE = 20  # lines of prompt and warnings that a pasted file may begin with
_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d|\b\d{10}\b")
_ONLY_SACCT = frozenset(
    {"jobidraw", "alloctres", "reqtres", "nnodes", "ncpus", "exitcode", "nodelist", "eligible"}
)
_EXPORT = "sacct -a -D -X -P -o ALL -S START"


@dataclass(frozen=True)
class _Layout:
    names: list[str]
    first_row: int
    header: str | None = None
    ruler: str | None = None  # fixed width has one
    resaved_with: str | None = None  # the delimiter, unless it is sacct's own unquoted pipe


def _layout(source: Source) -> _Layout | None:
    lines = source.head.split("\n", 200)[:200]
    has_times = bool(_TIME.search(source.head))
    for number, (line, below) in enumerate(pairwise([*lines[: _MOST_PREAMBLE + 1], ""]), 1):
        if "jobid" in line.lower() and (layout := _under(line, below, number, has_times)):
            return None if layout.resaved_with and source.options.map_file else layout
    return _headerless(source, [line for line in lines[:-1] or lines if line.strip()])


def _under(header: str, below: str, number: int, has_times: bool) -> _Layout | None:
    """Other job tables have a JobID column too, so the further from sacct's own layout, the more is asked."""
    if RULER.fullmatch(below):
        names = [_uncut(canonical(header[slice(*dashes.span())])) for dashes in re.finditer("-+", below)]
        return _Layout(names, number + 2, header, below) if _are_sacct_columns(names) else None
    for delimiter in "|;\t,":
        names = [canonical(heading) for heading in header.split(delimiter)]
        signs = (has_times and "submit" in names, not _ONLY_SACCT.isdisjoint(names))
        is_plain = delimiter == "|" and '"' not in header
        if _are_sacct_columns(names) and (any(signs) if is_plain else all(signs)):
            return _Layout(names, number + 1, header, resaved_with=None if is_plain else delimiter)
    return None


def _uncut(name: str) -> str:
    """A heading is cut to its column's width, like a value."""
    longer = [known for known in USED if known.startswith(name.removesuffix("+"))]
    return longer[0] if name not in USED and len(longer) == 1 else name


def _are_sacct_columns(names: list[str]) -> bool:
    return bool({"jobid", "jobidraw"} & set(names)) and len(set(USED) & set(names)) > 1


def _headerless(source: Source, rows: list[str]) -> _Layout | None:
    names = [canonical(name) for name in source.options.columns or ()]
    if not rows or not _are_sacct_columns(names):
        return None
    fitting = [row for row in rows if row.count("|") >= len(names) - 1]
    if len(fitting) * 2 > len(rows):
        trailing = all(row.endswith("|") and row.count("|") >= len(names) for row in fitting)
        return _Layout([*names, ""] if trailing else names, 1)
    ruler = guess_ruler(rows)
    is_sacct = len(ruler.split()) == len(names) and _TIME.search(rows[0])
    return _Layout(names, 1, ruler=ruler) if is_sacct else None


def _require_times(source: Source, names: list[str]) -> None:
    has = set(names)
    start_follows = "end" in has and has & {"elapsed", "elapsedraw"}
    missing = [] if "submit" in has else ["Submit"]
    missing += [] if "start" in has or start_follows else ["Start"]
    if missing:
        raise WaitlensError(
            f"{source.label} is sacct output without {' and '.join(missing)}, so it holds no waits. "
            f"Export it with: {_EXPORT}"
        )


def _batched(blocks: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Among steps and a hundred columns a block holds few jobs, and each batch has a fixed cost."""
    held: list[pl.DataFrame] = []
    for block in blocks:
        held.append(block)
        if sum(map(len, held)) >= _FEWEST_ROWS or len(held) == _MOST_BLOCKS:
            yield pl.concat(held, rechunk=True)
            held = []
    if held:
        yield pl.concat(held, rechunk=True)


def read(source: Source, facts: Facts) -> None:
    layout = _layout(source)
    assert layout is not None, "read is only called on a file that was claimed"
    _require_times(source, layout.names)
    listing = Listing(source, facts)
    if layout.resaved_with:
        listing.add_rows(resaved.rows(source, layout.names, layout.resaved_with, layout.first_row, facts))
    else:
        cutter = (
            FixedWidth(layout.names, layout.ruler, layout.header)
            if layout.ruler
            else Delimited(layout.names, layout.header)
        )
        for rows in _batched(cutter.cells(numbered(source, layout.first_row, facts), facts)):
            listing.add(rows)
    listing.finish()
    if not facts.used and facts.skipped >= layout.first_row:
        facts.remarks.append("It lists steps (ids such as 123.0) and no job, so it holds no waits.")


READER = Reader(
    "sacct",
    "`sacct` as -P, -p or fixed width, with any columns",
    claims=lambda source: _layout(source) is not None,
    read=read,
    header=lambda source: layout.header if (layout := _layout(source)) else None,
)
