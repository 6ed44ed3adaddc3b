"""What a load did."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from waitlens.explain.amounts import amount, listing, number
from waitlens.explain.language import _, ngettext, sentences
from waitlens.report.blocks import Code, Paragraph, Report, Table, numeric
from waitlens.report.blocks_terminal import print_report
from waitlens.report.terminal import note, print_json, warn

_MOST_NOTES = 12
_COUNTS = ("used", "skipped", "rejected")


def show_remarks(loaded: dict[str, Any]) -> None:
    """Skipped files, notes and warnings, on stderr."""
    if unknown := loaded["unknown_files"]:
        text = ngettext(
            "Skipped {number} file of no known format: {names}.",
            "Skipped {number} files of no known format: {names}.",
            len(unknown),
        )
        note(text.format(number=number(len(unknown)), names=listing(unknown, 6)))
    notes = _each_once(loaded["notes"], {file["path"] for file in loaded["files"]})
    for text in notes[:_MOST_NOTES]:
        note(text)
    if more := notes[_MOST_NOTES:]:
        text = ngettext(
            "And {number} more note, which --json lists.",
            "And {number} more notes, which --json lists.",
            len(more),
        )
        note(text.format(number=number(len(more))))
    for text in loaded["warnings"]:
        warn(text)


def _each_once(notes: list[str], paths: set[str]) -> list[str]:
    """A log per node would repeat its note a thousand times, and crowd out the others."""
    alike = defaultdict(list)
    for text in notes:
        path, _colon, remark = text.partition(": ")
        alike[remark if path in paths else text].append(text)
    said = []
    for first, *rest in alike.values():
        same = ngettext(
            "The same holds for {number} more file.", "The same holds for {number} more files.", len(rest)
        )
        said.append(sentences(first, same.format(number=number(len(rest))) if rest else None))
    return said


def show_loaded(loaded: dict[str, Any], as_json: bool = False) -> None:
    show_remarks(loaded)
    if as_json:
        print_json(loaded)
        return
    formats: dict[str, Counter[str]] = defaultdict(Counter)
    for file in loaded["files"]:
        formats[file["format"]].update({"files": 1} | {key: file[key] for key in _COUNTS})
    holds = [
        _("{store} holds {jobs} of {cluster}: {new} new, {pending} pending.").format(
            store=loaded["store"],
            jobs=amount(each["jobs"], "jobs"),
            cluster=each["cluster"],
            new=number(each["new_jobs"]),
            pending=number(each["pending_jobs"]),
        )
        for each in loaded["clusters"]
    ]
    table = lines_table([(name, *counts.values()) for name, counts in formats.items()])
    print_report(
        Report("", "", [table, *(Paragraph(Code(text)) for text in holds)])
    )  # as Code, a path is not wrapped


def lines_table(formats: Sequence[tuple[Any, ...]]) -> Table:
    """Each format with its files, and its lines used, skipped and rejected."""
    titles = (_("Files"), _("Lines used"), _("Skipped"), _("Rejected"))
    rows = [[name, *map(number, counts)] for name, *counts in formats]
    return Table([_("Format"), *numeric(*titles)], rows, len(rows))
