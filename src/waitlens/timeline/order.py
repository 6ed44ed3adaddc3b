"""Line 4 of the ladder: which waiting job was first in line for each set of nodes."""

from collections import defaultdict
from heapq import heappop, heappush
from operator import attrgetter, itemgetter

from waitlens.timeline.history import FOREVER
from waitlens.timeline.holds import Hold
from waitlens.timeline.pieces import Lane, Piece

Head = tuple[Lane, int, int, Piece]


class _Group:
    """The pieces of one line that one hold stops and frees together."""

    __slots__ = ("held", "line", "places")

    def __init__(self, line: "_Line") -> None:
        self.line, self.held = line, False
        self.places: list[int] = []


class _Line:
    """The pieces of one lane. A place is an index into all pieces, best first; ended ones leave lazily."""

    __slots__ = ("front", "head", "lane", "places", "rivals", "since")

    def __init__(self, lane: Lane) -> None:
        self.lane = lane
        self.places: list[int] = []  # has the best of each group that is not held
        self.rivals: list[_Line] = []  # itself included
        self.front = self.head = FOREVER  # its own best place, and the best among its rivals
        self.since = 0


def find_heads(pieces: list[Piece]) -> list[Head]:
    """Fill in each piece's `first`, and return who was first for each lane while a job in it was not held.

    `pieces` come oldest first, which settles ties. An infeasible job is ahead of nobody.
    """
    ranked = sorted(
        (piece for piece in pieces if piece.lane and not _infeasible(piece)), key=attrgetter("rank")
    )
    return _Queue(ranked).run()


def _infeasible(piece: Piece) -> bool:
    history = piece.need.history
    return history.values[history.span(piece.began, piece.ended)[0]] == "infeasible"


def _compete(one: Lane, other: Lane) -> bool:
    return one[1] == other[1] and (one[1] is not None or bool(one[0] & other[0]))


class _Queue:
    def __init__(self, ranked: list[Piece]) -> None:
        self._ranked = ranked
        self._heads: list[Head] = []
        self._listed = bytearray(len(ranked))  # whether a place is in its line's heap
        self._active: list[_Line] = []  # lines that have a front
        lines: dict[Lane, _Line] = {}
        self._groups: dict[tuple[Lane, Hold | None], _Group] = {}
        self._group_of: list[_Group] = []
        for piece in ranked:
            assert piece.lane is not None
            # In a strict queue a job that is held still stops those behind it.
            key = piece.lane, None if piece.lane[1] else piece.hold
            if key not in self._groups:
                self._groups[key] = _Group(
                    lines.get(piece.lane) or lines.setdefault(piece.lane, _Line(piece.lane))
                )
            self._group_of.append(self._groups[key])

    def run(self) -> list[Head]:
        changed: dict[_Line, None] = {}
        now = 0
        for at, place, group in self._turns():
            if changed and at != now:
                self._settle(now, changed)
                changed.clear()
            now, line = at, group.line
            if place >= 0 and self._ranked[place].began == at:
                heappush(group.places, place)
                self._list_best(group, at)
                if place < line.front:
                    changed[line] = None
            elif place == line.front:
                changed[line] = None
            elif place < 0:
                group.held = place == -1
                self._list_best(group, at)
                changed[line] = None
        self._settle(now, changed)
        return self._heads

    def _turns(self) -> list[tuple[int, int, _Group]]:
        """Each piece's start and end with its place, and with -1 and -2 when a group is held and freed."""
        places = range(len(self._ranked))
        turns = list(zip(map(attrgetter("began"), self._ranked), places, self._group_of, strict=True))
        turns += zip(map(attrgetter("ended"), self._ranked), places, self._group_of, strict=True)
        groups = defaultdict(list)
        for (_, hold), group in self._groups.items():
            if hold:
                groups[hold].append(group)
        for hold, members in groups.items():
            flips = zip(hold.history.times[1:], hold.history.values[1:], strict=True)
            turns += [(at, -1 if broken else -2, group) for at, broken in flips for group in members]
        turns.sort(key=itemgetter(0))
        return turns

    def _list_best(self, group: _Group, now: int) -> None:
        places = group.places
        while places and self._ranked[places[0]].ended <= now:
            heappop(places)
        if places and not group.held and not self._listed[places[0]]:
            self._listed[places[0]] = True
            heappush(group.line.places, places[0])

    def _front(self, line: _Line, now: int) -> int:
        places = line.places
        while places:
            place = places[0]
            group = self._group_of[place]
            if not group.held and self._ranked[place].ended > now:
                return place
            self._listed[heappop(places)] = False
            self._list_best(group, now)
        return FOREVER

    def _settle(self, now: int, changed: dict[_Line, None]) -> None:
        affected: dict[_Line, None] = {}
        for line in changed:
            front, was = self._front(line, now), line.front
            if front != was:
                line.front = front
                if was == FOREVER:
                    self._join(line)
                affected.update(dict.fromkeys(line.rivals))
                if front == FOREVER:
                    self._leave(line)
        for line in affected:
            head = min([rival.front for rival in line.rivals], default=FOREVER)
            if head != line.head:
                self._close(line, now)
                line.head, line.since = head, now

    def _join(self, line: _Line) -> None:
        rivals = [other for other in self._active if _compete(line.lane, other.lane)]
        for other in rivals:
            other.rivals.append(line)
        line.rivals = [line, *rivals]
        self._active.append(line)

    def _leave(self, line: _Line) -> None:
        for other in line.rivals[1:]:
            other.rivals.remove(line)
        line.rivals = []
        self._active.remove(line)

    def _close(self, line: _Line, now: int) -> None:
        if line.head != FOREVER:
            piece = self._ranked[line.head]
            self._heads.append((line.lane, line.since, now, piece))
            if piece.lane == line.lane:
                piece.first += ((line.since, now),)
