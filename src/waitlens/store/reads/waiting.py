"""Attempts as the timeline reads them."""

import json
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

from waitlens.cluster.limits import Claimant, Demand
from waitlens.cluster.priority import Standing
from waitlens.cluster.request import Request
from waitlens.model.records import Span
from waitlens.store.open import Store, columns_of, key_of, made


class Edit(NamedTuple):
    at: int
    field: str
    before: Any  # None: no source says


class EarlyBind(NamedTuple):
    """A member that was placed before the rest."""

    began_at: int
    released_at: int
    gpus: int


@dataclass(slots=True)
class WaitingAttempt:
    request: Request
    who: Claimant
    job_no: int
    attempt_no: int
    attempt: int
    submitted_at: int
    eligible_at: int | None
    gate_cause: str | None
    gate_why: str | None
    gate_rule: str | None
    admitted_at: int | None
    started_at: int | None
    waited_until: int
    process_at: int | None
    first_step_at: int | None
    ran_until: int | None
    released_at: int | None
    priority: float | None
    priority_at: int | None
    ages: bool | None
    time_limit: int | None
    reservation: str | None
    reason: str | None
    reason_cause: str | None
    names_parents: bool
    request_complete: bool | None
    autoscaled: bool | None
    independent: bool | None
    spans: tuple[Span, ...] = ()
    priority_edits: tuple[tuple[int, float], ...] = ()
    edits: tuple[Edit, ...] = ()
    early_binds: tuple[EarlyBind, ...] = ()

    @property
    def ready_at(self) -> int:
        return self.eligible_at or self.submitted_at

    @property
    def demand(self) -> Demand:
        return self.request.demand(self.time_limit)

    @property
    def standing(self) -> Standing:
        return Standing(
            self.priority or 0, self.ready_at, self.priority_at, self.ages is not False, self.priority_edits
        )


_COLUMNS = ", ".join(field.name for field in fields(WaitingAttempt)[2:] if field.default != ()).replace(
    "names_parents", "depends_on is not null"
)


def of_job(store: Store, job_no: int) -> list[WaitingAttempt]:
    rows = store.rows(
        f"select {columns_of(Request)}, {columns_of(Claimant)}, {_COLUMNS} from internal.requests "
        f"where job_no = {job_no:d} order by attempt"
    )
    who, own = len(Request._fields), len(Request._fields) + len(Claimant._fields)
    return _with_details(
        store,
        [WaitingAttempt(made(Request, row[:who]), made(Claimant, row[who:own]), *row[own:]) for row in rows],
    )


def edited(store: Store, where: str) -> list[WaitingAttempt]:
    """Those whose request was changed in the queue."""
    return _read(
        store, f"{where} and attempt_no in (select attempt_no from internal.events where field is not null)"
    )


def attempt_at(attempts: list[WaitingAttempt], at: int) -> WaitingAttempt:
    return next((attempt for attempt in reversed(attempts) if attempt.submitted_at <= at), attempts[0])


def with_causes(store: Store, low: int, high: int, settled: str) -> list[WaitingAttempt]:
    """Those with a stretch that has a cause in the period, but for twins and those in the relation `settled`."""
    # In two steps, so that the wide rows of earlier periods are not read.
    store.rows(f"""create or replace temp table chosen as
        select attempt_no from internal.attempts
        anti join {settled} using (attempt_no) anti join twins using (attempt_no)
        where cluster = $cluster and submitted_at < {high:d} and (
            (waited_until > submitted_at and waited_until > {low:d})
            or coalesce(first_step_at, process_at) > greatest(started_at, {low:d})
            or released_at > greatest(ran_until, {low:d})
            or (ran_until > {low:d} and attempt_no in (select attempt_no from internal.spans)))""")
    [(first, last)] = store.rows("select min(attempt_no), max(attempt_no) from chosen")
    return _read(store, f"attempt_no between {first or 0} and {last or 0} and attempt_no in (from chosen)")


def _read(store: Store, where: str) -> list[WaitingAttempt]:
    """Oldest first."""
    chosen = f"internal.requests where cluster = $cluster and {where}"
    requests, claimants = store.distinct(Request, chosen), store.distinct(Claimant, chosen)
    rows = store.rows(
        f"select {key_of(Request)}, {key_of(Claimant)}, {_COLUMNS} from {chosen} "
        "order by submitted_at, length(job_id), job_id, uid"
    )
    return _with_details(
        store, [WaitingAttempt(requests[request], claimants[who], *own) for request, who, *own in rows]
    )


def _with_details(store: Store, found: list[WaitingAttempt]) -> list[WaitingAttempt]:
    if not (attempts := {attempt.attempt_no: attempt for attempt in found}):
        return found
    among = f"attempt_no between {min(attempts)} and {max(attempts)}"
    for span in store.dicts(
        f"""select attempt_no, began_at, ended_at, cause, coalesce(firm, true) as firm, rule, blockers, why, detail,
                   source_id, line
            from internal.spans where {among} order by began_at, ended_at desc nulls first, cause, rule, detail"""
    ):
        if attempt := attempts.get(span.pop("attempt_no")):
            attempt.spans += (Span(job_id="", **span),)
    for number, at, value, field, before in store.rows(
        f"""select attempt_no, happened_at, value, if(kind = 'edited', field, null), before from internal.events
            where {among} and (kind = 'priority_changed' and value is not null or kind = 'edited' and field is not null)
            order by all"""
    ):
        if (attempt := attempts.get(number)) and field is None:
            attempt.priority_edits += ((at, value),)
        elif attempt and at <= attempt.waited_until:
            attempt.edits += (Edit(at, field, json.loads(before or "null")),)
    for number, *bind in store.rows(
        f"""select attempt_no, h.began_at, h.released_at, h.gpus
            from internal.holdings h join internal.attempts a using (attempt_no)
            where h.{among} and a.{among} and h.began_at < a.waited_until order by all"""
    ):
        if attempt := attempts.get(number):
            attempt.early_binds += (EarlyBind(*bind),)
    return found
