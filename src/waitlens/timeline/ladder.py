"""The ladder of causes: at each moment of a wait, the first line that holds. docs/causes.md numbers the lines."""

from typing import Final, NamedTuple, Protocol

from waitlens.cluster.fit import NodeSet
from waitlens.cluster.limits import LimitBlock
from waitlens.cluster.meters import Meter
from waitlens.cluster.placement import Misplaced
from waitlens.model.causes import CAUSES, SEGMENT_OF
from waitlens.model.vocabulary import NodeKnowledge

# What the nodes say, where that is not yet a cause. The order of the queue decides between the three fits.
FITS: Final = "fits"  # and a job ahead still waits
FITS_FIRST: Final = "fits_first"  # and nothing is ahead
FITS_TOO_LONG: Final = "fits_too_long"  # and nothing has been ahead for several passes
UNSEEN: Final = "unseen"
_FITTING: Final = (FITS, FITS_FIRST, FITS_TOO_LONG)

Placed = str | Misplaced

# The tests that can refute a derived cause, each with what is then said instead. sweep/refuting.py makes them.
ROOM_TEST, LIMIT_TEST, ORDER_TEST = "room", "limit", "order"
NODES_TEST = "nodes"  # that a job which seemed to fit could use all the nodes that the sources allow it
_REFUTED: Final = {
    ROOM_TEST: "started_without_room",
    LIMIT_TEST: "started_over_limit",
    ORDER_TEST: "not_behind_others",
}

# The sources without which a job may seem to fit, each with the assumption that stands in for it.
UNSEEN_OBSTACLES: Final = {"limits": "no_limits", "reservations": "no_reservations", "outages": "no_outages"}
_ASSUMED: Final = UNSEEN_OBSTACLES | {"release": "prompt_release", "all_jobs": "all_jobs_visible"}
OF_NODES: Final = {NodeKnowledge.INFERRED: ("nodes_inferred",), NodeKnowledge.POOL: ("pool_only",)}


class Room(Protocol):
    """Whether a request would fit. Each `fits_with` also has what those above it have."""

    def fits_when_empty(self) -> bool: ...
    def fits_now(self) -> bool: ...
    def fits_with_unreleased(self) -> bool: ...
    def fits_with_reserved(self) -> bool: ...
    def fits_with_unavailable(self) -> bool: ...
    def misplaced(self) -> Misplaced | None: ...
    def has_enough_free(self) -> bool: ...
    def fits_unconstrained(self) -> bool: ...


def placement(room: Room) -> Placed:
    """The lines that depend on nodes alone: 1, and 4 to 11."""
    if room.fits_now():
        return FITS
    if not room.fits_when_empty():
        return "infeasible"
    if room.fits_with_unreleased():
        return "unreleased"
    if room.fits_with_reserved():
        return "reservation"
    if room.fits_with_unavailable():
        return "node_unavailable"
    if misplaced := room.misplaced():
        return misplaced
    if room.has_enough_free():
        return "fragmentation"
    return "constraint" if room.fits_unconstrained() else "capacity"


class Verdict(NamedTuple):
    """A stretch without its times. store/sql/timeline.sql explains the fields."""

    segment: str
    cause: str
    evidence: str
    rule: str | None = None
    otherwise: str | None = None
    assumes: tuple[str, ...] = ()
    why: str | None = None
    detail: str | None = None
    blockers: tuple[str, ...] = ()
    source_id: int | None = None
    line: int | None = None
    broken: tuple[Meter, ...] = ()
    in_the_way: tuple[Meter, ...] = ()
    domain: NodeSet = 0
    mark: str | None = None
    test: str | None = None
    fallback: "Verdict | None" = None

    @classmethod
    def recorded(cls, cause: str | None, segment: str) -> "Verdict":
        """`segment` is where it stands if the cause is not known."""
        if cause in SEGMENT_OF:
            return cls(SEGMENT_OF[cause], cause, "recorded")
        return cls(segment, "unknown", "unknown")


class Coverage(NamedTuple):
    """What is known of the cluster for a period."""

    node_knowledge: NodeKnowledge
    covered: frozenset[str]
    jobs_hidden: bool
    ranks_known: bool  # priority at submission plus ageing is all that orders the queue
    keeps_line: bool = True

    def is_partial(self) -> bool:
        """Whether a job that seems to fit may be held by something that no source shows."""
        return self.node_knowledge != NodeKnowledge.NODES or not self.covered.issuperset(UNSEEN_OBSTACLES)

    def blind_spot(self) -> str | None:
        """The assumption that says why nothing can be rebuilt, if so."""
        if self.jobs_hidden:
            return "jobs_hidden"
        if self.node_knowledge == NodeKnowledge.NONE:
            return "no_nodes"
        return None if "jobs" in self.covered else "outside_coverage"


class WaitFacts(NamedTuple):
    """What else bears on a part of one job's wait."""

    coverage: Coverage
    started_later: bool
    has_limits: bool = False
    strict_queue: str | None = None
    reservation: str | None = None
    victims: Verdict | None = None
    claim: Verdict | None = None  # the scheduler's own reason
    unadmitted: bool = False  # a source records its admission, and that is still to come
    assumes: tuple[str, ...] = ()  # about its request
    autoscaled: bool = False
    stalled: bool = False  # whoever is ahead fits too, and does not start either


