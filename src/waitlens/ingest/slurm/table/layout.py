"""Finds a table's header, and tells from it how the rows are laid out."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise

from waitlens.ingest.source import Source

AGAIN = " again"  # follows the name of a column that came before
CHATTER = r"^(?:[\s|-]*$|#|s(?:acct|acctmgr|queue|info|prio|share): |\w{3} \w{3} +\d+ \d\d:)"

_RULER = re.compile(r"-{2,}(?: +-+)+ *")
_SPREADSHEET = (";", "\t", ",")
_MOST_PREAMBLE = 20  # lines of prompt and warnings that a pasted file may begin with
_LONGEST_HEAD = 30_000


@dataclass(frozen=True)
class Table:
    names: tuple[str, ...]  # lower case, without spaces. After a trailing delimiter there is an empty one.
    first_row: int
    header: str | None = None
    delimiter: str | None = None  # None: its columns are padded
    is_saved: bool = False  # by a spreadsheet, which quotes what Slurm does not
    ruler: str | None = None  # dashes under each column

    @property
    def id_column(self) -> str | None:
        return next((name for name in ("jobid", "jobidraw") if name in self.names), None)

    def renamed(self, spell: Callable[[str], str]) -> "Table":
        return replace(self, names=_names(map(spell, (name.removesuffix(AGAIN) for name in self.names))))


def find(
    source: Source, accepts: Callable[[Table], bool], synonyms: Mapping[str, str] | None = None
) -> Table | None:
    """The first way to read one of its first lines as a header that is accepted."""
    names = synonyms or {}
    tables = (
        table.renamed(lambda name: names.get(name, name)) for table in _headers(source.head[:_LONGEST_HEAD])
    )
    return next(filter(accepts, tables), None)


def headerless(source: Source, headings: Sequence[str]) -> Table | None:
    """If its rows have as many columns as the user named."""
    lines = source.first_lines(200)
    rows, names = [line for line in lines[:-1] or lines if line.strip()], _names(map(_name, headings))
    fitting = [row for row in rows if row.count("|") >= len(names) - 1]
    if len(fitting) * 2 > len(rows):
        trailing = all(row.endswith("|") and row.count("|") >= len(names) for row in fitting)
        return Table((*names, "") if trailing else names, 1, delimiter="|")
    inked = (any(row[at : at + 1].strip() for row in rows) for at in range(max(map(len, rows), default=0)))
    ruler = "".join("-" if ink else " " for ink in inked)
    return Table(names, 1, ruler=ruler) if len(ruler.split()) == len(names) else None


@lru_cache(maxsize=4)
def _headers(head: str) -> tuple[Table, ...]:
    lines = [*head.split("\n", _MOST_PREAMBLE + 2)[: _MOST_PREAMBLE + 2], ""]
    worded = (
        (number, *pair) for number, pair in enumerate(pairwise(lines), 1) if not re.search(r"\d{4}", pair[0])
    )
    return tuple(table for number, line, below in worded for table in _layouts(line, below, number))


def _layouts(line: str, below: str, number: int) -> Iterator[Table]:
    if _RULER.fullmatch(below):
        headings = (line[slice(*dashes.span())] for dashes in re.finditer("-+", below))
        yield Table(_names(map(_name, headings)), number + 2, line, ruler=below)
        return
    marks = set(re.findall(r'[^\w\s%"():/]+', line))
    for delimiter in dict.fromkeys((*(marks if len(marks) == 1 else ()), "|", *_SPREADSHEET)):
        if delimiter in line:
            is_saved = delimiter in _SPREADSHEET or '"' in line
            yield Table(_names(map(_name, line.split(delimiter))), number + 1, line, delimiter, is_saved)
    yield Table(_names(map(_name, line.split())), number + 1, line)


def _name(heading: str) -> str:
    """`JobName%30`, `Par Name` and `jobname` are as sacct takes them."""
    return heading.strip().strip('"').partition("%")[0].replace(" ", "").lower()


def _names(names: Iterable[str]) -> tuple[str, ...]:
    seen: dict[str, None] = {}
    listed = []
    for name in names:
        listed.append(name + AGAIN if name and name in seen else name)
        seen[name] = None
    return tuple(listed)
