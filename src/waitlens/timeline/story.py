"""One job's stretches, from submission to release."""

from itertools import groupby
from operator import attrgetter, itemgetter
from typing import Any

from waitlens.model.stretch import Stretch
from waitlens.store.open import Store

_SUSPENDED = "no source says when it was suspended, only for how long"


def stretches(store: Store, job_no: int) -> list[Stretch]:
    """By attempt and time. Neighbours that differ only in their times are joined."""
    attempts = store.dicts(
        f"""select attempt_no, attempt, source_id, line, submitted_at, started_at, ran_until, suspended_seconds
            from internal.attempts where job_no = {job_no:d} order by attempt"""
    )
    paths = dict(store.rows("select source_id, path from internal.sources"))
    rows = store.rows(
        f"""select began_at, ended_at, attempt_no, segment, cause, evidence, assumes, rule, otherwise, detail,
                   source_id, line
            from internal.caused where job_no = {job_no:d} order by attempt_no, began_at"""
    )
    caused = {number: list(found) for number, found in groupby(rows, itemgetter(2))}
    life: list[Stretch] = []
    for attempt in attempts:
        own = _caused(attempt, caused.get(attempt["attempt_no"], []), paths)
        life += sorted(own + _work(attempt, own, paths), key=attrgetter("began_at"))
    return life


def _caused(attempt: dict[str, Any], rows: list[tuple[Any, ...]], paths: dict[int, str]) -> list[Stretch]:
    found: list[Stretch] = []
    last = None
    for row in rows:
        began, ended, _, segment, cause, evidence, assumes, rule, otherwise, detail, source_id, line = row
        if row[3:] == last:
            found[-1].ended_at = ended
            continue
        last = row[3:]
        if source_id is None:
            source_id, line = attempt["source_id"], attempt["line"]
        words = (
            tuple(assumes.split(",")) if assumes else (),
            rule,
            otherwise,
            detail,
            paths.get(source_id),
            line,
        )
        found.append(Stretch(attempt["attempt"], began, ended, segment, cause, evidence, *words))
    return found


def _work(attempt: dict[str, Any], caused: list[Stretch], paths: dict[int, str]) -> list[Stretch]:
    """As the view internal.work has it, and an instant for an attempt that took no time at all."""

    def stretch(
        began: int, ended: int, segment: str, cause: str | None = None, detail: str | None = None
    ) -> Stretch:
        source = {"source": paths.get(attempt["source_id"]), "line": attempt["line"]}
        return Stretch(attempt["attempt"], began, ended, segment, cause, "recorded", detail=detail, **source)

    if attempt["started_at"] is None:
        return (
            []
            if caused
            else [stretch(attempt["submitted_at"], attempt["submitted_at"], "matching", "unknown")]
        )
    ready_at = max(
        [attempt["started_at"], *(found.ended_at for found in caused if found.segment != "release")]
    )
    paused_at = max(attempt["ran_until"] - (attempt["suspended_seconds"] or 0), ready_at)
    work = [
        stretch(ready_at, paused_at, "running"),
        stretch(paused_at, attempt["ran_until"], "suspended", None, _SUSPENDED),
    ]
    return [part for part in work if part.seconds > 0] or ([] if caused else work[:1])
