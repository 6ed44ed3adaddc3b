"""A report as a list of blocks, so that the terminal, Markdown and HTML say the same."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2


@dataclass(frozen=True)
class Paragraph:
    text: str
    tone: str = "plain"  # plain, lead, muted, note or warning


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Commands:
    """What each is for, and its shell commands."""

    items: Sequence[tuple[str, Sequence[str]]]


class Code(str):
    """A fact that is typed into a shell."""


@dataclass(frozen=True)
class Facts:
    """Short labelled statements."""

    items: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Figures:
    """Key numbers: each a label, a value and a remark."""

    items: Sequence[tuple[str, str, str]]


@dataclass(frozen=True)
class Decision:
    title: str
    summary: str
    decision: str
    effect: str | None
    footnote: str


@dataclass(frozen=True)
class Decisions:
    items: Sequence[Decision]


@dataclass(frozen=True)
class Wide:
    """A cell that takes the room of several."""

    text: str
    span: int


@dataclass(frozen=True)
class Bar:
    """A cell that also shows its share as a bar."""

    text: str
    share: float


@dataclass(frozen=True)
class Beside:
    """A cell with a remark under it, such as its earlier value."""

    text: str
    remark: str


Cell = str | Wide | Bar | Beside


@dataclass(frozen=True)
class Table:
    """A column whose name starts with ">" holds numbers. Rows past `shown` are folded away."""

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


@dataclass(frozen=True)
class Plot:
    """Only HTML draws it. Neighbouring plots that are `half` share a row."""

    title: str
    figure: dict[str, Any] = field(repr=False)
    half: bool = False


Block = Heading | Paragraph | Bullets | Commands | Facts | Figures | Decisions | Table | Plot


@dataclass(frozen=True)
class Report:
    title: str
    subtitle: str
    blocks: Sequence[Block]


def _texts(cell: Cell) -> list[str]:
    if isinstance(cell, Wide):
        return [cell.text] + [""] * (cell.span - 1)
    if isinstance(cell, Beside):
        return [f"{cell.text} ({cell.remark})"]
    return [cell.text if isinstance(cell, Bar) else cell]
