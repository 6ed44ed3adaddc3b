"""Cuts waits into pieces within which only the cluster's state changes, and finds what each piece faces."""

from collections import defaultdict
from dataclasses import dataclass

from waitlens.cluster.fit import NodeSet
from waitlens.cluster.limits import Check
from waitlens.cluster.request import Request
from waitlens.cluster.reservations import Fence
from waitlens.model.causes import SEGMENT_OF
from waitlens.timeline.eras import Era, Eras
from waitlens.timeline.history import FOREVER, Interval
from waitlens.timeline.holds import Hold
from waitlens.timeline.ladder import UNSEEN, Circumstances, Verdict
from waitlens.timeline.lives import Life
from waitlens.timeline.recorded import verdict_of
from waitlens.timeline.room import Want, nodes_of_gang
from waitlens.timeline.site import Site
from waitlens.timeline.sweep import Sweep
from waitlens.timeline.tallies import Need
from waitlens.timeline.wants import Wants

State = tuple[int, str, Check | None]
Lane = tuple[NodeSet, str | None]  # a job's nodes, and its queue if that is strictly ordered


@dataclass(slots=True, eq=False)
class Piece:
    life: Life
    began: int
    ended: int
    case: Circumstances
    need: Need
    hold: Hold | None
    lane: Lane | None  # None where the nodes are not known
    rank: float  # lower goes first
    is_prompt: bool = False  # it fitted from when it was eligible, and started within a pass
    first: tuple[Interval, ...] = ()  # when no job was ahead of it
    stuck: tuple[Interval, ...] = ()  # when it had then fitted for several passes
    stalled: tuple[Interval, ...] = ()  # when only jobs that fitted were ahead, the first of them stuck

    def states(self, began: int, ended: int, with_nodes: bool = True) -> list[State]:
        """What the nodes and the limits said, at each change of either."""
        placed = self.need.history.between(began, ended) if with_nodes else [(began, UNSEEN)]
        broken = self.hold.history.between(began, ended) if self.hold else [(began, None)]
        answer, check = placed[0][1], broken[0][1]
        if len(broken) == 1:
            return [(at, answer, check) for at, answer in placed]
        answers, checks = dict(placed), dict(broken)
        states = []
        for at in sorted(answers.keys() | checks.keys()):
            answer, check = answers.get(at, answer), checks.get(at, check)
            states.append((at, answer, check))
        return states