def judge(facts: WaitFacts, placed: Placed, block: LimitBlock | None) -> Verdict:
    """The whole ladder, from what the nodes say and the limits that starting the job would break."""
    return _tested(facts, placed, _climb(facts, placed, block))


def _tested(facts: WaitFacts, placed: Placed, verdict: Verdict) -> Verdict:
    if verdict.cause == "unknown" and facts.unadmitted:
        return verdict._replace(segment="admission")
    if test := _test_of(facts, verdict):
        fallback = _instead(facts, placed, test)
        return verdict._replace(
            test=test, fallback=_tested(facts, placed, fallback) if fallback.cause == "unknown" else fallback
        )
    return verdict


def _test_of(facts: WaitFacts, verdict: Verdict) -> str | None:
    if verdict.why in ("would_have_fitted", "not_behind_others"):
        return None if facts.coverage.is_partial() else NODES_TEST
    if verdict.evidence != "derived":
        return None
    if verdict.broken:
        return LIMIT_TEST
    if verdict.cause == "priority":
        return None if verdict.rule else ORDER_TEST
    return ROOM_TEST if CAUSES[verdict.cause].lacks_room else None


def _instead(facts: WaitFacts, placed: Placed, test: str) -> Verdict:
    """The next cause that the record supports."""
    derived = _from_nodes(facts, placed)
    if test == NODES_TEST:
        assumes = (
            *(name for name in derived.assumes if name != "priority_at_submission"),
            "options_inferred",
        )
        return Verdict("matching", "constraint", "derived", assumes=assumes, why="passed_over_room")
    if test == LIMIT_TEST and CAUSES[derived.cause].lacks_room:
        return derived
    if facts.claim and facts.claim.cause not in ("unknown", "priority"):
        return facts.claim
    return Verdict("matching", "unknown", "unknown", assumes=derived.assumes, why=_REFUTED[test])


def _climb(facts: WaitFacts, placed: Placed, block: LimitBlock | None) -> Verdict:
    coverage, claim = facts.coverage, facts.claim
    derived = _from_nodes(facts, placed)
    if derived.cause == "infeasible":
        return derived
    otherwise = None if placed == UNSEEN else "scheduler_latency" if placed in _FITTING else derived.cause
    if block:
        limit = block.broken[0].limit
        assumes = facts.assumes + (() if "limit_history" in coverage.covered else ("limits_unchanged",))
        return Verdict("admission", block.cause, "derived", limit.name, otherwise, assumes)._replace(
            source_id=limit.source_id, line=limit.line, broken=block.broken, in_the_way=block.in_the_way
        )
    if facts.victims:
        return facts.victims
    if claim and claim.cause == "unknown":  # the scheduler saw something in the way that no source shows
        refuted = derived.cause in ("scheduler_latency", "priority") and not derived.rule
        return claim._replace(assumes=derived.assumes) if refuted or derived.cause == "unknown" else derived
    if claim and claim.segment == "admission":
        unmodelled = not facts.has_limits and placed == FITS
        # A job that its queue refuses never gets as far as the nodes.
        if (
            "limits" not in coverage.covered
            or unmodelled
            or derived.cause == "unknown"
            or claim.why == "not_permitted"
            or (claim.why in ("not_admitted", "members_refused") and not derived.rule)
        ):
            return claim._replace(otherwise=otherwise)
    if claim and claim.why in ("node_coming", "pool_at_limit") and CAUSES[derived.cause].lacks_room:
        return derived._replace(why=claim.why, detail=claim.detail)
    return claim if claim and derived.cause == "unknown" else derived


def _from_nodes(facts: WaitFacts, placed: Placed) -> Verdict:
    coverage = facts.coverage
    if placed == UNSEEN:
        blind_spot = coverage.blind_spot()
        return Verdict(
            "matching",
            "unknown",
            "unknown",
            assumes=(blind_spot,) if blind_spot else facts.assumes or ("no_nodes",),
        )
    assumes: tuple[str, ...] = OF_NODES.get(coverage.node_knowledge, ()) + facts.assumes
    if placed == "infeasible":
        if facts.autoscaled:
            return Verdict("matching", "unknown", "unknown", assumes=(*assumes, "autoscaled"))
        if facts.started_later:
            return Verdict("matching", "unknown", "unknown", assumes=(*assumes, "nodes_disagree"))
        if coverage.node_knowledge == NodeKnowledge.INFERRED:  # nodes that no job used are missing
            return Verdict("matching", "unknown", "unknown", assumes=assumes)
        return Verdict("matching", "infeasible", "derived", assumes=assumes)

    assumes += tuple(name for what, name in _ASSUMED.items() if what not in coverage.covered)
    if isinstance(placed, Misplaced):
        return Verdict(
            "matching",
            "topology",
            "derived",
            placed.rule,
            None,
            assumes,
            domain=placed.nodes,
            mark=placed.mark,
        )
    if placed == FITS_TOO_LONG or (placed == FITS and facts.stalled):
        return Verdict("matching", "unknown", "unknown", assumes=assumes, why="would_have_fitted")
    if placed == FITS:
        assumes += () if coverage.ranks_known or facts.strict_queue else ("priority_at_submission",)
        return Verdict("matching", "priority", "derived", facts.strict_queue, assumes=assumes)
    cause = "scheduler_latency" if placed == FITS_FIRST else placed
    return Verdict(
        "matching", cause, "derived", facts.reservation if cause == "reservation" else None, None, assumes
    )
