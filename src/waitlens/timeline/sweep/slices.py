"""Cuts waits into slices within which only the cluster's state changes, and finds what each slice faces."""

from collections import defaultdict
from dataclasses import dataclass

from waitlens.cluster.fit import NodeSet, nodes_of
from waitlens.cluster.limits import Check, LimitBlock
from waitlens.cluster.request import Request
from waitlens.cluster.reservations import ReservedNodes
from waitlens.model import placement
from waitlens.model.units import FOREVER
from waitlens.store.reads.waiting import WaitingAttempt
from waitlens.timeline.candidates import CandidateFinder, Candidates
from waitlens.timeline.edits import as_asked
from waitlens.timeline.eras import Era, Eras
from waitlens.timeline.intervals import Interval
from waitlens.timeline.ladder import UNSEEN, Placed, Verdict, WaitFacts
from waitlens.timeline.recorded import claim_at
from waitlens.timeline.site import Site
from waitlens.timeline.sweep.limit_watches import LimitWatch
from waitlens.timeline.sweep.sweep import Sweep
from waitlens.timeline.sweep.tallies import FitWatch

State = tuple[int, Placed, LimitBlock | None]
# Rivals for nodes: a job's nodes, its queue if that is strictly ordered, and the resource that it is counted in.
Contest = tuple[NodeSet, str | None, int]


@dataclass(slots=True, eq=False)
class WaitSlice:
    attempt: WaitingAttempt
    began: int
    ended: int
    facts: WaitFacts
    watch: FitWatch
    limits: LimitWatch | None
    contest: Contest | None  # None where the nodes are not known
    tier: float
    rank: float  # within a tier, lower goes first
    is_quick: bool = False  # it fitted from when it was eligible, and started within a pass
    first: tuple[Interval, ...] = ()  # when no job was ahead of it
    stuck: tuple[Interval, ...] = ()  # when it had then fitted for several passes
    stalled: tuple[Interval, ...] = ()  # when only jobs that fitted were ahead, the first of them stuck

    def states(self, began: int, ended: int, with_nodes: bool = True) -> list[State]:
        """What the nodes and the limits said, at each change of either."""
        placed = self.watch.history.between(began, ended) if with_nodes else [(began, UNSEEN)]
        if not self.limits:
            return [(at, answer, None) for at, answer in placed]
        blocked = self.limits.history.between(began, ended)
        answer, block = placed[0][1], blocked[0][1]
        if len(blocked) == 1:
            return [(at, answer, block) for at, answer in placed]
        answers, blocks = dict(placed), dict(blocked)
        states = []
        for at in sorted(answers.keys() | blocks.keys()):
            answer, block = answers.get(at, answer), blocks.get(at, block)
            states.append((at, answer, block))
        return states


