"""Keeps line 4 from absorbing what cannot be explained.

A contest is stalled while its first job has fitted for several passes without starting: something unseen is in the
way, such as downtime that no source records. Then only a job that does not fit counts as ahead.
"""

from bisect import bisect_left, insort
from collections import defaultdict
from operator import itemgetter

from waitlens.timeline.intervals import Interval, union
from waitlens.timeline.sweep.history import History
from waitlens.timeline.sweep.order import NOBODY, Heads, find_heads
from waitlens.timeline.sweep.slices import Contest, WaitSlice


def mark_stalled(ranked: list[WaitSlice], heads: Heads) -> None:
    """Fill in each slice's `stalled`, and put the job that does count into `heads`."""
    stalls = {
        contest: found
        for contest, history in heads.items()
        if not contest[1] and (found := _stalls(ranked, history))
    }
    if not stalls:
        return
    periods = History(False)
    for began, ended in union(interval for found in stalls.values() for interval in found):
        periods.put(began, True)
        periods.put(ended, False)
    places = [place for place, part in enumerate(ranked) if periods.ever(part.began, part.ended)]
    unfitting = find_heads([ranked[place] for place in places], periods)
    in_contest: dict[Contest | None, list[int]] = defaultdict(list)
    for place in places:
        in_contest[ranked[place].contest].append(place)

    for contest, found in stalls.items():
        bars: list[tuple[int, int | None]] = []  # the best place that counts; None once the stall is over
        for began, ended in found:
            during = unfitting[contest].between(began, ended) if contest in unfitting else []
            bars += [(at, NOBODY if index == NOBODY else places[index]) for at, index in during] + [
                (ended, None)
            ]
        _mark(ranked, in_contest[contest], bars)
        heads[contest] = _with_bars(heads[contest], bars)


def _stalls(ranked: list[WaitSlice], heads: History[int]) -> list[Interval]:
    return union(
        (max(began, since), min(ended, until))
        for began, ended, place in heads.tiles()
        if place != NOBODY
        for since, until in ranked[place].stuck
        if since < ended and until > began
    )


def _mark(ranked: list[WaitSlice], places: list[int], bars: list[tuple[int, int | None]]) -> None:
    """A slice is stalled while its place is better than the bar."""
    turns = [(ranked[place].ended, "end", place) for place in places]
    turns += [(at, "bar", bar or 0) for at, bar in bars]
    turns += [(ranked[place].began, "start", place) for place in places]
    turns.sort(key=itemgetter(0))
    waiting: list[int] = []
    since: dict[int, int] = {}
    bar = 0
    for at, turn, place in turns:
        if turn == "bar":
            crossed = waiting[bisect_left(waiting, min(bar, place)) : bisect_left(waiting, max(bar, place))]
            bar = place
        else:
            crossed = [place] if place < bar else []
            if turn == "start":
                insort(waiting, place)
            else:
                del waiting[bisect_left(waiting, place)]
        for other in crossed:
            if other in since:
                ranked[other].stalled += ((since.pop(other), at),)
            else:
                since[other] = at


def _with_bars(heads: History[int], bars: list[tuple[int, int | None]]) -> History[int]:
    joined = History(NOBODY)
    plain, barred = dict(zip(heads.times[1:], heads.values[1:], strict=True)), dict(bars)
    head, bar = NOBODY, None
    for at in sorted(plain.keys() | barred.keys()):
        head, bar = plain.get(at, head), barred.get(at, bar)
        joined.put(at, head if bar is None else bar)
    return joined
