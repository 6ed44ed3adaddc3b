"""sacct's text output: `-P`, `-p` or fixed width, with any columns, and with a header or `--columns`.

41|train|ada|gpu|COMPLETED|2026-01-31T09:00:00|2026-01-31T09:05:00|cpu=8,gres/gpu=2,mem=64G,node=1|gpu01
"""

import re
from collections.abc import Iterable, Iterator

import polars as pl

from waitlens.ingest.facts import Facts
from waitlens.ingest.reader import Reader
from waitlens.ingest.slurm import table
from waitlens.ingest.slurm.jobs.columns import OF_SACCT, SYNONYMS
from waitlens.ingest.slurm.jobs.listing import Listing
from waitlens.ingest.slurm.jobs.usage import add_peaks
from waitlens.ingest.slurm.table import Table
from waitlens.ingest.slurm.table.layout import headerless
from waitlens.ingest.source import Source
from waitlens.model.errors import WaitlensError

_FEWEST_ROWS, _MOST_BLOCKS = 60_000, 48  # of a batch
_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d|\b\d{10}\b")
_ONLY_SACCT = frozenset(
    {"jobidraw", "alloctres", "reqtres", "nnodes", "ncpus", "exitcode", "nodelist", "eligible"}
)
_EXPORT = "sacct -a -D -X -P -o ALL -S START"
# Part of one of these would be wrong, where part of a name is merely short.
_USELESS_IF_CUT = (
    *("reqtres", "alloctres", "reqgres", "allocgres", "nodelist", "constraints", "submitline", "licenses"),
    *("reqmem", "timelimit", "elapsed", "suspended", "planned", "cluster", "jobidraw"),
)
_GROUPED_BY = ("user", "account", "partition", "qos", "reservation")


def _table(source: Source) -> Table | None:
    has_times = bool(_TIME.search(source.head))

    def is_sacct(found: Table) -> bool:
        """Other job tables have a JobID column too, so the further from sacct's own layout, the more is asked."""
        if found.ruler:
            return _has_sacct_columns(found.renamed(_uncut))
        signs = (has_times and "submit" in found.names, not _ONLY_SACCT.isdisjoint(found.names))
        is_told = all(signs) if found.is_saved else any(signs)
        return bool(found.delimiter) and _has_sacct_columns(found) and is_told

    if found := table.find(source, is_sacct, SYNONYMS):
        return (
            None
            if found.is_saved and source.options.map_file
            else found.renamed(_uncut if found.ruler else str)
        )
    if not source.options.columns or not (found := headerless(source, source.options.columns)):
        return None
    found = found.renamed(lambda name: SYNONYMS.get(name, name))
    return found if _has_sacct_columns(found) and (found.delimiter or has_times) else None


def _uncut(name: str) -> str:
    """A heading is cut to its column's width, like a value."""
    longer = [known for known in OF_SACCT if known.startswith(name.removesuffix("+"))]
    return longer[0] if name not in OF_SACCT and len(longer) == 1 else name


def _has_sacct_columns(found: Table) -> bool:
    return bool(found.id_column) and len(set(OF_SACCT) & set(found.names)) > 1


def _require_times(source: Source, names: Iterable[str]) -> None:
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


def _without_cut(blocks: Iterable[pl.DataFrame], facts: Facts) -> Iterator[pl.DataFrame]:
    """In fixed width, a value too long for its column ends in `+`."""
    harmed = set()
    for jobs in blocks:
        cut = {
            name
            for name in (*_USELESS_IF_CUT, *_GROUPED_BY)
            if name in jobs and jobs[name].str.ends_with("+").any()
        }
        harmed |= cut
        yield jobs.with_columns(
            pl.when(~pl.col(name).str.ends_with("+")).then(name) for name in cut - set(_GROUPED_BY)
        )
    if harmed:
        facts.remarks.append(
            f"sacct cut values short in {', '.join(sorted(harmed))}; export with -P to keep them."
        )


def read(source: Source, facts: Facts) -> None:
    layout = _table(source)
    assert layout is not None, "read is only called on a file that was claimed"
    _require_times(source, layout.names)
    listing, blocks = Listing(source, facts), table.frames(layout, source, facts, OF_SACCT)
    for rows in _batched(_without_cut(blocks, facts) if layout.ruler else blocks):
        listing.add(rows)
    listing.finish()
    add_peaks(layout, source, facts)
    if not facts.used and facts.skipped >= layout.first_row:
        facts.remarks.append("It lists steps (ids such as 123.0) and no job, so it holds no waits.")


READER = Reader(
    "sacct",
    "`sacct` as -P, -p or fixed width, with any columns",
    claims=lambda source: _table(source) is not None,
    read=read,
    header=lambda source: layout.header if (layout := _table(source)) else None,
)
