"""The answer to a query, as a table, CSV or JSON."""

import csv
import json
import math
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from itertools import islice
from typing import Any

from rich.cells import cell_len

from waitlens.model.cells import disarmed, printable
from waitlens.model.wording import count
from waitlens.report.terminal import console, note, styled, table

Rows = Iterable[Sequence[Any]]

_MOST_ROWS_SHOWN = 1_000
_WIDEST_UNWRAPPED = 30  # a longer cell may wrap


def plain(value: Any) -> Any:
    """As JSON has it: times in ISO 8601, durations in seconds, and null for what is not a number."""
    match value:
        case None | bool() | int() | str():
            return value
        case float() | Decimal():
            return float(value) if math.isfinite(value) else None
        case date() | time():
            return value.isoformat()
        case timedelta():
            return value.total_seconds()
        case list() | tuple():
            return [plain(item) for item in value]
        case dict():
            return {str(key): plain(item) for key, item in value.items()}
    return str(value)


def print_json_rows(columns: Sequence[str], rows: Rows) -> None:
    names, opening = _distinct(columns), "["
    for row in rows:
        sys.stdout.write(f"{opening}\n  {json.dumps(dict(zip(names, map(plain, row), strict=True)))}")
        opening = ","
    print("[]" if opening == "[" else "\n]")


def print_csv_rows(columns: Sequence[str], rows: Rows) -> None:
    def cell(value: Any) -> Any:
        value = plain(value)
        if isinstance(value, list | dict):
            value = json.dumps(value, ensure_ascii=False)
        if not isinstance(value, str):
            return value
        return printable(disarmed(value)) if on_terminal else disarmed(value)

    on_terminal = sys.stdout.isatty()
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # whatever the locale
    writer = csv.writer(sys.stdout)
    writer.writerow(map(cell, columns))
    writer.writerows(map(cell, row) for row in rows)


def show_rows(columns: Sequence[str], rows: Rows) -> None:
    """A table, or where that would not fit the terminal, one block per row."""
    shown = list(islice(rows, _MOST_ROWS_SHOWN + 1))
    cells = [[_text(value) for value in row] for row in shown[:_MOST_ROWS_SHOWN]]
    widths = [max(map(cell_len, column)) for column in zip(columns, *cells, strict=True)]
    out = console()
    if cells and sum(min(width, _WIDEST_UNWRAPPED) + 2 for width in widths) - 2 > out.width:
        margin = max(map(len, columns))
        for row in cells:
            for name, cell in zip(columns, row, strict=True):
                out.print(styled(name.ljust(margin + 2), "bold") + styled(cell), soft_wrap=True)
            out.print()
    else:
        made = table(*columns, right=tuple(name for at, name in enumerate(columns) if _is_numeric(shown, at)))
        for column, width in zip(made.columns, widths, strict=True):
            column.no_wrap = width <= _WIDEST_UNWRAPPED
        for row in cells:
            made.add_row(*row)
        out.print(made)
    if len(shown) > _MOST_ROWS_SHOWN:
        note(f"These are the first {count(_MOST_ROWS_SHOWN, 'row')}. --csv and --json print them all.")


def _text(value: Any) -> str:
    value = plain(value)
    if isinstance(value, float):
        return f"{value:.12g}"
    if isinstance(value, bool | list | dict):
        return printable(json.dumps(value, ensure_ascii=False))
    return "" if value is None else printable(value)


def _is_numeric(rows: Sequence[Sequence[Any]], at: int) -> bool:
    return any(type(row[at]) in (int, float, Decimal) for row in rows)


def _distinct(columns: Sequence[str]) -> list[str]:
    """A join can give two columns one name, and an object would keep only the last."""
    seen: Counter[str] = Counter()
    names = []
    for name in columns:
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name}:{seen[name]}")
    return names
