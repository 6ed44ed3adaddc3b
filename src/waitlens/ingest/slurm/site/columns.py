"""The columns of sacctmgr and sshare, which print them parsable (`-P`, `-p`) or in fixed width."""

import re
from collections.abc import Callable, Collection

from waitlens.ingest.facts import Facts
from waitlens.ingest.slurm import table
from waitlens.ingest.slurm.notes import Fields
from waitlens.ingest.source import Source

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
_OF_JOBS = re.compile(r"job_?(?:id|name)|submit|queued|created")


def header(source: Source) -> table.Table | None:
    def is_sacctmgrs(found: table.Table) -> bool:
        is_printed = bool(found.ruler or found.delimiter) and not found.is_saved
        names = list(filter(None, found.names))
        return is_printed and len(names) > 1 and all(re.fullmatch(r"[\w+ ]+", name) for name in names)

    return table.find(source, is_sacctmgrs, _SYNONYMS)


def header_line(source: Source) -> str | None:
    return found.header if (found := header(source)) else None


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
) -> tuple[str, ...]:
    """Hands each row to `use`, which says whether it was of use. Returns the columns.

    A row is rejected if `use` raises ValueError, or if fixed width cut one of the `whole` columns.
    """
    head = header(source)
    assert head, "the reader claimed the file by its header"
    for number, row in table.rows(head, source, facts):
        try:
            if head.ruler and (cut := [name for name in whole if row.get(name, "").endswith("+")]):
                raise ValueError(f"fixed width cut its {cut[0]} short")
            used = use(number, row)
        except ValueError as error:
            facts.reject(number, f"{error}. Export it again with -P")
            continue
        facts.used += used
        facts.skipped += not used
    return head.names
