"""`sacctmgr show transactions`: who changed which limit, and when.

2026-12-25T16:59:12|Modify Associations|root|(id_assoc=29)|grp_tres = if (id_assoc=29, '1001=16', grp_tres)
"""

import re
from collections import defaultdict

from waitlens.ingest.facts import Facts
from waitlens.ingest.reader import Reader
from waitlens.ingest.slurm.notes import Fields, note
from waitlens.ingest.slurm.site import columns
from waitlens.ingest.slurm.site.sacctmgr import association_key
from waitlens.ingest.slurm.site.times import moment
from waitlens.ingest.source import Source

# The database's columns, and what `show qos` and `show assoc` call them.
COLUMNS = {
    "grp_tres": "GrpTRES",
    "grp_jobs": "GrpJobs",
    "grp_tres_mins": "GrpTRESMins",
    "grp_tres_run_mins": "GrpTRESRunMins",
    "grp_wall": "GrpWall",
    "grp_jobs_accrue": "GrpJobsAccrue",
    "max_jobs_accrue": "MaxJobsAccrue",
    "max_jobs_accrue_pa": "MaxJobsAccruePA",
    "max_jobs_accrue_pu": "MaxJobsAccruePU",
    "max_tres_mins_pj": "MaxTRESMins",
    "max_tres_run_mins_pa": "MaxTRESRunMinsPA",
    "max_tres_run_mins_pu": "MaxTRESRunMinsPU",
    "max_jobs": "MaxJobs",
    "max_jobs_pa": "MaxJobsPA",
    "max_jobs_per_user": "MaxJobsPU",
    "max_tres_pa": "MaxTRESPA",
    "max_tres_pj": "MaxTRES",
    "max_tres_pn": "MaxTRESPerNode",
    "max_tres_pu": "MaxTRESPU",
    "max_wall_pj": "MaxWall",
    "max_wall_duration_per_job": "MaxWall",
    "priority": "Priority",
    "shares": "Share",
}
TITLES = {title.lower(): title for title in COLUMNS.values()}
_KINDS = {"QOS": "qos", "Associations": "assoc"}
_ASSIGNMENT = re.compile(r"`?(\w+)`? ?= ?(?:'([^']*)'|(-?\d+|NULL)\b)")
# A list of resources is set once for each row that changes: grp_tres = if (id_assoc=9, '1001=6', grp_tres)
_CHOICE = re.compile(r"(\w+) ?= ?if ?\(\w+=(\d+), ?'([^']*)', ?\w+\)")
_TARGET = re.compile(r"(?:id_assoc|name)='?([^'\s()|]+)")
_VALUE = re.compile(r"\d{0,18}|,?(?:\d+=-?\d{1,20},?)+")


def _read(source: Source, facts: Facts) -> None:
    times, from_the_beginning = [], False

    def use(line: int, row: Fields) -> bool:
        nonlocal from_the_beginning
        at = moment(row["time"], source)
        if at is None:
            raise ValueError("the row has no time")
        times.append(at)
        from_the_beginning |= row["action"] == "Add Clusters"
        verb, _, what = row["action"].partition(" ")
        if what not in _KINDS or verb not in ("Add", "Modify"):
            return False
        if any(row[name].endswith("+") for name in ("where", "info")):
            raise ValueError("fixed width cut the change short")
        said = {"at": at, "actor": row.get("actor"), "cluster": row.get("cluster"), "added": verb == "Add"}
        changes = _changes(_KINDS[what], row)
        for target, fields in changes.items():
            note(facts, "transaction", _KINDS[what], line, target=target, **said, **fields)
        return bool(changes)

    columns.each_row(source, facts, use)
    if not facts.rejected:
        facts.provides.add("limit_history")
        facts.covered_from = None if from_the_beginning else min(times, default=None)


def _changes(kind: str, row: Fields) -> dict[str, dict[str, object]]:
    """By QOS name or association id: the limits that were set, and for a new association whose it is."""
    assigned = {name: text or bare for name, text, bare in _ASSIGNMENT.findall(_CHOICE.sub("", row["info"]))}
    chosen: dict[str, dict[str, str]] = defaultdict(dict)  # by column, then by id
    for column, number, value in _CHOICE.findall(row["info"]):
        chosen[column][number] = value
    targets = _TARGET.findall(row["where"]) or [row["where"]]
    changes: dict[str, dict[str, object]] = {}
    for target in targets:
        values, unmatched = dict(assigned), False
        for column in chosen.keys() & COLUMNS.keys():
            by_id = chosen[column]
            if kind == "assoc":
                values |= {column: by_id[target]} if target in by_id else {}
            # A QOS is named in Where but numbered here, so its value is known only if all get the same.
            elif len(by_id) == len(targets) and len(set(by_id.values())) == 1:
                values[column] = next(iter(by_id.values()))
            else:
                unmatched = True
        limits = {title: _value(values[name]) for name, title in COLUMNS.items() if name in values}
        if limits or unmatched:
            changes[target] = {"fields": limits, "unmatched": unmatched}
            if "acct" in values:
                key = association_key(values["acct"], values.get("user", ""), values.get("partition", ""))
                changes[target] |= {"association": key, "parent": values.get("parent_acct")}
    return changes


def _value(text: str) -> str:
    if text in ("NULL", "-1"):
        return ""
    if not _VALUE.fullmatch(text):
        raise ValueError("a limit is neither a number nor like 1001=6")
    return text


READERS = (
    Reader(
        "sacctmgr show transactions",
        "changes to limits, and who made them",
        columns.has("time", "action", "where", "info"),
        _read,
        header=columns.header_line,
    ),
)
