"""One pass over a period's node changes gives every waiting shape its history of answers."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from operator import itemgetter

from waitlens.cluster.company import Company
from waitlens.cluster.fit import Members, NodeSet, nodes_of
from waitlens.cluster.resources import Amounts
from waitlens.model.units import FOREVER
from waitlens.timeline.candidates import Candidates
from waitlens.timeline.intervals import Interval, union
from waitlens.timeline.ladder import Room, placement
from waitlens.timeline.node_state import NodeState
from waitlens.timeline.room import Arrival, PlainRoom
from waitlens.timeline.sweep.tallies import UNUSABLE, FitWatch, NodeGroup, Nodes, Tally
from waitlens.timeline.sweep.watches import CountedWatch, RuledWatch

_TIDY_EVERY = 1_000  # changes; following an idle group this long costs about as much as counting it again
_OWNERS = ""  # stands for every owner, where watches are listed by the marks that they heed

_Turn = tuple[int, FitWatch | None, bool | Arrival]


class Sweep:
    def __init__(self, capacity: list[Amounts], scarcest: list[list[Amounts]]) -> None:
        self._nodes, self._company = Nodes(capacity, scarcest), Company()
        self._groups: dict[NodeSet, NodeGroup] = {}
        self._followed: set[NodeGroup] = set()
        self._groups_of: list[list[NodeGroup]] = [[] for _ in capacity]
        self._watches: dict[object, FitWatch] = {}
        self._rooms: dict[FitWatch, Room] = {}
        self._widened: set[CountedWatch] = set()
        self._reach: dict[FitWatch, NodeGroup] = {}
        self._heeds: dict[FitWatch, list[str]] = {}
        self._heeding: dict[str, set[FitWatch]] = defaultdict(set)

    def watch(self, candidates: Candidates) -> FitWatch:
        if candidates not in self._watches:
            is_equal = len(candidates.whole) == len(candidates.wide) == 1
            self._watches[candidates] = watch = (
                self._counted(candidates) if is_equal else self._plain(candidates)
            )
            marks = [each.rule.mark for each in candidates.placings if each.rule.mark]
            if heeds := marks + [_OWNERS] * bool(candidates.sharer):
                self._heeds[watch] = heeds
        return self._watches[candidates]

    def marks(self) -> list[str]:
        """Those that the rules of some watch look for."""
        return sorted({mark for marks in self._heeds.values() for mark in marks} - {_OWNERS})

    def _counted(self, candidates: Candidates) -> FitWatch:
        is_ruled = bool(candidates.placings or candidates.sharer)
        tallies = tuple(
            self._tally(gang[0], is_ruled) for gang in (candidates.open, candidates.whole, candidates.wide)
        )
        asked = candidates.total if candidates.can_fragment else FOREVER
        if is_ruled:
            watch: CountedWatch = RuledWatch(candidates, tallies, asked, self._widen).under(
                self._room(candidates)
            )
        elif isinstance(
            known := self._watches.get(key := (tallies, candidates.whole[0].number, candidates.unit, asked)),
            CountedWatch,
        ):
            return known
        else:
            watch = self._watches[key] = CountedWatch(candidates, tallies, asked, self._widen)
        self._rooms[watch] = watch
        return watch

    def _plain(self, candidates: Candidates) -> FitWatch:
        watch = FitWatch(candidates)
        self._rooms[watch] = self._room(candidates)
        self._reach[watch] = self._group(nodes_of(candidates.whole + candidates.wide))
        return watch

    def _room(self, candidates: Candidates) -> PlainRoom:
        return PlainRoom(candidates, self._nodes.states, self._nodes.capacity, self._company)

    def _tally(self, members: Members, is_ruled: bool) -> Tally:
        # Sharing makes no difference to a single member, and the unshared count is cheaper.
        share_nodes = members.share_nodes and (members.number > 1 or is_ruled)
        return self._group(members.nodes).tally(members.shape, share_nodes, is_ruled)

    def _group(self, nodes: NodeSet) -> NodeGroup:
        if nodes not in self._groups:
            self._groups[nodes] = NodeGroup(nodes, self._nodes)
        return self._groups[nodes]

    def run(
        self,
        changes: Iterable[tuple[int, int, NodeState]],
        waits: Mapping[FitWatch, list[Interval]],
        arrivals: Iterable[Arrival] = (),
    ) -> None:
        """Write each watch's history for the times at which some job waits on it."""
        turns: list[_Turn] = [
            turn
            for watch, intervals in waits.items()
            for began, ended in union(intervals)
            for turn in ((began, watch, True), (ended, watch, False))
        ]
        turns += [(arrival[0], None, arrival) for arrival in arrivals] if turns else []
        turns.sort(key=itemgetter(0), reverse=True)
        states, having, groups_of = self._nodes.states, self._nodes.having, self._groups_of
        stale: set[FitWatch] = set()
        now = -FOREVER
        for count, (at, node, state) in enumerate(changes):
            if at != now:
                if not turns:
                    return
                if stale or turns[-1][0] < at:
                    self._catch_up(now, at, stale, turns)
                now = at
            old, states[node] = states[node], state
            before, after = UNUSABLE if old[1] else old[0][0], UNUSABLE if state[1] else state[0][0]
            having[before].remove(node)
            having[after].add(node)
            most = FOREVER if old[1] or state[1] else before if before > after else after
            for group in groups_of[node]:
                if most >= group.least_gpus:
                    group.change(node, old, state, stale)
            if not count % _TIDY_EVERY:
                self._tidy()
        self._catch_up(now, FOREVER, stale, turns)

    def _catch_up(self, now: int, until: int, stale: set[FitWatch], turns: list[_Turn]) -> None:
        """Answers at the instant that has ended, and at each turn before the next."""
        rooms = self._rooms
        while True:
            while turns and turns[-1][0] <= now:
                self._turn(turns.pop(), stale)
            for watch in stale:
                watch.history.put(now, placement(rooms[watch]))
            stale.clear()
            if not turns or (now := turns[-1][0]) >= until:
                return

    def _turn(self, turn: _Turn, stale: set[FitWatch]) -> None:
        _, watch, what = turn
        if isinstance(what, tuple):
            _, node, marks, sharer, members = what
            self._company.add(node, marks, sharer, members)
            stale.update(*(self._heeding[mark] for mark in (*marks, _OWNERS)))
        elif watch and what:
            self._watch(watch)
            stale.add(watch)
        elif watch:
            self._unwatch(watch)
            stale.discard(watch)

    def _watch(self, watch: FitWatch) -> None:
        for mark in self._heeds.get(watch, ()):
            self._heeding[mark].add(watch)
        if isinstance(watch, CountedWatch):
            for tally in {watch.open, watch.whole}:
                self._watch_tally(watch, tally)
            watch.total = watch.open.group.watch_total(watch.unit, watch.asked, watch)
        else:
            self._follow(self._reach[watch])
            self._reach[watch].watch_unequal(watch)

    def _unwatch(self, watch: FitWatch) -> None:
        for mark in self._heeds.get(watch, ()):
            self._heeding[mark].discard(watch)
        if isinstance(watch, CountedWatch):
            for tally in {watch.open, watch.whole}:
                self._unwatch_tally(watch, tally)
            watch.open.group.unwatch_total(watch.unit, watch.asked, watch)
            if watch in self._widened:
                self._narrow(watch)
        else:
            self._reach[watch].unequal.remove(watch)

    def _widen(self, watch: CountedWatch) -> None:
        self._widened.add(watch)
        self._watch_tally(watch, watch.wide)
        watch.wide_is_current = True

    def _narrow(self, watch: CountedWatch) -> None:
        self._widened.remove(watch)
        self._unwatch_tally(watch, watch.wide)
        watch.wide_is_current = False

    def _watch_tally(self, watch: CountedWatch, tally: Tally) -> None:
        if not tally.watchers:
            self._follow(tally.group)
            tally.group.start(tally)
        tally.watchers.setdefault(watch.number, []).append(watch)

    def _unwatch_tally(self, watch: CountedWatch, tally: Tally) -> None:
        tally.watchers[watch.number].remove(watch)
        if not tally.watchers[watch.number]:
            del tally.watchers[watch.number]
        if not tally.watchers:
            tally.group.stop(tally)

    def _follow(self, group: NodeGroup) -> None:
        if group not in self._followed:
            self._followed.add(group)
            for index in group.indexes:
                self._groups_of[index].append(group)

    def _tidy(self) -> None:
        for watch in [
            watch for watch in self._widened if watch.history.values[-1] not in ("constraint", "capacity")
        ]:
            self._narrow(watch)
        for group in list(self._followed):
            if group.rest():
                self._followed.remove(group)
                for index in group.indexes:
                    self._groups_of[index].remove(group)