class Cutter:
    """Collects the pieces of one period, and when each need and hold is waited on."""

    def __init__(
        self,
        site: Site,
        eras: Eras,
        wants: Wants,
        sweep: Sweep,
        victims: dict[int, tuple[int, int, Verdict]],
        since: int,
    ) -> None:
        self.pieces: list[Piece] = []
        self.waits: dict[Need, list[Interval]] = defaultdict(list)
        self.holds: dict[Era, dict[tuple[Check, ...], Hold]] = defaultdict(dict)
        self._eras, self._wants, self._sweep, self._victims = eras, wants, sweep, victims
        self._fences = [fence for fence in site.fences if (fence.reservation.ended_at or FOREVER) > since]
        self._unseen = Need()
        self._plain: dict[Request, tuple[Need, NodeSet]] = {}
        self._cases: dict[object, Circumstances] = {}

    def cut(self, life: Life, began: int, ended: int, explained: frozenset[str]) -> None:
        """`explained` has the causes of the life's recorded stretches, which its last reason may stem from."""
        fences = self._fences and [fence for fence in self._fences if _concerns(fence, life, began, ended)]
        is_plain = not (fences or life.spans or life.admitted_at or life.early_binds)
        turns = (
            () if is_plain and life.attempt_no not in self._victims else self._turning_points(life, fences)
        )
        while began < ended:
            era = self._eras.at(began)
            rank, until = _rank(life, era, began)
            until = min(ended, era.ended, until)
            for time in turns:
                until = int(time) if began < time < until else until
            self._add(life, era, began, until, rank, explained, fences)
            began = until

    def _turning_points(self, life: Life, fences: list[Fence]) -> list[float]:
        times: list[float] = [
            life.admitted_at or FOREVER,
            *self._victims.get(life.attempt_no, (FOREVER, FOREVER))[:2],
        ]
        for began, ended, _ in life.early_binds:
            times += began, ended
        for span in life.spans:
            if not span.firm:
                times += span.began_at, span.ended_at or FOREVER
        for fence in fences:
            times += fence.closed(0 if fence.reservation.name == life.reservation else life.time_limit)
        return times

    def _add(
        self,
        life: Life,
        era: Era,
        began: int,
        ended: int,
        rank: float,
        explained: frozenset[str],
        fences: list[Fence],
    ) -> None:
        need, nodes, reservation = self._need(life, era, began, fences)
        if need is not self._unseen:
            self.waits[need].append((began, ended))

        hold = None
        if checks := era.checks(life, began):
            holds = self.holds[era]
            hold = holds.get(checks) or holds.setdefault(checks, Hold(checks))
            hold.waits.append((began, ended))

        queue = life.who.queue
        strict = queue if queue in era.strict_queues and began < (life.admitted_at or FOREVER) else None
        leaving = self._victims.get(life.attempt_no)
        victims = leaving[2] if leaving and leaving[0] <= began < leaving[1] else None
        claim = _claim(life, began, explained) if life.spans or life.reason_cause else None
        unadmitted = life.admitted_at is not None and began < life.admitted_at
        facts = (life.started_at is not None, bool(checks), strict, reservation, victims, claim, unadmitted)
        case = self._cases.get((era, facts)) or self._cases.setdefault(
            (era, facts), Circumstances(era.outlook, *facts)
        )
        lane = None if need is self._unseen else (nodes, strict)
        self.pieces.append(Piece(life, began, ended, case, need, hold, lane, rank))

    def _need(self, life: Life, era: Era, at: int, fences: list[Fence]) -> tuple[Need, NodeSet, str | None]:
        if era.blind:
            return self._unseen, 0, None
        if fences or life.early_binds:
            want, reservation = self._wants.at(life, at, fences)
            return *self._need_of(want), reservation
        known = self._plain.get(life.request)
        if known is None:
            known = self._plain[life.request] = self._need_of(self._wants.plain(life.request))
        return *known, None

    def _need_of(self, want: Want | None) -> tuple[Need, NodeSet]:
        return (self._sweep.need(want), nodes_of_gang(want.whole)) if want else (self._unseen, 0)


def _concerns(fence: Fence, life: Life, began: int, ended: int) -> bool:
    since, until = fence.closed(life.time_limit)
    return (since < ended and until > began) or fence.reservation.name == life.reservation


def _rank(life: Life, era: Era, at: int) -> tuple[float, int]:
    """The job's rank, and until when it keeps it.

    Jobs that age at one rate never change places, so a rank is minus the priority that the job would have had
    at time zero. One that has stopped ageing falls behind, and is ranked anew each time its age grows by a quarter.
    """
    priority, since, until = life.priority or 0, life.eligible_at or life.submitted_at, FOREVER
    edited = False
    for time, value in life.priority_edits:
        if time > at:
            until = time
            break
        priority, since, edited = value, time, True
    if not era.ageing:
        return -priority, until
    if not edited:
        if at < since + era.max_age:
            return era.ageing * since - priority, min(until, since + era.max_age)
        priority += era.ageing * era.max_age
    age, next_age = 0, era.max_age // 4 + 1
    while since + next_age <= at:
        age, next_age = next_age, next_age + max(next_age, era.max_age) // 4 + 1
    return era.ageing * (since + age) - priority, min(until, since + next_age)


def _claim(life: Life, at: int, explained: frozenset[str]) -> Verdict | None:
    """What the scheduler said of this time, else the one reason that it kept."""
    for span in reversed(life.spans):
        if (
            not span.firm
            and span.began_at <= at < (span.ended_at or FOREVER)
            and (span.cause == "unknown" or _is_claim(span.cause))
        ):
            return verdict_of(span, "matching")
    cause = life.reason_cause
    if not _is_claim(cause) or cause in explained:
        return None
    detail = f"the scheduler's reason was {life.reason}" if life.reason else None
    return Verdict.recorded(cause, "matching")._replace(assumes=("last_reason_held",), detail=detail)


def _is_claim(cause: str | None) -> bool:
    """Reasons of other segments belong to other parts of the life."""
    return cause in ("quota", "policy") or SEGMENT_OF.get(cause or "") == "matching"
