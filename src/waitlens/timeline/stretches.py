"""One job's stretches, from submission to release."""

from itertools import groupby
from operator import attrgetter

from waitlens.model.stretch import Stretch
from waitlens.store.reads.stretches import AttemptTimes, Caused, attempt_times
from waitlens.timeline.site import Site


def stretches(site: Site, job_no: int) -> list[Stretch]:
    """By attempt and time. Neighbours that differ only in their times are joined."""
    store, paths = site.store, site.source_paths
    by_attempt = {
        number: list(rows) for number, rows in groupby(site.caused(job_no), attrgetter("attempt_no"))
    }
    life: list[Stretch] = []
    for attempt in attempt_times(store, job_no):
        own = _caused(attempt, by_attempt.get(attempt.attempt_no, []), paths)
        life += sorted(own + _work(attempt, own, paths), key=attrgetter("began_at"))
    return life


def _caused(attempt: AttemptTimes, rows: list[Caused], paths: dict[int, str]) -> list[Stretch]:
    found: list[Stretch] = []
    last = None
    for row in rows:
        if last == (last := row[2:]) and found[-1].ended_at == row.began_at:
            found[-1].ended_at = row.ended_at
            continue
        cited = attempt if row.source_id is None else row
        found.append(
            Stretch(
                *(attempt.attempt, row.began_at, row.ended_at, row.segment, row.cause, row.evidence),
                assumes=tuple(row.assumes.split(",")) if row.assumes else (),
                rule=row.rule,
                otherwise=row.otherwise,
                why=row.why,
                detail=row.detail,
                source=paths.get(cited.source_id or 0),
                line=cited.line,
            )
        )
    return found


def _work(attempt: AttemptTimes, caused: list[Stretch], paths: dict[int, str]) -> list[Stretch]:
    """As the view of stretches has it, and an instant for an attempt that took no time at all."""

    def stretch(
        began: int, ended: int, segment: str, cause: str | None = None, why: str | None = None
    ) -> Stretch:
        source = paths.get(attempt.source_id or 0)
        return Stretch(
            attempt.attempt,
            began,
            ended,
            segment,
            cause,
            "recorded",
            why=why,
            source=source,
            line=attempt.line,
        )

    if attempt.started_at is None or attempt.ran_until is None:
        return [] if caused else [stretch(attempt.submitted_at, attempt.submitted_at, "matching", "unknown")]
    ready_at = max([attempt.started_at, *(found.ended_at for found in caused if found.segment != "release")])
    paused_at = max(attempt.ran_until - (attempt.suspended_seconds or 0), ready_at)
    work = [
        stretch(ready_at, paused_at, "running"),
        stretch(paused_at, attempt.ran_until, "suspended", None, "suspended_sometime"),
    ]
    return [part for part in work if part.seconds > 0] or ([] if caused else work[:1])
