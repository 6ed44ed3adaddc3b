"""Blocks as Markdown, for a wiki or a ticket."""

import re
from collections.abc import Iterable
from itertools import compress

from waitlens.explain.amounts import number
from waitlens.explain.language import _, with_remark
from waitlens.model.cells import printable
from waitlens.report import blocks as b

# What could start markup, a link or a mention inside a line, and what could at its beginning.
_INLINE = re.compile(r"[\\`*\[\]>|&~$@#]|<(?!\d)|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_OPENING = re.compile(r"^\s*(\d*)((?<!\d)[-+=]|(?<=\d)[.)](?= ))")


def markdown(report: b.Report) -> str:
    parts = [f"# {_text(report.title)}", _line(report.subtitle), *map(_block, report.blocks)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _line(value: str) -> str:
    """Text that opens a paragraph or a list item."""
    return _OPENING.sub(r"\1\\\2", _text(value))


def _text(value: str) -> str:
    if isinstance(value, b.Code):
        fence = "`" * (value.count("`") + 1)
        return f"{fence} {printable(value)} {fence}"
    return _INLINE.sub(r"\\\g<0>", printable(value))


def _block(block: b.Block) -> str:
    match block:
        case b.Heading(text, level):
            return f"{'#' * level} {_text(text)}"
        case b.Paragraph(text, tone):
            return ("> " if tone in ("note", "warning") else "") + _line(text)
        case b.Bullets(items):
            return "\n".join(f"- {_line(item)}" for item in items)
        case b.Commands(purposes):
            lines = (printable(line) for about, commands in purposes for line in (f"# {about}", *commands))
            return "\n".join(["```sh", *lines, "```"])
        case b.Facts():
            rows = (
                f"- {_bold(label)} {_text(text)}" if label else f"  - {_line(text)}"
                for label, text in block.shown
            )
            return "\n".join(rows)
        case b.Figures(figures):
            return "\n".join(
                f"- {_bold(label)} {_text(with_remark(value, remark))}" for label, value, remark in figures
            )
        case b.Decisions(decisions):
            return "\n".join(_decision(place, item) for place, item in enumerate(decisions, 1))
        case b.Table():
            return _table(block)
        case b.Bars():
            return _table(block.table)
        case b.Plot() | b.Pasted():
            return ""


def _bold(label: str) -> str:
    return f"**{_('{label}:').format(label=label)}**"


def _decision(place: int, item: b.Decision) -> str:
    lines = [
        f"{place}. **{_text(_('{title}.').format(title=item.title))}** {_text(item.summary)}",
        f"{_bold(_('Decision wanted'))} {_text(item.decision)}",
        *(_line(text) for text in (item.effect, item.footnote) if text),
    ]
    return "\n   - ".join(lines)


def _table(table: b.Table) -> str:
    def row(cells: Iterable[str]) -> str:
        """A column without a name only lines tables up on a page."""
        return f"| {' | '.join(compress(cells, table.names))} |"

    lines = [row(table.names), row("--:" if numeric else "---" for numeric in table.numeric)]
    lines += [row(map(_text, cells)) for cells in table.plain_rows()]
    if folded := len(table.rows[table.shown :]):
        lines += ["", _("{number} more are in the HTML and JSON forms.").format(number=number(folded))]
    return "\n".join(lines)
