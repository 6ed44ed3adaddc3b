"""Line 4 of the ladder: which waiting job was first in line for each set of nodes."""

from heapq import heappop, heappush
from operator import attrgetter, itemgetter

from waitlens.model.units import FOREVER
from waitlens.timeline.intervals import Interval, union
from waitlens.timeline.ladder import FITS
from waitlens.timeline.sweep.history import History
from waitlens.timeline.sweep.slices import Contest, WaitSlice

# A slice's place is its index among all slices, best first.
NOBODY = FOREVER
Heads = dict[Contest, History[int]]

_AWAY, _BACK = -1, -2


def rank(parts: list[WaitSlice]) -> list[WaitSlice]:
    """`parts` come oldest first, which settles ties. A quick or an infeasible job is ahead of nobody."""
    doubtful = {watch for watch in {part.watch for part in parts} if "infeasible" in watch.history.values}
    competing = (
        part
        for part in parts
        if part.contest and not part.is_quick and not (part.watch in doubtful and _infeasible(part))
    )
    return sorted(competing, key=attrgetter("tier", "rank"))


def find_heads(ranked: list[WaitSlice], stalls: History[bool] | None = None) -> Heads:
    """For each contest while a job waits in it: the best place among those that want some of its nodes.

    A job that is held by a limit does not count. Given `stalls`, nor does one that would fit, and the answer
    holds during them only.
    """
    return _Queue(ranked, stalls).run()


def mark_first(ranked: list[WaitSlice], heads: Heads) -> None:
    for contest, history in heads.items():
        for began, ended, place in history.tiles():
            if place != NOBODY and ranked[place].contest == contest:
                ranked[place].first += ((began, ended),)


def _infeasible(part: WaitSlice) -> bool:
    return part.watch.history.at(part.began) == "infeasible"


def _compete(one: Contest, other: Contest) -> bool:
    return one[1] == other[1] and (one[1] is not None or bool(one[0] & other[0]))


class _Line:
    """The slices of one contest. Those that have ended leave its heap lazily."""

    __slots__ = ("contest", "front", "heads", "places", "rivals", "waiting")

    def __init__(self, contest: Contest) -> None:
        self.contest = contest
        self.places: list[int] = []  # has the best of each group that is not away
        self.rivals: list[_Line] = []  # while a slice waits: the lines that it competes with, and itself
        self.waiting = 0
        self.front = NOBODY
        self.heads = History(NOBODY)


class _Group:
    """The slices of one line that stop and start counting together."""

    __slots__ = ("away", "line", "part", "places", "waits")

    def __init__(self, line: _Line, part: WaitSlice) -> None:
        self.line, self.part, self.away = line, part, False
        self.places: list[int] = []
        self.waits: list[Interval] = []


class _Queue:
    def __init__(self, ranked: list[WaitSlice], stalls: History[bool] | None) -> None:
        self._ranked, self._stalls = ranked, stalls
        self._listed = bytearray(len(ranked))  # whether a place is in its line's heap
        self._active: list[_Line] = []
        self._lines: dict[Contest, _Line] = {}
        self._groups: dict[object, _Group] = {}
        self._group_of = [self._group(part, part.contest) for part in ranked if part.contest]

    def _group(self, part: WaitSlice, contest: Contest) -> _Group:
        # In a strict queue every job stops those behind it.
        key = contest if contest[1] else (contest, part.limits, self._stalls and part.watch)
        group = self._groups.get(key)
        if group is None:
            line = self._lines.get(contest) or self._lines.setdefault(contest, _Line(contest))
            group = self._groups[key] = _Group(line, part)
        if not contest[1] and (part.limits or self._stalls):
            group.waits.append((part.began, part.ended))
        return group

    def run(self) -> Heads:
        changed: dict[_Line, None] = {}
        now = 0
        for at, place, group in self._turns():
            if changed and at != now:
                self._settle(now, changed)
                changed.clear()
            now, line = at, group.line
            if place < 0:
                group.away = place == _AWAY
                self._list_best(group, at)
                changed[line] = None
            elif self._ranked[place].began == at:
                line.waiting += 1
                heappush(group.places, place)
                self._list_best(group, at)
                if place < line.front:
                    changed[line] = None
            else:
                line.waiting -= 1
                if place == line.front or not line.waiting:
                    changed[line] = None
        self._settle(now, changed)
        return {contest: line.heads for contest, line in self._lines.items()}

    def _turns(self) -> list[tuple[int, int, _Group]]:
        """Each slice's start and end with its place, and each time that a group goes away or is back."""
        places = range(len(self._ranked))
        turns = list(zip(map(attrgetter("began"), self._ranked), places, self._group_of, strict=True))
        turns += zip(map(attrgetter("ended"), self._ranked), places, self._group_of, strict=True)
        for group in self._groups.values():
            was_away = False
            for began, ended in self._telling(union(group.waits)):
                for at, placed, broken in group.part.states(began, ended, self._stalls is not None):
                    if was_away != (away := bool(broken) or placed == FITS):
                        turns.append((at, _AWAY if away else _BACK, group))
                        was_away = away
        turns.sort(key=itemgetter(0))
        return turns

    def _telling(self, waits: list[Interval]) -> list[Interval]:
        if self._stalls is None:
            return waits
        return [
            (since, until)
            for wait in waits
            for since, until, stalled in self._stalls.tiles_in(*wait)
            if stalled
        ]

    def _list_best(self, group: _Group, now: int) -> None:
        places = group.places
        while places and self._ranked[places[0]].ended <= now:
            heappop(places)
        if places and not group.away and not self._listed[places[0]]:
            self._listed[places[0]] = True
            heappush(group.line.places, places[0])

    def _front(self, line: _Line, now: int) -> int:
        places = line.places
        while places:
            place = places[0]
            group = self._group_of[place]
            if not group.away and self._ranked[place].ended > now:
                return place
            self._listed[heappop(places)] = False
            self._list_best(group, now)
        return NOBODY

    def _settle(self, now: int, changed: dict[_Line, None]) -> None:
        affected: dict[_Line, None] = {}
        for line in changed:
            if line.waiting and not line.rivals:
                self._join(line)
            front, was = self._front(line, now), line.front
            line.front, affected[line] = front, None
            if front != was:
                affected.update(dict.fromkeys(line.rivals))
            if line.rivals and not line.waiting:
                self._leave(line)
        for line in affected:
            line.heads.put(now, min([rival.front for rival in line.rivals], default=NOBODY))

    def _join(self, line: _Line) -> None:
        rivals = [other for other in self._active if _compete(line.contest, other.contest)]
        for other in rivals:
            other.rivals.append(line)
        line.rivals = [line, *rivals]
        self._active.append(line)

    def _leave(self, line: _Line) -> None:
        for other in line.rivals[1:]:
            other.rivals.remove(line)
        line.rivals = []
        self._active.remove(line)
