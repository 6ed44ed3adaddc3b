"""The ladder of causes: at each moment of a wait, the first line that holds. docs/causes.md numbers the lines."""

from typing import Final, NamedTuple, Protocol

from waitlens.cluster.limits import Check
from waitlens.model.causes import SEGMENT_OF

# What the nodes say, where that is not yet a cause. The order of the queue decides between the three fits.
FITS: Final = "fits"  # and a job ahead still waits
FITS_FIRST: Final = "fits_first"  # and nothing is ahead
FITS_TOO_LONG: Final = "fits_too_long"  # and nothing has been ahead for several passes
UNSEEN: Final = "unseen"
_FITTING: Final = (FITS, FITS_FIRST, FITS_TOO_LONG)

_MISSING_SOURCES: Final = {
    "limits": "no_limits",
    "reservations": "no_reservations",
    "outages": "no_outages",
    "release": "prompt_release",
}
_PICTURES: Final = {"inferred": ("nodes_inferred",), "pool": ("pool_only",)}


class Room(Protocol):
    """Whether a request would fit. Each `fits_with` also has what those above it have."""

    def fits_when_empty(self) -> bool: ...
    def fits_now(self) -> bool: ...
    def fits_with_unreleased(self) -> bool: ...
    def fits_with_reserved(self) -> bool: ...
    def fits_with_unavailable(self) -> bool: ...
    def has_enough_free(self) -> bool: ...
    def fits_unconstrained(self) -> bool: ...


def placement(room: Room) -> str:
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
    if room.has_enough_free():
        return "fragmentation"
    return "constraint" if room.fits_unconstrained() else "capacity"


class Verdict(NamedTuple):
    """A stretch without its times."""

    segment: str
    cause: str
    evidence: str
    rule: str | None = None
    otherwise: str | None = None
    assumes: tuple[str, ...] = ()
    detail: str | None = None
    blockers: tuple[str, ...] = ()
    source_id: int | None = None
    line: int | None = None
    limit_kind: str | None = None  # with the next two, which of the rule's limits it was
    limit_resource: str | None = None
    limit_per: str | None = None

    @classmethod
    def recorded(cls, cause: str | None, segment: str) -> "Verdict":
        """`segment` is where it stands if the cause is not known."""
        if cause in SEGMENT_OF:
            return cls(SEGMENT_OF[cause], cause, "recorded")
        return cls(segment, "unknown", "unknown")


class Outlook(NamedTuple):
    """What is known of the cluster for a period."""

    picture: str
    covered: frozenset[str]
    jobs_hidden: bool
    ranks_known: bool  # priority at submission plus ageing is all that orders the queue

    def is_partial(self) -> bool:
        """Whether a job that seems to fit may be held by something that no source shows."""
        return self.picture != "nodes" or not self.covered.issuperset(("limits", "reservations", "outages"))

    def blind_spot(self) -> str | None:
        """The assumption that says why nothing can be rebuilt, if so."""
        if self.jobs_hidden:
            return "jobs_hidden"
        if self.picture == "none":
            return "no_nodes"
        return None if "jobs" in self.covered else "outside_coverage"


class Circumstances(NamedTuple):
    """What else bears on a part of one job's wait."""

    outlook: Outlook
    started_later: bool
    has_limits: bool = False
    strict_queue: str | None = None
    reservation: str | None = None
    victims: Verdict | None = None
    claim: Verdict | None = None  # the scheduler's own reason
    unadmitted: bool = False  # a source records its admission, and that is still to come
    stalled: bool = False  # whoever is ahead fits too, and does not start either


def judge(case: Circumstances, placed: str, broken: Check | None) -> Verdict:
    """The whole ladder, from what the nodes say and the first limit that starting the job would break."""
    verdict = _climb(case, placed, broken)
    return (
        verdict._replace(segment="admission") if verdict.cause == "unknown" and case.unadmitted else verdict
    )


def _climb(case: Circumstances, placed: str, broken: Check | None) -> Verdict:
    outlook, claim = case.outlook, case.claim
    derived = _from_nodes(case, placed)
    if derived.cause == "infeasible":
        return derived
    otherwise = None if placed == UNSEEN else "scheduler_latency" if placed in _FITTING else derived.cause
    if broken:
        limit = broken.meters[0].limit
        assumes = () if "limit_history" in outlook.covered else ("limits_unchanged",)
        which = (limit.source_id, limit.line, limit.kind, limit.resource, limit.per)
        return Verdict(
            "admission", broken.cause(), "derived", limit.name, otherwise, assumes, None, (), *which
        )
    if case.victims:
        return case.victims
    if claim and claim.cause == "unknown":  # the scheduler saw something in the way that no source shows
        refuted = derived.cause in ("scheduler_latency", "priority") and not derived.rule
        return claim._replace(assumes=derived.assumes) if refuted or derived.cause == "unknown" else derived
    if claim and claim.segment == "admission":
        unmodelled = not case.has_limits and placed == FITS
        if "limits" not in outlook.covered or unmodelled or derived.cause == "unknown":
            return claim._replace(otherwise=otherwise)
    return claim if claim and derived.cause == "unknown" else derived


def _from_nodes(case: Circumstances, placed: str) -> Verdict:
    outlook = case.outlook
    if placed == UNSEEN:
        return Verdict("matching", "unknown", "unknown", assumes=(outlook.blind_spot() or "no_nodes",))
    assumes: tuple[str, ...] = _PICTURES.get(outlook.picture, ())
    if placed == "infeasible":
        if case.started_later:
            return Verdict("matching", "unknown", "unknown", assumes=(*assumes, "nodes_disagree"))
        if outlook.picture == "inferred":  # nodes that no job used are missing from the picture
            return Verdict("matching", "unknown", "unknown", assumes=assumes)
        return Verdict("matching", "infeasible", "derived", assumes=assumes)

    assumes += tuple(name for what, name in _MISSING_SOURCES.items() if what not in outlook.covered)
    assumes += () if "all_jobs" in outlook.covered else ("all_jobs_visible",)
    if placed == FITS_TOO_LONG or (placed == FITS and case.stalled):
        detail = "it would have fitted, and no job or rule that the sources show was in its way"
        return Verdict("matching", "unknown", "unknown", assumes=assumes, detail=detail)
    if placed == FITS:
        assumes += () if outlook.ranks_known or case.strict_queue else ("priority_at_submission",)
        return Verdict("matching", "priority", "derived", case.strict_queue, assumes=assumes)
    cause = "scheduler_latency" if placed == FITS_FIRST else placed
    return Verdict(
        "matching", cause, "derived", case.reservation if cause == "reservation" else None, None, assumes
    )
