"""What every reader of this family does with the jobs, nodes and rules that it found."""

import json
from collections.abc import Iterable
from typing import Any

import polars as pl

from waitlens.ingest.facts import Doubt, Facts
from waitlens.ingest.tables.vocabulary import wording_of
from waitlens.model.records import Attempt, Note
from waitlens.model.wording import listing

RELATIVE_TIMES = "Times count from the start of the trace, and are shown as from 1970-01-01."
JOB_NOTE, SITE_NOTE = "job_event", "site_event"
POOL = {"event": "node", "node": "pool", "is_pool": True}
_PAST_TIMES = ("submitted_at", "started_at", "process_at", "first_step_at", "ended_at", "released_at")


def add_attempts(facts: Facts, attempts: pl.DataFrame) -> None:
    """Add one attempt per row, and vouch for the period from the first submission to the last time."""
    if attempts.is_empty():
        return
    facts.add_frame(Attempt, attempts)
    facts.used += attempts.height
    facts.provides.add("jobs")
    times = [name for name in _PAST_TIMES if name in attempts.columns]
    facts.saw_all(*attempts.select(times))
    facts.cover_from(attempts.select(pl.col("submitted_at").min()).item())


def add_attempt(facts: Facts, attempt: Attempt) -> None:
    facts.add(attempt)
    facts.provides.add("jobs")
    for time in (attempt.submitted_at, attempt.started_at, attempt.ended_at):
        facts.saw(time)
    facts.cover_from(attempt.submitted_at)


def add_site_event(facts: Facts, line: int | None, event: dict[str, Any]) -> None:
    """A node or a rule, in the event format. Its dates depend on other files, so the assembler sets them."""
    body = json.dumps({name: value for name, value in event.items() if value is not None})
    facts.add(Note(line=line, kind=SITE_NOTE, key=event["event"], body=body))


def add_pool(facts: Facts, gpus: int = 0, cpus: float | None = None) -> None:
    add_site_event(facts, None, POOL | {"time": facts.covered_from, "gpus": gpus, "cpus": cpus})
    facts.provides.add("nodes")


def doubt_reasons(facts: Facts, reasons: Iterable[str]) -> None:
    """Of reasons for waiting that state no cause that we know."""
    if wordings := list(dict.fromkeys(wording_of(reason)[:60] for reason in reasons)):
        said = f"Some reasons are kept, but name no known cause: {listing(wordings, 3)}."
        facts.doubts.append(Doubt(said, "reasons", dict.fromkeys(wordings)))
