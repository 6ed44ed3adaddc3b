"""`sprio`: each pending job's priority at one moment, and what it is made of.

JOBID PARTITION  PRIORITY  SITE  AGE  FAIRSHARE  JOBSIZE  PARTITION  QOS  NICE  TRES
 5206 gpu            8040     0   40          0        0          0 8000     0
"""

import re

from waitlens.ingest.facts import Facts
from waitlens.ingest.reader import Reader
from waitlens.ingest.slurm import table
from waitlens.ingest.slurm.jobs.times import taken_at
from waitlens.ingest.source import Source
from waitlens.model.records import Event
from waitlens.model.resources import packed

_FACTORS = {
    **{"age": "age", "fairshare": "fair_share", "jobsize": "size", "partition again": "queue", "qos": "qos"},
    **{"assoc": "tenant", "site": "site", "nice": "nice", "tres": "resources"},
}


def _table(source: Source) -> table.Table | None:
    def is_sprio(found: table.Table) -> bool:
        has_factors = not {"site", "age", "fairshare", "jobsize"}.isdisjoint(found.names)
        return has_factors and {"jobid", "priority"} <= set(found.names) and "JOBID" in (found.header or "")

    return table.find(source, is_sprio)


def read(source: Source, facts: Facts) -> None:
    layout, at = _table(source), taken_at(source)
    assert layout, "read is only called on a file that was claimed"
    for number, cells in table.rows(layout, source, facts):
        try:
            priority = float(cells["priority"])
        except (KeyError, ValueError):
            facts.reject(number, "PRIORITY is not a number; check that the row is whole")
            continue
        if at is None:
            facts.skipped += 1
            continue
        facts.used += 1
        facts.add(
            Event(
                line=number,
                job_id=cells["jobid"].partition("+")[0],
                happened_at=at,
                kind="priority_seen",
                value=priority,
                factors=_made_of(cells),
            )
        )
    facts.saw_clock(at)
    if at is None:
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
    lambda source: _table(source) is not None,
    read,
    header=lambda source: found.header if (found := _table(source)) else None,
)
