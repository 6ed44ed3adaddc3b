"""The job completion log (jobcomp/filetxt): one line for each attempt that ended.

JobId=41 UserId=ada(1001) GroupId=lab(100) Name=train JobState=COMPLETED Partition=gpu ... SubmitTime=...
"""

import re
from collections.abc import Iterator

from waitlens.ingest.facts import Facts
from waitlens.ingest.reader import Reader
from waitlens.ingest.slurm.jobs.columns import Row
from waitlens.ingest.slurm.jobs.controller import described, pairs, value
from waitlens.ingest.slurm.jobs.listing import Listing
from waitlens.ingest.source import Source

_OPENING = re.compile(r"^JobId=[0-9]+ UserId=\S+ GroupId=.* JobState=", re.MULTILINE)


def read(source: Source, facts: Facts) -> None:
    listing = Listing(source, facts)
    listing.add_rows(_rows(source, facts))
    listing.finish(only_ended=True)


def _rows(source: Source, facts: Facts) -> Iterator[tuple[int, Row]]:
    for number, line in source.lines():
        fields = pairs(line, "Name", "JobState")
        if not line.strip():
            facts.skipped += 1
        elif not {"JobId", "SubmitTime", "EligibleTime"} <= fields.keys():
            facts.reject(
                number, "the line lacks JobId, SubmitTime or EligibleTime; it may have been cut short"
            )
        else:
            yield number, _row(fields)


def _row(fields: dict[str, str]) -> Row:
    row = described(fields)
    return row | {
        "state": "REQUEUED" if row["state"] == "PENDING" else row["state"],  # the state that it went on to
        "jobname": fields.get("Name"),
        "cluster": _known(fields.get("Cluster")),
        "reservation": value(fields.get("ReservationName")),
        "wckey": _known(fields.get("WcKey")),
        "nnodes": fields.get("NodeCnt"),
        "ncpus": fields.get("ProcCnt"),
        "reqtres": value(fields.get("Tres")),
    }


def _known(text: str | None) -> str | None:
    return None if text == "unknown" else value(text)


READER = Reader(
    "jobcomp", "Slurm's job completion log", lambda source: bool(_OPENING.search(source.head[:8192])), read
)
