"""Blocks in a terminal, which shows summaries: they have no plots or commands."""

from collections.abc import Iterable

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.table import Table
from rich.text import Text

from waitlens.explain.amounts import number
from waitlens.explain.language import _
from waitlens.report import blocks as b
from waitlens.report.terminal import broken, console, heading, styled, table

_TONES = {"lead": "bold", "muted": "dim", "warning": "yellow", "command": "green"}


def print_report(report: b.Report) -> None:
    out = console()
    for text, style in ((report.title, "bold"), (report.subtitle, "dim")):
        if text:
            out.print(styled(text, style))
    margin = 1 + max((cell_len(label) for block in report.blocks for label in _labels(block)), default=0)
    for before, block in zip([None, *report.blocks], report.blocks, strict=False):
        is_apart = isinstance(block, b.Facts | b.Bars) or (
            isinstance(before, b.Table) and isinstance(block, b.Table)
        )
        if is_apart and not isinstance(before, b.Heading | b.Paragraph):
            out.print()
        _print(out, block, margin)


def _labels(block: b.Block) -> list[str]:
    """Those that share one margin."""
    rows = block.items if isinstance(block, b.Facts) else block.rows if isinstance(block, b.Bars) else ()
    return [row[0] for row in rows]


def _print(out: Console, block: b.Block, margin: int) -> None:
    match block:
        case b.Heading(text):
            heading(out, text)
        case b.Paragraph(text, tone):
            if tone == "warning":
                out.print()
            out.print(styled(text, _TONES.get(tone, "")), soft_wrap=isinstance(text, b.Code))
        case b.Bullets(items):
            out.print(_hanging(("-", styled(item)) for item in items))
        case b.Facts():
            _facts(out, block, margin)
        case b.Bars():
            _bars(out, block, margin)
        case b.Figures(figures):
            out.print()
            rows = (
                (label, styled(value, "bold") + styled(f"  {remark}", "dim"))
                for label, value, remark in figures
            )
            out.print(_hanging(rows))
        case b.Decisions(decisions):
            out.print(
                _hanging(line for place, item in enumerate(decisions, 1) for line in _decision(place, item))
            )
        case b.Table():
            _table(out, block)


def _facts(out: Console, block: b.Facts, margin: int) -> None:
    """A command is never wrapped, so that it can be copied."""
    shown = block.shown
    for (label, text), (following, _next), (own, _same) in zip(
        shown, [*shown[1:], ("end", "")], block.items, strict=True
    ):
        if isinstance(text, b.Code):
            _line(out, label, margin, styled(text if own else f"  {text}", "green"))
            continue
        hanging = "" if label and following else "  "  # shows where one entry ends and the next begins
        width = max(20, out.width - margin - len(hanging))
        first, *rest = broken(styled(text), width).wrap(out, width, overflow="fold")
        _line(out, label, margin, first)
        for row in rest:
            _line(out, "", margin + len(hanging), row)


def _bars(out: Console, block: b.Bars, margin: int) -> None:
    width, glyph = max(12, min(40, (out.width - margin) // 2)), "#" if out.options.ascii_only else "█"
    _line(
        out,
        "",
        margin,
        styled("".join(set_cell_size(title, width) for title in block.titles[:-1]) + block.titles[-1], "dim"),
    )
    figures = max([7, *(cell_len(bar.text) for *_row, bars in block.rows for bar in bars)])
    room = width - figures - 1
    for label, colour, bars in block.rows:
        cells = (
            piece
            for bar in bars
            for piece in (
                styled(" " * (figures - cell_len(bar.text)) + f"{bar.text} ", "" if bar.share else "dim"),
                styled((glyph * round((room - 1) * bar.share)).ljust(room), colour),
            )
        )
        _line(out, label, margin, Text.assemble(*cells))


def _line(out: Console, label: str, margin: int, text: Text) -> None:
    line = Text.assemble(styled(set_cell_size(label, margin), "cyan"), text)
    line.rstrip()
    out.print(line, soft_wrap=True)


def _decision(place: int, item: b.Decision) -> list[tuple[str, Text]]:
    return [
        (f"{place}.", styled(_("{title}. ").format(title=item.title), "bold") + styled(item.summary)),
        ("", styled(_("Decide: "), "cyan") + styled(item.decision)),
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
        out.print(styled(_("and {number} more, which --json lists").format(number=number(folded)), "dim"))