class Slicer:
    """Collects the slices of one period, and when each watch is waited on."""

    def __init__(
        self,
        site: Site,
        eras: Eras,
        finder: CandidateFinder,
        sweep: Sweep,
        victims: dict[int, tuple[int, int, Verdict]],
        since: int,
    ) -> None:
        self.slices: list[WaitSlice] = []
        self.waits: dict[FitWatch, list[Interval]] = defaultdict(list)
        self.limit_watches: dict[Era, dict[tuple[Check, ...], LimitWatch]] = defaultdict(dict)
        self._eras, self._finder, self._sweep, self._victims = eras, finder, sweep, victims
        self._patience = site.patience
        self._reserved = [
            each for each in site.reserved_nodes if (each.reservation.ended_at or FOREVER) > since
        ]
        self._unseen = FitWatch()
        self._plain: dict[Request, tuple[FitWatch, NodeSet, int]] = {}
        self._facts: dict[object, WaitFacts] = {}

    def cut(self, attempt: WaitingAttempt, began: int, ended: int, explained: frozenset[str]) -> None:
        """`explained` has the causes of the attempt's recorded stretches, which its last reason may stem from."""
        if not (attempt.edits or attempt.request.size_unknown):
            self._cut(attempt, attempt, began, ended, explained, ())
            return
        for until in (*sorted({edit.at for edit in attempt.edits if began < edit.at < ended}), ended):
            asked, assumes = as_asked(attempt, began, self._patience)
            self._cut(attempt, asked, began, until, explained, assumes)
            began = until

    def _cut(
        self,
        attempt: WaitingAttempt,
        asked: WaitingAttempt,
        began: int,
        ended: int,
        explained: frozenset[str],
        assumes: tuple[str, ...],
    ) -> None:
        reserved = self._reserved and [
            each for each in self._reserved if _concerns(each, asked, began, ended)
        ]
        is_plain = not reserved and self._finder.is_plain(asked)
        leaving = self._victims.get(attempt.attempt_no)
        turns = (
            ()
            if is_plain and not (asked.spans or asked.admitted_at or leaving)
            else _turning_points(asked, reserved, leaving)
        )
        while began < ended:
            era = self._eras.at(began)
            rank, until = era.ageing.rank(attempt.standing, began)
            until = min(ended, era.ended, until)
            for time in turns:
                until = int(time) if began < time < until else until

            watch, nodes, unit, reservation = self._watch(asked, era, began, reserved, is_plain)
            if watch is not self._unseen:
                self.waits[watch].append((began, until))
            limits = self._limits(attempt, asked, era, began, assumes)
            if limits:
                limits.waits.append((began, until))
            queue, unadmitted = asked.who.queue, began < (attempt.admitted_at or -FOREVER)
            strict = (
                queue if queue in era.strict_queues and began < (attempt.admitted_at or FOREVER) else None
            )
            own = (
                attempt.started_at is not None and asked is attempt,
                limits is not None,
                strict,
                reservation,
                leaving[2] if leaving and leaving[0] <= began < leaving[1] else None,
                claim_at(attempt, began, explained) if attempt.spans or attempt.reason_cause else None,
                unadmitted,
                assumes,
                bool(attempt.autoscaled),
            )
            facts = self._facts.get((era, own)) or self._facts.setdefault(
                (era, own), WaitFacts(era.coverage, *own)
            )
            contest = None if watch is self._unseen else (nodes, strict, unit)
            self.slices.append(
                WaitSlice(attempt, began, until, facts, watch, limits, contest, -era.tier(asked), rank)
            )
            began = until

    def _limits(
        self, attempt: WaitingAttempt, asked: WaitingAttempt, era: Era, at: int, assumes: tuple[str, ...]
    ) -> LimitWatch | None:
        if not era.limits or "request_edited" in assumes:
            return None
        if "time_limit_was_longer" in assumes and attempt.reason_cause not in ("quota", "policy"):
            asked = attempt  # it may have been too long for a reservation, and within every limit
        if not (checks := era.checks(asked, at, as_it_started=asked is attempt)):
            return None
        watches = self.limit_watches[era]
        return watches.get(checks) or watches.setdefault(checks, LimitWatch(checks))

    def _watch(
        self, asked: WaitingAttempt, era: Era, at: int, reserved: list[ReservedNodes], is_plain: bool
    ) -> tuple[FitWatch, NodeSet, int, str | None]:
        if era.blind:
            return self._unseen, 0, 0, None
        if not is_plain:
            candidates, reservation = self._finder.at(asked, at, reserved)
            return *self._watch_of(candidates), reservation
        known = self._plain.get(asked.request)
        if known is None:
            known = self._plain[asked.request] = self._watch_of(self._finder.plain(asked.request))
        return known[0], known[1], known[2], None

    def _watch_of(self, candidates: Candidates | None) -> tuple[FitWatch, NodeSet, int]:
        if candidates is None:
            return self._unseen, 0, 0
        return self._sweep.watch(candidates), nodes_of(candidates.whole), candidates.unit


def _concerns(reserved: ReservedNodes, attempt: WaitingAttempt, began: int, ended: int) -> bool:
    since, until = reserved.closed(attempt.time_limit)
    return (since < ended and until > began) or reserved.reservation.name == attempt.reservation


def _turning_points(
    attempt: WaitingAttempt, reserved: list[ReservedNodes], leaving: tuple[int, int, Verdict] | None
) -> list[float]:
    times: list[float] = [attempt.admitted_at or FOREVER, *(leaving[:2] if leaving else ())]
    for began, ended, _ in attempt.early_binds:
        times += began, ended
    for span in attempt.spans:
        if not span.firm:
            times += span.began_at, span.ended_at or FOREVER
    for rule in placement.unpacked(attempt.request.placement):
        times.append(attempt.ready_at + (rule.gives_up_after or 0))
    for each in reserved:
        times += each.closed(0 if each.reservation.name == attempt.reservation else attempt.time_limit)
    return times
