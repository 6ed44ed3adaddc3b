"""What every reader of this family does with the jobs and pools that it found."""

import polars as pl

from waitlens.ingest.facts import Facts
from waitlens.model.records import Attempt, Node

RELATIVE_TIMES = "Times count from the start of the trace, and are shown as from 1970-01-01."
_PAST_TIMES = ("submitted_at", "started_at", "ended_at", "released_at")


def add_attempts(facts: Facts, attempts: pl.DataFrame) -> None:
    """Add one attempt per row, and vouch for the period from the first submission to the last time."""
    if attempts.is_empty():
        return
    facts.add_frame(Attempt, attempts)
    facts.used += attempts.height
    facts.provides.add("jobs")
    times = [name for name in _PAST_TIMES if name in attempts.columns]
    facts.saw(attempts.select(pl.max_horizontal(times).max()).item())
    facts.covered_from = attempts.select(pl.col("submitted_at").min()).item()


def add_pool(facts: Facts, gpus: int = 0, cpus: float | None = None) -> None:
    facts.add(Node(name="pool", gpus=gpus, cpus=cpus, is_pool=True))
    facts.provides.add("nodes")
