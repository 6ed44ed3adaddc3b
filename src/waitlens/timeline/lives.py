"""Attempts as the timeline reads them."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from waitlens.cluster.limits import Claimant, Demand
from waitlens.cluster.request import Request
from waitlens.model.records import Span
from waitlens.store.open import Store

# Lists travel as joined text: that makes a row hashable, and far cheaper to fetch.
REQUEST_COLUMNS = """
    queue, array_to_string(other_queues, chr(10)), nodes, gpus, cpus, memory_mb, members_share_nodes, flexible,
    exclusive, gpu_model, array_to_string(requires, chr(10)), array_to_string(tolerates, chr(10)), parts"""
CLAIMANT_COLUMNS = "tenant, owner, queue, qos, project, gpu_model, array_to_string(flavors, chr(10))"
CHARGED_COLUMNS = """
    tenant, owner, queue, qos, project, coalesce(held_gpu_model, gpu_model),
    array_to_string(coalesce(held_flavors, flavors), chr(10))"""
_OWN_COLUMNS = """
    job_no, attempt_no, submitted_at, eligible_at, gate_cause, admitted_at, started_at, waited_until, process_at,
    first_step_at, ran_until, released_at, priority, time_limit, reservation, reason, reason_cause, attempt,
    depends_on is not null"""
_OWN, _REQUEST = 19, 13


@dataclass(slots=True)
class Life:
    request: Request
    who: Claimant
    job_no: int
    attempt_no: int
    submitted_at: int
    eligible_at: int | None
    gate_cause: str | None
    admitted_at: int | None
    started_at: int | None
    waited_until: int
    process_at: int | None
    first_step_at: int | None
    ran_until: int | None
    released_at: int | None
    priority: float | None
    time_limit: int | None
    reservation: str | None
    reason: str | None
    reason_cause: str | None
    attempt: int
    names_parents: bool
    spans: tuple[Span, ...] = ()
    priority_edits: tuple[tuple[int, float], ...] = ()
    early_binds: tuple[
        tuple[int, int, int], ...
    ] = ()  # from, until and GPUs of members placed before the rest

    @property
    def demand(self) -> Demand:
        request = self.request
        return Demand(
            request.gpus, request.cpus or 0, request.memory_mb or 0, request.nodes, self.time_limit or 0
        )


def _split(joined: str | None) -> tuple[str, ...]:
    return tuple(joined.split("\n")) if joined else ()


@lru_cache(2**16)
def request_of(row: tuple[Any, ...]) -> Request:
    """From REQUEST_COLUMNS."""
    queue, other_queues, *sizes, requires, tolerates, parts = row
    return Request._make(
        (_split(queue) + _split(other_queues), *sizes, _split(requires), _split(tolerates), parts)
    )


@lru_cache(2**16)
def claimant_of(row: tuple[Any, ...]) -> Claimant:
    """From CLAIMANT_COLUMNS or CHARGED_COLUMNS."""
    return Claimant._make((*row[:-1], _split(row[-1])))


def read_lives(store: Store, where: str) -> list[Life]:
    """The attempts for which this SQL condition holds, oldest first."""
    rows = store.rows(
        f"""select {_OWN_COLUMNS}, {REQUEST_COLUMNS}, {CLAIMANT_COLUMNS} from internal.attempts
            where cluster = $cluster and ({where}) order by submitted_at, length(job_id), job_id, uid"""
    )
    own, asked = _OWN, _OWN + _REQUEST
    lives = [Life(request_of(row[own:asked]), claimant_of(row[asked:]), *row[:own]) for row in rows]
    if lives:
        _attach_details(store, {life.attempt_no: life for life in lives})
    return lives


def _attach_details(store: Store, lives: dict[int, Life]) -> None:
    among = f"attempt_no between {min(lives)} and {max(lives)}"
    for span in store.dicts(
        f"""select attempt_no, began_at, ended_at, cause, coalesce(firm, true) as firm, rule, blockers, detail,
                   source_id, line
            from internal.spans where {among} order by began_at, ended_at desc nulls first, cause, rule, detail"""
    ):
        if life := lives.get(span.pop("attempt_no")):
            life.spans += (Span(job_id="", **span),)
    for number, at, value in store.rows(
        f"""select attempt_no, happened_at, value from internal.events
            where {among} and kind = 'priority_changed' and value is not null order by all"""
    ):
        if life := lives.get(number):
            life.priority_edits += ((at, value),)
    for number, *bind in store.rows(
        f"""select attempt_no, h.began_at, h.released_at, h.gpus
            from internal.holdings h join internal.attempts a using (attempt_no)
            where h.{among} and a.{among} and h.began_at < a.waited_until order by all"""
    ):
        if life := lives.get(number):
            life.early_binds += (tuple(bind),)
