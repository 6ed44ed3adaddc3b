"""The tables of sacctmgr and sshare: parsable (`-P`, `-p`) or fixed width."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass

from waitlens.ingest.facts import Facts
from waitlens.ingest.slurm.notes import Fields
from waitlens.ingest.source import Source

_RULER = re.compile(r"-+(?: +-+)+ *")
_SYNONYMS = {
    "parname": "parentname",
    "parent": "parentname",
    "shares": "share",
    "fairshare": "share",
    "assocs": "associations",
    "nodenames": "nodename",
    "nodes": "nodename",
    "start": "timestart",
    "end": "timeend",
    "grpsubmitjobs": "grpsubmit",
    "maxsubmitjobs": "maxsubmit",
    "grptresrunmin": "grptresrunmins",
    "minpriothreshold": "minpriothres",
    "maxtresminsperjob": "maxtresmins",
    "maxtresperjob": "maxtres",
    "maxwalldurationperjob": "maxwall",
    "maxtresperuser": "maxtrespu",
    "maxtresperaccount": "maxtrespa",
    "maxjobsperuser": "maxjobspu",
    "maxjobsperaccount": "maxjobspa",
}
_FREE_TEXT = ("reason", "info")  # may hold the delimiter
_OF_JOBS = re.compile(r"job_?(?:id|name)|submit|queued|created")


@dataclass(frozen=True)
class Header:
    line: int
    text: str
    names: list[str]
    spans: list[tuple[int, int]] | None  # None: parsable

    def split(self, line: str) -> Fields:
        """Only an account keeps its indent, which shows the tree. Raises ValueError."""
        cells = [line[start:end] for start, end in self.spans] if self.spans else self._cells(line)
        return {
            name: cell.rstrip() if name == "account" else cell.strip()
            for name, cell in zip(self.names, cells, strict=True)
        }

    def _cells(self, line: str) -> list[str]:
        if "where" in self.names:  # of a transaction: (id_assoc=9 || id_assoc=10)
            line = line.replace(" || ", " OR ")
        cells = (line.rstrip().removesuffix("|") if self.text.endswith("|") else line).split("|")
        extra = len(cells) - len(self.names)
        free = next((index for index, name in enumerate(self.names) if name in _FREE_TEXT), None)
        if extra > 0 and free is not None:
            cells[free : free + extra + 1] = ["|".join(cells[free : free + extra + 1])]
        elif extra:
            raise ValueError(f"the row has {len(cells)} fields and the header {len(self.names)}")
        return cells


def header(source: Source) -> Header | None:
    lines = [line.rstrip() for line in source.head[:20_000].split("\n")[:6]]
    for number, (line, below) in enumerate(zip(lines, [*lines[1:], ""], strict=True), 1):
        if _RULER.fullmatch(below):
            spans = [dashes.span() for dashes in re.finditer("-+", below)]
            return Header(number, line, [_name(line[start:end]) for start, end in spans], spans)
        if re.fullmatch(r"[\w ]+(?:\|[\w ]+)+\|?", line.replace("||", "|")):
            return Header(number, line, [_name(cell) for cell in line.removesuffix("|").split("|")], None)
    return None


def header_line(source: Source) -> str | None:
    found = header(source)
    return found.text if found else None


def _name(title: str) -> str:
    name = title.replace(" ", "").lower()
    return _SYNONYMS.get(name, name)


def has(*needed: str, one_of: Collection[str] = ()) -> Callable[[Source], bool]:
    """Claims a table that has these columns and lists no jobs."""

    def claims(source: Source) -> bool:
        names = set(found.names) if (found := header(source)) else set()
        if any(map(_OF_JOBS.match, names)):
            return False
        return names >= set(needed) and (not one_of or bool(names & set(one_of)))

    return claims


def each_row(
    source: Source, facts: Facts, use: Callable[[int, Fields], bool], whole: Collection[str] = ()
) -> list[str]:
    """Hands each row to `use`, which says whether it was of use. Returns the columns.

    A row is rejected if `use` raises ValueError, or if fixed width cut one of the `whole` columns.
    """
    head = header(source)
    assert head, "the reader claimed the file by its header"
    for number, line in source.lines():
        if (
            number <= head.line
            or not line.strip("| ")
            or line.rstrip() == head.text
            or _RULER.fullmatch(line)
        ):
            facts.skipped += 1
            continue
        try:
            row = head.split(line)
            if head.spans and (cut := [name for name in whole if row.get(name, "").endswith("+")]):
                raise ValueError(f"fixed width cut its {cut[0]} short")
            used = use(number, row)
        except ValueError as error:
            facts.reject(number, f"{error}. Export it again with -P")
            continue
        facts.used += used
        facts.skipped += not used
    return head.names
