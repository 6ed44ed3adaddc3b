"""A table's cells by field, as the values that they stand for."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import polars as pl

from waitlens.ingest.distinct import each_distinct
from waitlens.ingest.facts import Doubt, Facts
from waitlens.ingest.source import Source
from waitlens.ingest.tables import quantities
from waitlens.ingest.tables.columns import SEPARATORS
from waitlens.ingest.tables.delimited import SAMPLE_ROWS, Header
from waitlens.ingest.tables.grid import cell_batches
from waitlens.ingest.tables.mapping import Mapping, unused
from waitlens.ingest.tables.names import SECTIONS, UNITS
from waitlens.ingest.tables.shapes import shape_of
from waitlens.ingest.written_times import spreadsheet_days

_RULING = r"^[-=+:]+$"  # the line below the titles of a printed table
_LARGEST = 1e15
_LEAST_PER_CPU, _MOST_PER_CPU = 40, 2**25  # megabytes


def batches_of(source: Source, header: Header, mapping: Mapping, facts: Facts) -> Iterator[pl.DataFrame]:
    """The cells for one Table each. A time of day gets its date."""
    dated = {column.position: column.day.position for column in mapping.values() if column.day}
    wanted = [*(column.position for column in mapping.values()), *dated.values()]
    for cells in cell_batches(source, header, wanted, facts):
        yield cells.with_columns(
            pl.when(pl.col(str(clock)).str.contains(r"\d"))
            .then(
                spreadsheet_days(pl.col(str(day))).str.replace(r"[ T]00:00:00(\.0+)?$", "").fill_null("")
                + " "
                + pl.col(str(clock)).str.replace("^1899-12-3[01] ", "")
            )
            .alias(str(clock))
            for clock, day in dated.items()
        ).drop({str(day) for day in dated.values()})


class Table:
    """A cell that cannot be read costs its row if the field is essential, and else only itself."""

    def __init__(
        self,
        source: Source,
        header: Header,
        mapping: Mapping,
        facts: Facts,
        cells: pl.DataFrame | None = None,
    ) -> None:
        self.source, self.header, self.mapping, self.facts = source, header, dict(mapping), facts
        self._cells = pl.concat(batches_of(source, header, mapping, facts)) if cells is None else cells
        self.lines = self._cells["line"]
        self._lost: dict[str, pl.Series] = {}
        cell = pl.exclude("line")
        self._values = self._cells.select(pl.when(~cell.str.contains(quantities.NO_VALUE)).then(cell))
        self._faults = pl.repeat(None, self.lines.len(), dtype=pl.String, eager=True)
        self.skip(
            self._cells.select(pl.all_horizontal(cell.str.contains(_RULING).fill_null(True))).to_series()
        )
        self._take_units_row()

    def _take_units_row(self) -> None:
        """A row of units under the titles: "GB", "(min)"."""
        cells = {name: self.text(name).first() for name in self.mapping}
        words = {name: str(cell).strip("()[]（） ").lower() for name, cell in cells.items() if cell}
        units = {name: quantities.UNIT_OF[word] for name, word in words.items() if word in quantities.UNIT_OF}
        if units and not any(character.isdigit() for word in words.values() for character in word):
            for name, unit in units.items():
                if unit in UNITS.get(name, ()) and not self.mapping[name].unit:
                    self.mapping[name] = replace(self.mapping[name], unit=unit)
            self.skip(self.lines == self.lines[0])

    def skip(self, rows: pl.Series) -> None:
        keep = ~rows.fill_null(False)
        self.facts.skipped += keep.len() - int(keep.sum())
        self._cells, self._values = self._cells.filter(keep), self._values.filter(keep)
        self.lines, self._faults = self.lines.filter(keep), self._faults.filter(keep)

    def is_total(self, name: str) -> pl.Series:
        return self.text(name).str.contains(r"(?i)^(totals?|sum|average|mean|合计|总计|平均)\W*$")

    def refuse(self, rows: pl.Series, reason: str) -> None:
        """Mark rows for `sound_rows` to reject. A row's first fault is the one reported."""
        self._faults = self._faults.set(rows.fill_null(False) & self._faults.is_null(), reason)

    def refuse_backwards(self, began: pl.Series, ended: pl.Series) -> None:
        self.refuse(ended < began, "It ends before it began. Check the zones of both columns.")

    def lacks(self, said: str, section: str, *names: str) -> None:
        """Says that no column has these fields. It is a doubt while a column is left that a map could name."""
        if any(column.title for column in unused(self.header.columns, self.mapping)):
            self.facts.doubts.append(Doubt(said, section, dict.fromkeys(names)))
        else:
            self.facts.remarks.append(said)

    def sound_rows(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The frame with its line numbers, less the rows that were refused, which are rejected now."""
        refused = self._faults.is_not_null()
        for line, reason in zip(self.lines.filter(refused), self._faults.filter(refused), strict=True):
            self.facts.reject(line, reason)
        return frame.with_columns(line=self.lines).filter(~refused)

    def describe(self, section: str, kind: str | None = None) -> None:
        """Tells how each column was read, and which were not. `section` is that of a map."""
        pairs = ", ".join(
            f"{name} = "
            + " + ".join(f'"{part.title}"' for part in (column.day, column) if part)
            + (f" in {unit}" if (unit := column.zone or column.unit) not in (None, "whole") else "")
            for name, column in self.mapping.items()
        )
        ignored = [column.title for column in unused(self.header.columns, self.mapping) if column.title]
        subject = f'"{self.header.sheet}" is read' if self.header.sheet else "Read"
        rest = f" Not used: {', '.join(ignored)}." if ignored else ""
        self.facts.remarks.insert(0, f"{subject} as {kind or section}, with {pairs}.{rest}")
        guesses = {name: column.title for name, column in self.mapping.items() if column.chosen_by == "guess"}
        if guesses:
            said = ", ".join(f'{name} = "{title}"' for name, title in guesses.items())
            self.facts.doubts.append(Doubt(f"Only the values suggest {said}.", section, guesses))
        self.facts.columns_read[section] = {
            name: column.title for name, column in self.mapping.items() if name in SECTIONS[section].titles
        }

    def move(self, name: str, meaning: str, is_guess: bool = False) -> None:
        """The values show that a column means another field, unless the user has said otherwise."""
        if name in self.mapping and self.mapping[name].chosen_by != "map":
            column = self.mapping.pop(name)
            self.mapping.setdefault(meaning, replace(column, chosen_by="guess") if is_guess else column)

    def written(self, name: str) -> pl.Series:
        """The cells as they are; all null for a field that has no column."""
        return self._column(self._cells, name)

    def _column(self, cells: pl.DataFrame, name: str) -> pl.Series:
        if name not in self.mapping:
            return pl.repeat(None, self.lines.len(), dtype=pl.String, eager=True)
        return cells[str(self.mapping[name].position)]

    def text(self, name: str) -> pl.Series:
        return self._column(self._values, name)

    def figures(self, name: str) -> pl.Series:
        """As `text`, with full-width digits and punctuation made plain."""
        return _normalized(self.text(name), "NFKC")

    def label(self, name: str) -> pl.Series:
        """An id or a name, less the ".0" that a data frame or a spreadsheet gave a whole number."""
        return _normalized(self.text(name), "NFC").str.replace(r"^(\d+)[.,]0{1,2}$", "$1")

    def words(self, name: str) -> pl.Series:
        return self.label(name).str.extract_all(rf"""[^{SEPARATORS}\s\[\]'"]+""")

    def number(self, name: str) -> pl.Series:
        texts = self.figures(name).str.strip_suffix("%").str.strip_chars_end()
        return quantities.numbers(texts, quantities.decimal_mark(texts) or self._assumed_mark(name))

    def is_numeric(self, name: str) -> bool:
        """Also of a field that has no column."""
        return (
            2 * self.figures(name).str.contains(r"^[-+]?[\d.,\s]+([eE][+-]?\d+)?$").sum()
            >= self.text(name).count()
        )

    def _assumed_mark(self, name: str) -> str:
        """For a column that shows nothing clearer than 1,234: the other columns' mark, else the usual one."""
        unclear = self.figures(name).filter(self.figures(name).str.contains(quantities.MAYBE_GROUPED))
        if unclear.is_empty():
            return "."
        shown = quantities.decimal_mark(pl.concat(self._values.head(SAMPLE_ROWS).get_columns()))
        mark = shown or ("," if self.header.delimiter == ";" else ".")
        remark = f'In "{self.mapping[name].title}", {unclear[0]} is read with "{mark}" as the decimal mark.'
        if not shown and remark not in self.facts.remarks:
            self.facts.remarks.append(remark)
        return mark

    def amount(self, name: str, sizes: dict[str, float], essential: bool = False) -> pl.Series:
        """A count, a duration or a size, in the unit of `sizes`. -1 means "not known"."""
        if name not in self.mapping:
            return self.written(name).cast(pl.Float64)
        texts, plain = self.figures(name), self.number(name)

        def parse(text: str) -> float | None:
            amount = quantities.with_units(text, sizes)
            return shape_of(text).gpus if amount is None and "gpus" in name else amount

        spelled = each_distinct(without(texts, plain.is_not_null()), parse, pl.Float64())
        values = (plain * sizes.get(self.mapping[name].unit or "", 1)).fill_null(spelled)
        values = without(values, ~values.is_between(0, _LARGEST))
        self.unreadable(
            name, texts.is_not_null() & values.is_null() & plain.ne_missing(-1), "an amount", essential
        )
        return values

    def memory(self, name: str, cpus: pl.Series) -> pl.Series:
        """Megabytes. Bare numbers are those too, unless no job or node could have so little or so much for each CPU."""
        if name in self.mapping and not self.mapping[name].unit:
            each = (self.number(name).replace(0, None) / cpus.replace(0, None)).median()
            if isinstance(each, float) and not _LEAST_PER_CPU < each < _MOST_PER_CPU:
                unit = "gb" if each <= _LEAST_PER_CPU else "bytes"
                self.mapping[name] = replace(self.mapping[name], unit=unit)
                said = f'"{self.mapping[name].title}" has no unit, and its values suggest {unit}.'
                self.facts.doubts.append(Doubt(said, "units", {name: unit}))
        return self.amount(name, quantities.MEGABYTES)

    def lost(self, name: str) -> pl.Series:
        """The rows in which the field has been found unreadable."""
        return self._lost.get(name, pl.repeat(False, self.lines.len(), eager=True))

    def unreadable(self, name: str, rows: pl.Series, what: str, essential: bool) -> None:
        if not rows.any():
            return
        title, self._lost[name] = self.mapping[name].title, rows.fill_null(False)
        if essential:
            self.refuse(rows, f'"{title}" is not {what}. Mend the cell, or choose another column with --map.')
        else:
            for line in self.lines.filter(rows):
                self.facts.lose(line, title, f"It is not {what}, and was left empty.")


def _normalized(texts: pl.Series, form: Literal["NFC", "NFKC"]) -> pl.Series:
    return texts.str.normalize(form) if texts.str.contains(r"[^\x00-\x7f]").any() else texts


def without(values: pl.Series, rows: pl.Series) -> pl.Series:
    return values.set(rows.fill_null(False), None)
