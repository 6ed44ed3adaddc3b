"""sacct output with another delimiter: from `--delimiter`, or saved again by a spreadsheet."""

import csv
from collections.abc import Iterator, Sequence

from waitlens.ingest.facts import Facts
from waitlens.ingest.slurm.jobs.columns import STEP_ID, Row
from waitlens.ingest.source import Source


def rows(
    source: Source, names: Sequence[str], delimiter: str, first_row: int, facts: Facts
) -> Iterator[tuple[int, Row]]:
    """The job rows. Steps and empty rows are counted as skipped."""
    facts.skipped += first_row - 1
    reader = csv.reader(
        (f"{line}\n" for number, line in source.lines() if number >= first_row), delimiter=delimiter
    )
    number = first_row
    for cells in reader:
        row: Row = dict(zip(names, cells, strict=False))
        if not any(cells) or STEP_ID.match(row.get("jobid") or row.get("jobidraw") or ""):
            facts.skipped += 1
        elif len(cells) == len(names):
            yield number, row
        else:
            facts.reject(
                number, f"the row has {len(cells)} fields for {len(names)} columns; export with sacct -P"
            )
        number = first_row + reader.line_num
