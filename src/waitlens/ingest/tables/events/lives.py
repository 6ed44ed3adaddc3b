"""Sorts one job's events into its attempts."""

from collections.abc import Iterable, Iterator

from waitlens.ingest.tables.events.format import Happening
from waitlens.ingest.tables.events.passes import REQUEST_FIELDS, Pass, origin, request_in
from waitlens.model.records import Attempt, Event, Record

_TOLD_BY_THE_ATTEMPT = {"submitted", "allocated", "ended", "process_started", "first_step", "released"}


def passes_of(events: Iterable[Happening], shown: list[Record]) -> Iterator[Pass]:
    """The attempts of one job id, from its events in order. Events worth showing are added to `shown`.

    So are those of a job whose submission is not here, since a job table may hold it.
    """
    passes: list[Pass] = []
    for event in events:
        kind = event["event"]
        own = [one for one in passes if one.attempt.uid == event["uid"]] if "uid" in event else passes
        if (
            kind == "allocated" and own and (evicted_at := own[-1].evicted_at())
        ):  # it went back into the queue unseen
            requeued = origin(event) | {"event": "requeued", "job": event["job"], "time": evicted_at}
            own = [_next_pass(requeued, own[-1])]
            passes += own
        if kind == "submitted" or (kind == "requeued" and own):
            passes.append(_next_pass(event, own[-1] if own else None))
            own = passes[-1:]
        elif own and (handler := getattr(_concerned(own, kind), f"on_{kind}", None)):
            handler(event)
        if "listed" not in event and (not own or kind not in _TOLD_BY_THE_ATTEMPT):
            shown.append(_shown(event, own[-1].attempt.uid if own else None))
    for one in passes:
        one.settle()
        yield one


def _concerned(passes: list[Pass], kind: str) -> Pass:
    """An attempt may give its nodes back while the next one already waits."""
    is_earlier = kind == "released" and len(passes) > 1 and passes[-1].attempt.ended_at is None
    return passes[-2 if is_earlier and passes[-2].attempt.started_at is not None else -1]


def _next_pass(event: Happening, last: Pass | None) -> Pass:
    """`submitted` again is a new job, unless the last is unfinished, preempted or of the same uid."""
    if "listed" in event:
        if last and last.attempt.uid == event["listed"].uid:
            last.end_for_requeue(event)
        return Pass(event["listed"])
    request, uid = request_in(event), event.get("uid", f"{event['job']}@{event['time']}")
    if last and (
        event["event"] == "requeued"
        or "uid" in event
        or last.attempt.ended_at is None
        or last.attempt.state == "preempted"
    ):
        last.end_for_requeue(event)
        request = {name: getattr(last.attempt, name) for name in REQUEST_FIELDS} | request
        uid = last.attempt.uid
    attempt = Attempt(
        **origin(event), job_id=event["job"], uid=uid, submitted_at=event["time"], state="pending", **request
    )
    return Pass(attempt, event.get("begin_at"))


def _shown(event: Happening, uid: str | None) -> Event:
    if event["event"] == "priority_changed" and "qos" in event:
        event = event | {"rule": event["qos"]}
    return Event(
        **origin(event),
        happened_at=event["time"],
        kind=event["event"],
        job_id=event["job"],
        uid=uid,
        value=event.get("priority"),
        detail=event.get("detail") or event.get("reason") or event.get("cause"),
        **{name: event[name] for name in ("actor", "node", "rule", "other_job") if name in event},
    )
