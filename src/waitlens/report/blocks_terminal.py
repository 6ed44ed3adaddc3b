"""Blocks in a terminal, which shows summaries: they have no plots or commands."""

from collections.abc import Iterable

from rich.console import Console
from rich.table import Table
from rich.text import Text

from waitlens.report import blocks as b
from waitlens.report.terminal import console, heading, styled, table

_TONES = {"lead": "bold", "muted": "dim", "warning": "yellow"}


def print_report(report: b.Report) -> None:
    out = console()
    out.print(styled(report.title, "bold"))
    out.print(styled(report.subtitle, "dim"))
    for block in report.blocks:
        _print(out, block)


def _print(out: Console, block: b.Block) -> None:
    match block:
        case b.Heading(text):
            heading(out, text)
        case b.Paragraph(text, tone):
            if tone == "warning":
                out.print()
            out.print(styled(text, _TONES.get(tone, "")))
        case b.Bullets(items):
            out.print(_hanging(("-", styled(item)) for item in items))
        case b.Facts(facts):
            out.print(_hanging((label, styled(text)) for label, text in facts))
        case b.Figures(figures):
            out.print()
            rows = (
                (label, styled(value, "bold") + styled(f"  {remark}", "dim"))
                for label, value, remark in figures
            )
            out.print(_hanging(rows))
        case b.Decisions(decisions):
            out.print(
                _hanging(line for number, item in enumerate(decisions, 1) for line in _decision(number, item))
            )
        case b.Table():
            _table(out, block)


def _decision(number: int, item: b.Decision) -> list[tuple[str, Text]]:
    return [
        (f"{number}.", styled(f"{item.title}. ", "bold") + styled(item.summary)),
        ("", styled("Decide: ", "cyan") + styled(item.decision)),
        *(("", styled(text, "dim")) for text in (item.effect, item.footnote) if text),
    ]


def _hanging(rows: Iterable[tuple[str, Text]]) -> Table:
    grid = Table.grid(padding=(0, 1))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    for label, text in rows:
        grid.add_row(label, text)
    return grid


def _table(out: Console, block: b.Table) -> None:
    right = tuple(name for name, numeric in zip(block.names, block.numeric, strict=True) if numeric)
    drawn = table(*block.names, right=right)
    for row in block.plain_rows():
        drawn.add_row(*row)
    out.print(drawn)
    if folded := len(block.rows[block.shown :]):
        out.print(styled(f"and {folded:,} more, which --json lists", "dim"))
