"""What a job asked for before it was edited in the queue."""

from dataclasses import replace
from typing import Any

from waitlens.model.units import DAY
from waitlens.store.reads.waiting import WaitingAttempt

_TOO_LONG = 3650 * DAY


def as_asked(attempt: WaitingAttempt, at: int, patience: int) -> tuple[WaitingAttempt, tuple[str, ...]]:
    """The attempt as it stood at that time, and what that assumes."""
    assumes: list[str] = []
    for field, edit in {edit.field: edit for edit in reversed(attempt.edits) if edit.at > at}.items():
        before, request, who = edit.before, attempt.request, attempt.who
        if before is None and field == "time_limit":
            # Only a start right after the edit shows that the old limit mattered.
            if attempt.started_at is not None and attempt.started_at <= edit.at + patience:
                attempt = replace(attempt, time_limit=_TOO_LONG)
                assumes.append("time_limit_was_longer")
        elif before is None:
            attempt = replace(attempt, request=request._replace(size_unknown=True))
            assumes.append("request_edited")
        elif field == "queue":
            queues = tuple(before if isinstance(before, list) else before.split(","))
            attempt = replace(
                attempt, request=request._replace(queues=queues), who=who._replace(queue=queues[0])
            )
        elif field in who._fields:
            attempt = replace(attempt, who=who._replace(**{field: before}))
        elif field in request._fields:
            was: Any = tuple(before) if isinstance(before, list) else before
            attempt = replace(attempt, request=request._replace(**{field: was}))
        elif field in ("time_limit", "reservation"):
            attempt = replace(attempt, **{field: before})
    if attempt.request.size_unknown and not assumes:
        assumes.append("request_unknown")
    return attempt, tuple(sorted(set(assumes)))
