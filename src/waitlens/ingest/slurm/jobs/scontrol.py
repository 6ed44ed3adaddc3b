"""`scontrol show job`, one job to a paragraph or (`-o`) to a line.

JobId=41 JobName=train UserId=ada(1001) Priority=4000 JobState=PENDING Reason=Resources ... TresPerNode=gres/gpu:8
"""

import re
from collections.abc import Iterator

from waitlens.ingest.facts import Facts
from waitlens.ingest.lines import paragraphs
from waitlens.ingest.reader import Reader
from waitlens.ingest.slurm.hostlist import NO_NODES
from waitlens.ingest.slurm.jobs.columns import Row
from waitlens.ingest.slurm.jobs.controller import as_of_now, described, pairs, sharing, value
from waitlens.ingest.slurm.jobs.listing import Listing
from waitlens.ingest.slurm.jobs.options import spelled
from waitlens.ingest.source import Source

_OPENING = re.compile(r"^ *JobId=[0-9]+ (?:(?:Array|Het)\w+=\S+\s+)*(?:Job)?Name=", re.MULTILINE)
_EMPTY = "No jobs in the system"


def _claims(source: Source) -> bool:
    return bool(_OPENING.search(source.head[:4096])) or source.head.strip() == _EMPTY


def read(source: Source, facts: Facts) -> None:
    listing = Listing(source, facts, is_live=True)
    listing.add_rows(_rows(source, facts))
    listing.finish()


def _rows(source: Source, facts: Facts) -> Iterator[tuple[int, Row]]:
    for number, lines in paragraphs(source, "JobId=", facts):
        fields = pairs("\n".join(lines), "JobName", r"(?:HetJobIdSet|UserId)")
        if {"JobState", "SubmitTime", "NumNodes"} <= fields.keys():
            facts.used += len(lines) - 1
            yield number, as_of_now(_row(fields))
        else:
            facts.skipped += len(lines) - 1
            facts.reject(number, "the job lacks JobState, SubmitTime or NumNodes; it may have been cut short")


def _row(fields: dict[str, str]) -> Row:
    def get(key: str) -> str | None:
        return value(fields.get(key))

    row = described(fields)
    placed = row["nodelist"] != NO_NODES
    # Until 23.02 there was one list: the request while the job waited, and then what it got.
    asked = get("ReqTRES") or (None if placed else get("TRES"))
    held = (get("AllocTRES") or get("TRES")) if placed else None
    options = {
        "nodelist": get("ReqNodeList"),
        "exclude": get("ExcNodeList"),
        "dependency": get("Dependency"),
        "nodes": "-" in fields["NumNodes"] and fields["NumNodes"],
        "ntasks": (not placed or get("TresPerTask")) and get("NumTasks"),
        "gpus": get("TresPerJob"),
        "gpus-per-task": "gres" in (get("TresPerTask") or "") and get("TresPerTask"),
        "array": get("ArrayTaskThrottle") and f"%{get('ArrayTaskThrottle')}",
        "exclusive": sharing(get("Exclusive"), get("OverSubscribe")),
        "mem": get("MinMemoryNode") == "0" and "0",
        "threads-per-core": (get("ReqB:S:C:T") or "").endswith(":1") and "1",
        "gres-flags": get("GresEnforceBind") == "Yes" and "enforce-binding",
        "contiguous": get("Contiguous") == "1",
        "switches": get("Switches"),
        "prefer": get("Prefer"),
        "nice": get("Nice"),
    }
    is_unmodelled = any(map(get, ("TresPerSocket", "BurstBuffer", "Network", "MCS_label"))) or (
        fields.get("MinTmpDiskNode", "0") != "0" or "|" in fields.get("Licenses", "")
    )
    return row | {
        "jobname": fields.get("JobName") or fields.get("Name"),
        "priority": get("Priority"),
        "reason": (get("Reason") or "").replace(",_", ", "),
        "restarts": get("Restarts"),
        "elapsed": get("RunTime"),
        "seen": get("LastSchedEval"),
        "flags": get("Scheduler"),
        "reservation": get("Reservation"),
        "constraints": get("Features"),
        "nnodes": get("NumNodes"),
        "ncpus": get("NumCPUs"),
        "reqtres": asked,
        "alloctres": held,
        "licenses": get("LicensesAlloc") or get("Licenses"),
        "segmentsize": get("SegmentSize"),
        "accruing": get("AccrueTime"),
        "complete": "yes" if "ReqNodeList" in fields and not is_unmodelled else None,
        "reqgres": get("TresPerNode") or get("Gres"),
        "allocgres": get("TresPerNode") or get("Gres"),
        "options": spelled(options),
    }


READER = Reader("scontrol-job", "`scontrol show job`, with or without -o", _claims, read)
