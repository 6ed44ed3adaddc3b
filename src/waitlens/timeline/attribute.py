"""Gives every second of every job's wait its cause, a batch of days at a time."""

import gc
from collections.abc import Callable

from waitlens.model.collector import no_collection
from waitlens.model.units import DAY, LONG_AGO
from waitlens.store import timeline_rows
from waitlens.store.open import Store
from waitlens.timeline.candidates import CandidateFinder
from waitlens.timeline.incremental import clear_from, redraw
from waitlens.timeline.site import Site
from waitlens.timeline.sweep.backfill_test import deepest
from waitlens.timeline.sweep.period import attribute_period, margin_for
from waitlens.timeline.victims import longest_grace

BATCH_ATTEMPTS = 120_000  # bounds memory


def attribute(
    store: Store, since: int | None, min_cause_seconds: int, progress: Callable[[float], None] | None = None
) -> None:
    """Redo the days from `since` (None: all), and any earlier ones that the load has changed."""
    since = redraw(store, LONG_AGO if since is None else since)
    site = Site(store)
    first_day = (since - margin_for(site) - longest_grace(site)) // DAY * DAY
    clear_from(store, first_day)
    # Behind the first of its kind and beyond backfill's reach, one more place in line makes no difference.
    timeline_rows.find_twins(store, first_few=deepest(site) + 2)
    finder, batches = CandidateFinder(site), _batches(store, first_day)
    with no_collection():
        for done, (began, ended) in enumerate(batches):
            if done:
                gc.collect(0)  # all that the last period made is still young
            attribute_period(site, finder, began, ended)
            if progress:
                progress((done + 1) / len(batches))
    timeline_rows.add_up_jobs(store, first_day, min_cause_seconds)


def _batches(store: Store, first_day: int) -> list[tuple[int, int]]:
    starts: list[int] = []
    attempts = 0
    for day, submitted in timeline_rows.work_by_day(store, first_day):
        if not starts or attempts + submitted > BATCH_ATTEMPTS:
            starts.append(day)
            attempts = 0
        attempts += submitted
    last = timeline_rows.last_moment(store)
    return [] if last is None or last < starts[0] else list(zip(starts, [*starts[1:], last + 1], strict=True))
