"""A report as a list of blocks, so that the terminal, Markdown and HTML say the same."""

from collections.abc import Sequence
from typing import Any

from waitlens.explain.language import with_remark
from waitlens.model.data import Data


class Heading(Data):
    text: str
    level: int = 2


class Paragraph(Data):
    text: str
    tone: str = "plain"  # plain, lead, muted, note, warning or command


class Bullets(Data):
    items: Sequence[str]


class Commands(Data):
    """What each is for, and its shell commands."""

    items: Sequence[tuple[str, Sequence[str]]]


class Code(str):
    """A fact that is typed into a shell."""


class Facts(Data):
    """Short labelled statements. A label that repeats is shown once, and a fact without one belongs to the last."""

    items: Sequence[tuple[str, str]]

    @property
    def shown(self) -> list[tuple[str, str]]:
        """With the labels that repeat left out."""
        shown, last = [], None
        for label, text in self.items:
            shown.append(("" if label == last else label, text))
            last = label or last
        return shown


class Pasted(Data):
    """Lines to copy as they are. Only HTML shows them."""

    lines: Sequence[str]


class Figures(Data):
    """Key numbers: each a label, a value and a remark."""

    items: Sequence[tuple[str, str, str]]


class Decision(Data):
    title: str
    summary: str
    decision: str
    effect: str | None
    footnote: str


class Decisions(Data):
    items: Sequence[Decision]


class Wide(Data):
    """A cell that takes the room of several."""

    text: str
    span: int


class Bar(Data):
    """A cell that also shows its share as a bar."""

    text: str
    share: float


class Beside(Data):
    """A cell with a remark under it, such as its earlier value."""

    text: str
    remark: str


Cell = str | Wide | Bar | Beside


def numeric(*titles: str) -> list[str]:
    """Marks columns of a Table as holding numbers."""
    return [f">{title}" for title in titles]


class Table(Data):
    """Rows past `shown` are folded away."""

    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    shown: int = 12
    label_width: int | None = None  # in percent, the other columns being equal, so that tables line up

    @property
    def names(self) -> list[str]:
        return [column.removeprefix(">") for column in self.columns]

    @property
    def numeric(self) -> list[bool]:
        return [column.startswith(">") for column in self.columns]

    def plain_rows(self) -> list[list[str]]:
        """The shown rows, with one string per column."""
        return [[text for cell in row for text in _texts(cell)] for row in self.rows[: self.shown]]


class Plot(Data):
    """Only HTML draws it, with a table of its values behind it. Neighbouring plots that are `half` share a row."""

    title: str
    figure: dict[str, Any]
    half: bool = False
    table: Table | None = None  # by default, the points of its traces


class Bars(Data):
    """Lengths to compare, in a column for each title. A row has a label, a colour, and a bar for each column."""

    titles: Sequence[str]
    rows: Sequence[tuple[str, str, Sequence[Bar]]]

    @property
    def table(self) -> Table:
        return Table(
            [" ", *numeric(*self.titles)],
            [[label, *bars] for label, _colour, bars in self.rows],
        )


Block = Heading | Paragraph | Bullets | Commands | Facts | Pasted | Figures | Decisions | Table | Bars | Plot


class Report(Data):
    title: str
    subtitle: str
    blocks: Sequence[Block]
    name: str | None = None  # for a browser's tab, where the title is a whole sentence


def _texts(cell: Cell) -> list[str]:
    if isinstance(cell, Wide):
        return [cell.text] + [""] * (cell.span - 1)
    if isinstance(cell, Beside):
        return [with_remark(cell.text, cell.remark)]
    return [cell.text if isinstance(cell, Bar) else cell]
