"""sacct's text output: `-P`, `-p` or fixed width, with any columns, and with a header or `--columns`."""

import re
from dataclasses import dataclass

from waitlens.ingest.facts import Facts
from waitlens.ingest.reader import Reader
from waitlens.ingest.slurm.jobs.columns import USED, canonical
from waitlens.ingest.slurm.jobs.delimited import Delimited, numbered
from waitlens.ingest.slurm.jobs.fixed_width import RULER, FixedWidth, guess_ruler
from waitlens.ingest.slurm.jobs.listing import Listing
from waitlens.ingest.source import Source
from waitlens.model.errors import WaitlensError

_MOST_PREAMBLE = 20  # lines of prompt and warnings that a pasted file may begin with
_EXPORT = "sacct -a -D -X -P -o ALL -S START"


@dataclass(frozen=True)
class _Layout:
    names: list[str]
    first_row: int
    header: str | None = None
    ruler: str | None = None  # fixed width has one


def _layout(source: Source) -> _Layout | None:
    lines = source.head.split("\n", 200)[:200]
    for index, line in enumerate(lines[:_MOST_PREAMBLE]):
        below = lines[index + 1] if index + 1 < len(lines) else ""
        if RULER.fullmatch(below):
            names = [_uncut(canonical(line[slice(*dashes.span())])) for dashes in re.finditer("-+", below)]
            if _are_sacct_columns(names):
                return _Layout(names, index + 3, line, below)
        elif _are_sacct_columns(names := [canonical(heading) for heading in line.split("|")]):
            return _Layout(names, index + 2, line)
    return _headerless(source, [line for line in lines[:-1] or lines if line.strip()])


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
    is_sacct = len(ruler.split()) == len(names) and re.search(r"\d{4}-\d\d-\d\dT|\b\d{10}\b", rows[0])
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


def read(source: Source, facts: Facts) -> None:
    layout = _layout(source)
    assert layout is not None, "read is only called on a file that was claimed"
    _require_times(source, layout.names)
    cutter = (
        FixedWidth(layout.names, layout.ruler, layout.header)
        if layout.ruler
        else Delimited(layout.names, layout.header)
    )
    listing = Listing(source, facts)
    for rows in cutter.cells(numbered(source, layout.first_row, facts), facts):
        listing.add(rows)
    listing.finish_history()


READER = Reader(
    "sacct",
    "`sacct` as -P, -p or fixed width, with any columns",
    claims=lambda source: _layout(source) is not None,
    read=read,
)
