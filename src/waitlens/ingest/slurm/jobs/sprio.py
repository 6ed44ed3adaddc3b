"""`sprio`: each pending job's priority at one moment, and what it is made of.

JOBID PARTITION  PRIORITY  SITE  AGE  FAIRSHARE  JOBSIZE  PARTITION  QOS  NICE  TRES
 5206 gpu            8040     0   40          0        0          0 8000     0
"""

import re

from waitlens.ingest.facts import Facts
from waitlens.ingest.reader import Reader
from waitlens.ingest.slurm.jobs import aligned
from waitlens.ingest.source import Source
from waitlens.model.records import Event
from waitlens.model.resources import packed

_FACTORS = {
    "AGE": "age",
    "FAIRSHARE": "fair_share",
    "JOBSIZE": "size",
    "PARTITION again": "queue",
    "QOS": "qos",
    "ASSOC": "tenant",
    "SITE": "site",
    "NICE": "nice",
    "TRES": "resources",
}


def _header(source: Source) -> str | None:
    return aligned.find_header(
        source,
        lambda words: (
            {"JOBID", "PRIORITY"} <= words and bool(words & {"SITE", "AGE", "FAIRSHARE", "JOBSIZE"})
        ),
    )


def read(source: Source, facts: Facts) -> None:
    taken_at = aligned.taken_at(source)
    for number, cells in aligned.rows(source, _header(source) or "", facts):
        try:
            priority = float(cells["PRIORITY"])
        except (KeyError, ValueError):
            facts.reject(number, "PRIORITY is not a number; check that the row is whole")
            continue
        if taken_at is None:
            facts.skipped += 1
            continue
        facts.used += 1
        facts.add(
            Event(
                line=number,
                job_id=cells["JOBID"].partition("+")[0],
                happened_at=taken_at,
                kind="priority_seen",
                value=priority,
                factors=_made_of(cells),
            )
        )
    facts.saw_clock(taken_at)
    if taken_at is None:
        facts.remarks.append(
            "sprio does not say when it ran, so it was not used; give the time with --as-of."
        )


def _made_of(cells: dict[str, str]) -> str | None:
    """Points by factor. Those for resources are a list, and nice is taken off."""
    points = {
        factor: sum(map(float, re.findall(r"(?:^|=)(-?[0-9]+(?:\.[0-9]+)?)(?=,|$)", cells.get(heading, ""))))
        for heading, factor in _FACTORS.items()
    }
    return packed({factor: -n if factor == "nice" else n for factor, n in points.items() if n})


READER = Reader(
    "sprio",
    "`sprio`, as events of the jobs",
    lambda source: _header(source) is not None,
    read,
    header=_header,
)
