"""What every terminal report shares: consoles on which users' text stays text, JSON and progress."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderableType
from rich.segment import Segment
from rich.table import Table
from rich.text import Text

from waitlens.explain.language import _
from waitlens.model.cells import printable

_WIDE = "\u3000-\u9fff\uff00-\uffef"
# What stays on one line: a word or one Chinese character, with its brackets, its unit of time and its stop.
_UNBROKEN = re.compile(rf"[（“]*(?:(?:[^\s{_WIDE}](?:天|小时|分钟?|秒)?)+|\S)[，。、；：？）”]*")


def styled(value: object, style: str = "") -> Text:
    """Use this instead of `Text(...)`. Pieces join with `+` or `Text.assemble`."""
    return Text(printable(value), style)


def broken(text: Text, width: int) -> Text:
    """Into lines, if it is Chinese: rich breaks only at spaces."""
    if not re.search(f"[{_WIDE}]", text.plain):
        return text
    starts = [0]
    for piece in _UNBROKEN.finditer(text.plain):
        if piece.start() > starts[-1] and cell_len(text.plain[starts[-1] : piece.end()]) > width:
            starts.append(piece.start())
    lines = text.divide(starts[1:])
    for line in lines:
        line.rstrip()
    return text.blank_copy("\n").join(lines)


class _LiteralConsole(Console):
    def render(self, renderable: RenderableType, options: ConsoleOptions | None = None) -> Iterable[Segment]:
        text = styled(renderable) if isinstance(renderable, str) else renderable
        if isinstance(text, Text) and options and not options.no_wrap:
            text = broken(text, options.max_width)
        return super().render(text, options)

    def render_str(self, text: str, **options: Any) -> Text:
        return styled(text, options.get("style") or "")


def console(*, stderr: bool = False) -> Console:
    """Any string that it prints, in a table too, is literal and one line: there is no markup."""
    stream = sys.stderr if stderr else sys.stdout
    if hasattr(stream, "reconfigure"):
        stream.reconfigure(errors="backslashreplace")  # a name may not fit the terminal's encoding
    return _LiteralConsole(stderr=stderr, markup=False, emoji=False, highlight=False)


def heading(out: Console, title: str) -> None:
    out.print()
    out.print(styled(title, "bold cyan"))


def table(*columns: str, right: tuple[str, ...] = ()) -> Table:
    """A light table whose long cells wrap. The columns named in `right` hold numbers."""
    made = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for name in columns:
        made.add_column(name, justify="right" if name in right else "left", overflow="fold")
    return made


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2, default=str))


def note(message: str) -> None:
    """A remark on stderr. It is not wrapped, so that a path or command in it can be copied."""
    console(stderr=True).print(message, soft_wrap=True)


def warn(message: str) -> None:
    console(stderr=True).print(styled(_("warning: "), "yellow") + styled(message), soft_wrap=True)


@contextmanager
def progress(doing: str) -> Iterator[Callable[..., None]]:
    """A passing bar on stderr, if that is a terminal. Yields `advance(share_done, doing=None)`."""
    out = console(stderr=True)
    if not out.is_terminal:
        yield lambda share, doing=None: None
        return

    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    label = TextColumn("{task.description}", markup=False)
    columns = (label, BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    with Progress(*columns, console=out, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(printable(doing), total=None)  # it pulses until a share is known

        def advance(share: float, doing: str | None = None) -> None:
            bar.update(task, total=1, completed=share, description=doing and printable(doing))

        yield advance
