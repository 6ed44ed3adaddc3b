"""A job's place among the waiting jobs of its queue."""

from typing import Any

from waitlens.model.stretch import Stretch
from waitlens.store.reads import waiting
from waitlens.timeline import line
from waitlens.timeline.site import Site


def places(site: Site, job_no: int, in_line: list[Stretch], points: int) -> list[dict[str, Any]]:
    """At times spread evenly over the stretches in which it stood in line."""
    times = _spread(in_line, points)
    found = line.places(site, waiting.of_job(site.store, job_no), times) if times else []
    return [place._asdict() for place in found]


def _spread(stretches: list[Stretch], points: int) -> list[int]:
    total = sum(stretch.seconds for stretch in stretches)
    offsets = sorted({(total - 1) * point // (points - 1) for point in range(points)}, reverse=True)
    times, passed = [], 0
    for stretch in stretches if total else ():
        while offsets and offsets[-1] < passed + stretch.seconds:
            times.append(stretch.began_at + offsets.pop() - passed)
        passed += stretch.seconds
    return times
