"""A job's scheduling history: its phases, its place in the queue, who overtook it, and what each pass said."""

from dataclasses import replace
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from waitlens.diagnosis.job import Life
from waitlens.model.stretch import Stretch
from waitlens.store.reads import around
from waitlens.timeline import line
from waitlens.timeline.intervals import union

_PLACES = 24
_OVERTAKERS = 200


class Skips(NamedTuple):
    """Recorded passes that left it waiting, and gave the same answer."""

    began_at: int
    ended_at: int
    passes: int
    rule: str | None
    detail: str | None
    source: str | None
    line: int | None


def phases(life: Life) -> list[Stretch]:
    """Its stretches, joined where only their evidence differs."""
    runs = (
        list(run) for _, run in groupby(life.stretches, attrgetter("attempt", "segment", "cause", "rule"))
    )
    return [phase for run in runs if (phase := replace(run[0], ended_at=run[-1].ended_at)).seconds]


def places(life: Life, points: int = _PLACES) -> list[line.Place]:
    """Among the waiting jobs of its queue, at times spread evenly over the stretches in which it stood in line."""
    total = sum(stretch.seconds for stretch in life.competing)
    offsets = sorted({(total - 1) * point // (points - 1) for point in range(points)}, reverse=True)
    times, passed = [], 0
    for stretch in life.competing if total else ():
        while offsets and offsets[-1] < passed + stretch.seconds:
            times.append(stretch.began_at + offsets.pop() - passed)
        passed += stretch.seconds
    return line.places(life.site, life.waits, times) if times and not life.others_are_hidden else []


def overtakers(life: Life) -> list[around.Overtaker]:
    """Jobs of its queue that came later and started while it stood in line. The largest are listed."""
    if not (stretches := life.competing):
        return []
    held = union((each.began_at, each.ended_at) for each in stretches if each.segment == "admission")
    return around.overtakers(
        life.store, life.job, (stretches[0].began_at, stretches[-1].ended_at), held, _OVERTAKERS
    )


def skips(life: Life) -> list[Skips]:
    skipped = (event for event in life.events if event.kind == "skipped")
    runs = (list(run) for _, run in groupby(skipped, attrgetter("rule", "detail")))
    return [
        Skips(
            first.happened_at,
            run[-1].happened_at,
            len(run),
            first.rule,
            first.detail,
            first.source,
            first.line,
        )
        for run in runs
        for first in run[:1]
    ]
