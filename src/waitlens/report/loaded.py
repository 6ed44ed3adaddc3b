"""What a load did."""

from collections import Counter, defaultdict
from typing import Any

from rich.table import Table

from waitlens.model.wording import count, listing
from waitlens.report.terminal import console, note, print_json, table, warn

_MOST_NOTES = 12
_COUNTS = ("used", "skipped", "rejected")


def show_remarks(loaded: dict[str, Any]) -> None:
    """Skipped files, notes and warnings, on stderr."""
    if unknown := loaded["unknown_files"]:
        note(f"Skipped {count(len(unknown), 'file')} of no known format: {listing(unknown, 6)}.")
    notes = _each_once(loaded["notes"], {file["path"] for file in loaded["files"]})
    for text in notes[:_MOST_NOTES]:
        note(text)
    if more := notes[_MOST_NOTES:]:
        note(f"And {count(len(more), 'more note')}, which --json lists.")
    for text in loaded["warnings"]:
        warn(text)


def _each_once(notes: list[str], paths: set[str]) -> list[str]:
    """A log per node would repeat its note a thousand times, and crowd out the others."""
    alike = defaultdict(list)
    for text in notes:
        path, _, remark = text.partition(": ")
        alike[remark if path in paths else text].append(text)
    return [
        f"{first} The same holds for {count(len(rest), 'more file')}." if rest else first
        for first, *rest in alike.values()
    ]


def show_loaded(loaded: dict[str, Any], as_json: bool = False) -> None:
    show_remarks(loaded)
    if as_json:
        print_json(loaded)
        return
    out = console()
    formats: dict[str, Counter[str]] = defaultdict(Counter)
    for file in loaded["files"]:
        formats[file["format"]].update({"files": 1} | {key: file[key] for key in _COUNTS})
    out.print(lines_table([{"format": name, **counts} for name, counts in formats.items()]))
    for cluster in loaded["clusters"]:
        out.print(
            f"{loaded['store']} holds {count(cluster['jobs'], 'job')} of {cluster['cluster']}: "
            f"{cluster['new_jobs']:,} new, {cluster['pending_jobs']:,} pending.",
            soft_wrap=True,
        )


def lines_table(formats: list[dict[str, Any]]) -> Table:
    numbers = ("Files", "Lines used", "Skipped", "Rejected")
    made = table("Format", *numbers, right=numbers)
    for row in formats:
        made.add_row(row["format"], *(f"{row[key]:,}" for key in ("files", *_COUNTS)))
    return made
