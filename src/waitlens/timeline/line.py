"""A job's place among the waiting jobs of its queue."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

from waitlens.cluster.priority import Standing
from waitlens.store.reads import line
from waitlens.store.reads.waiting import WaitingAttempt, attempt_at
from waitlens.timeline.eras import Eras
from waitlens.timeline.site import Site


class Place(NamedTuple):
    at: int
    place: int  # 1 is the first
    waiting: int  # itself included
    submissions_ahead: int  # an array counts once
    top_priority: float | None  # of those ahead


def places(site: Site, attempts: list[WaitingAttempt], times: Sequence[int]) -> list[Place]:
    """Equal priorities go by submission, and a job that can never start is ahead of nobody."""
    eras, found = Eras(site), []
    for attempt in {(each := attempt_at(attempts, at)).attempt_no: each for at in times}.values():
        own_times = [at for at in times if attempt_at(attempts, at) is attempt]
        ages = any(eras.at(at).ageing.weight for at in own_times)
        rivals = line.rivals(site.store, attempt.attempt_no, own_times, ages)
        if (
            not attempt.who.queue and site.fleet.nodes
        ):  # nothing but the nodes that they want makes them a line
            own_nodes = site.fleet.meeting(attempt.request.requires)
            rivals = [each for each in rivals if site.fleet.meeting(each.requires or ()) & own_nodes]
        listed = line.listed_priority(site.store, attempt.attempt_no, own_times[-1])
        standings = [(each, _standing(each)) for each in rivals]
        for at in own_times:
            # The scheduler's own figures know the fair share of the moment, which ours do not.
            ageing, is_listed = eras.at(at).ageing, listed is not None and at == own_times[-1]
            own = listed if listed is not None and is_listed else ageing.priority(attempt.standing, at)
            waiting = [pair for pair in standings if _stands_in_line(pair[0], at)]
            values = ageing.priorities([standing for _, standing in waiting], at)
            if is_listed:
                values = [each.listed or value for (each, _), value in zip(waiting, values, strict=True)]
            is_ahead = [
                value > own or (value == own and each.is_earlier)
                for (each, _), value in zip(waiting, values, strict=True)
            ]
            ahead = [each for each, _ in compress(waiting, is_ahead)]
            arrays = {each.array_id for each in ahead if each.array_id}
            single = sum([each.jobs for each in ahead if not each.array_id])
            place, size = 1 + sum([each.jobs for each in ahead]), 1 + sum([each.jobs for each, _ in waiting])
            found.append(
                Place(at, place, size, len(arrays) + single, max(compress(values, is_ahead), default=None))
            )
    return found


def _stands_in_line(rivals: line.Rivals, at: int) -> bool:
    is_held = rivals.holds and any(began <= at < (ended or at + 1) for began, ended in rivals.holds)
    return rivals.ready_at <= at < rivals.waited_until and not is_held


def _standing(rivals: line.Rivals) -> Standing:
    edits = tuple((edit["at"], edit["value"]) for edit in rivals.edits or ())
    return Standing(
        rivals.priority or 0, rivals.ready_at, rivals.priority_at, rivals.ages is not False, edits
    )
