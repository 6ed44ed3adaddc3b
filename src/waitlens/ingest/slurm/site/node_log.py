"""A slurmd log: when slow prologs and epilogs ended. Quick ones log nothing.

[2026-12-25T16:58:37.667] epilog for job 5273 ran for 90 seconds
"""

import re
from pathlib import PurePath

from waitlens.ingest.facts import Facts
from waitlens.ingest.reader import Reader
from waitlens.ingest.slurm.site.log_lines import dated_lines, is_log
from waitlens.ingest.source import Source
from waitlens.model.records import Event

_TELLING = re.compile(
    r"slurmd (?:version|started)|Launching batch job \d|launch task \S+ request from|log for [Jj]ob.* ran for"
)
_SCRIPT = re.compile(r"\b(prolog|epilog) for (?:job |JobId=)(\d+) ran for \d+ seconds")
_KINDS = {"prolog": "process_started", "epilog": "released"}
_OWN_NAME = re.compile(r"\*\*\* (?:JOB|STEP) \S+ ON (\S+) CANCELLED")
_NODE = r"(?![\w-]*20\d\d-?\d\d|log\d)([A-Za-z][\w-]*\d[\w-]*?)"  # has a digit, and is not a date
_IN_PATH = re.compile(
    rf"(?:^|/)(?:slurmd(?:\.log)?[-_.]{_NODE}|{_NODE}[-_./]slurmd|{_NODE}(?=\.log))(?:\.log[^/]*|\.txt)?$"
)
_STARTED = re.compile(r"slurmd started on .* ([+-]\d\d)(\d\d)$", re.MULTILINE)


def _read(source: Source, facts: Facts) -> None:
    node = _node(source)
    nameless = False
    for frame in dated_lines(source, facts, ["log for job ", "log for JobId="]):
        for line, at, host, text in frame.iter_rows():
            if not (script := _SCRIPT.search(text)):
                continue
            facts.use_skipped()
            where = host.partition(".")[0] if host else node
            nameless |= where is None
            kind = _KINDS[script[1]]
            facts.add(
                Event(line=line, happened_at=at, kind=kind, job_id=script[2], node=where, detail=script[0])
            )
    if nameless:
        facts.remarks.append(
            "Nothing says which node wrote it, so a slow epilog counts for all of its job's nodes. "
            "Name the file slurmd-NODE.log."
        )
    facts.provides |= {"preparation", "release"}


def _node(source: Source) -> str | None:
    if said := _OWN_NAME.search(source.head):
        return said[1]
    named = _IN_PATH.search(f"{PurePath(source.label).parent.name}/{source.name}")
    return next(filter(None, named.groups())) if named else None


def _zone(source: Source) -> str | None:
    offsets = _STARTED.findall(source.head)
    return ":".join(offsets[-1]) if offsets else None


READERS = (
    Reader(
        "slurmd log",
        "slow prologs and epilogs",
        lambda s: is_log(s, "slurmd", _TELLING),
        _read,
        _zone,
        uses_name=True,
    ),
)
