"""One job's stretches, from submission to release."""

from waitlens.model.stretch import Stretch
from waitlens.store.open import Store

_SUSPENDED = "no source says when it was suspended, only for how long"


def stretches(store: Store, job_no: int) -> list[Stretch]:
    """By attempt and time. Neighbours that differ only in their times are joined."""
    attempts = {
        row[0]: row[1:]
        for row in store.rows(
            f"""select attempt_no, attempt, source_id, line, submitted_at, started_at
                from internal.attempts where job_no = {job_no:d} order by attempt"""
        )
    }
    paths = dict(store.rows("select source_id, path from internal.sources"))
    rows = store.rows(
        f"""select attempt_no, began_at, ended_at, segment, cause, coalesce(evidence, 'recorded'), assumes, rule,
                   otherwise, detail, source_id, line
            from (select * from internal.caused where job_no = {job_no:d}
                  union all by name select * from internal.work where job_no = {job_no:d})
            order by began_at"""
    )
    lives: dict[int, list[Stretch]] = {number: [] for number in attempts}
    last: dict[int, tuple[object, ...]] = {}
    for row in rows:
        number, began, ended, segment, cause, evidence, assumes, rule, otherwise, detail, source_id, line = (
            row
        )
        if last.get(number) == row[3:]:
            lives[number][-1].ended_at = ended
            continue
        last[number] = row[3:]
        attempt, own_source, own_line, *_ = attempts[number]
        source = (paths.get(own_source), own_line) if source_id is None else (paths.get(source_id), line)
        words = (tuple(assumes.split(",")) if assumes else (), rule, otherwise)
        detail = _SUSPENDED if segment == "suspended" else detail
        lives[number].append(
            Stretch(attempt, began, ended, segment, cause, evidence, *words, detail, *source)
        )

    for number, (attempt, source_id, line, submitted_at, started_at) in attempts.items():
        if not lives[number]:  # it took no time at all
            segment, cause = ("matching", "unknown") if started_at is None else ("running", None)
            instant = Stretch(attempt, submitted_at, submitted_at, segment, cause, "recorded")
            instant.source, instant.line = paths.get(source_id), line
            lives[number].append(instant)
    return [stretch for life in lives.values() for stretch in life]
