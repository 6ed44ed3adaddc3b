"""A job's place among the waiting jobs of its queue."""

from collections.abc import Sequence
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
        rivals = line.rivals(site.store, attempt.attempt_no, own_times)
        if (
            not attempt.who.queue and site.fleet.nodes
        ):  # nothing but the nodes that they want makes them a line
            own_nodes = site.fleet.meeting(attempt.request.requires)
            rivals = [each for each in rivals if site.fleet.meeting(each.requires or ()) & own_nodes]
        listed = line.listed_priority(site.store, attempt.attempt_no, own_times[-1])
        for at in own_times:
            # The scheduler's own figures know the fair share of the moment, which ours do not.
            ageing, is_listed = eras.at(at).ageing, listed is not None and at == own_times[-1]
            own = listed if is_listed else ageing.priority(attempt.standing, at)
            waiting = [each for each in rivals if _stands_in_line(each, at)]
            ranked = (
                (each, (is_listed and each.listed) or ageing.priority(_standing(each), at))
                for each in waiting
            )
            priorities = [(each, value) for each, value in ranked if (value, each.is_earlier) > (own, False)]
            ahead = [each for each, _ in priorities]
            counts = (1 + sum(each.jobs for each in group) for group in (ahead, waiting))
            arrays = {each.array_id for each in ahead if each.array_id}
            single = sum(each.jobs for each in ahead if not each.array_id)
            top = max((value for _, value in priorities), default=None)
            found.append(Place(at, next(counts), next(counts), len(arrays) + single, top))
    return found


def _stands_in_line(rivals: line.Rivals, at: int) -> bool:
    is_held = any(began <= at < (ended or at + 1) for began, ended in rivals.holds or ())
    return rivals.ready_at <= at < rivals.waited_until and not is_held


def _standing(rivals: line.Rivals) -> Standing:
    edits = tuple((edit["at"], edit["value"]) for edit in rivals.edits or ())
    return Standing(
        rivals.priority or 0, rivals.ready_at, rivals.priority_at, rivals.ages is not False, edits
    )
