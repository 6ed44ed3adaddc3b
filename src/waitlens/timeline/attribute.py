"""Gives every second of every job's wait its cause, a batch of days at a time."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import polars as pl

from waitlens.model.wording import count, listing
from waitlens.store.frames import registered
from waitlens.store.open import Store
from waitlens.timeline.eras import Eras
from waitlens.timeline.history import DAY, LONG_AGO
from waitlens.timeline.holds import trace_holds
from waitlens.timeline.lives import Life, read_lives
from waitlens.timeline.node_changes import NodeChanges
from waitlens.timeline.order import find_heads, mark_first, rank
from waitlens.timeline.pieces import Cutter
from waitlens.timeline.prompt import prompt_starts
from waitlens.timeline.recorded import after_start, before_start, queue_stops
from waitlens.timeline.saving import Saver
from waitlens.timeline.site import Site
from waitlens.timeline.staleness import forget, redraw
from waitlens.timeline.stalls import mark_stalled
from waitlens.timeline.sweep import Sweep
from waitlens.timeline.totals import add_up_jobs
from waitlens.timeline.usage import charged
from waitlens.timeline.victims import leaving_for, longest_grace
from waitlens.timeline.wants import Wants
from waitlens.timeline.weave import RETRY_SECONDS, Weaver, patience_for

BATCH_ATTEMPTS = 120_000  # bounds memory
_NODES_LIKE_AN_ATTEMPT = 16


def attribute(
    store: Store, since: int | None, min_cause_seconds: int, progress: Callable[[float], None] | None = None
) -> list[str]:
    """Redo the days from `since` (None: all), and any earlier ones that the load has changed. Returns warnings."""
    since = redraw(store, LONG_AGO if since is None else since)
    site = Site(store)
    patience = patience_for(site.pass_seconds)
    # A verdict depends on no more than this much of the time around it.
    margin = max(patience, RETRY_SECONDS) + 1
    first_day = (since - margin - longest_grace(site)) // DAY * DAY
    forget(store, first_day)
    wants, batches = Wants(site), _batches(store, first_day)
    for done, (began, ended) in enumerate(batches, 1):
        with _without_collection():
            _attribute_period(site, wants, began, ended, margin, patience)
        if progress:
            progress(done / len(batches))
    add_up_jobs(store, first_day, min_cause_seconds)
    return _warnings(store)


def _attribute_period(site: Site, wants: Wants, began: int, ended: int, margin: int, patience: int) -> None:
    low, high = began - margin, ended + margin
    eras, weaver = Eras(site), Weaver(site.pass_seconds)
    changes = NodeChanges(site, low, high) if site.fleet.nodes else None
    prompt = [
        prompt_starts(site, changes, era, (low, high), weaver.number)
        for era in eras.between(low, high)
        if changes and not era.blind
    ]
    sweep = Sweep(site.fleet.capacity, changes.scarcest() if changes else [])
    cutter = Cutter(site, eras, wants, sweep, leaving_for(site, low, high, patience), low)
    stops = queue_stops(site.outages)
    for life in _lives(site.store, low, high, prompt):
        tiles = before_start(life, stops)
        explained = (
            frozenset(tile[2].cause for tile in tiles if tile[2]) if life.reason_cause else frozenset()
        )
        for start, end, verdict in tiles + after_start(life):
            if verdict:
                weaver.record(life, start, end, verdict)
            else:
                cutter.cut(life, max(start, low), min(end, high), explained)

    sweep.run(changes or (), cutter.waits)
    for era, holds in cutter.holds.items():
        attempts = charged(site.store, max(low, era.began), min(high, era.ended))
        trace_holds(holds.values(), era.ledger, attempts, "limit_history" in era.outlook.covered)
    weaver.mark_last_passes(cutter.pieces)
    ranked = rank(cutter.pieces)
    heads = find_heads(ranked)
    mark_first(ranked, heads)
    weaver.weave_unopposed(cutter.pieces)
    mark_stalled(ranked, heads)
    weaver.weave_opposed(cutter.pieces)

    saver = Saver(site, began, ended)
    saver.stretches(weaver, prompt)
    saver.heads(heads, [piece.life.attempt_no for piece in ranked], weaver.lanes)


def _lives(store: Store, low: int, high: int, prompt: list[pl.DataFrame]) -> list[Life]:
    none = pl.DataFrame(schema={"attempt_no": pl.Int64})
    with registered(store.db, "prompt", pl.concat([none, *(found.select("attempt_no") for found in prompt)])):
        # In two steps, so that the wide rows of earlier periods are not read.
        chosen = f"""select attempt_no from internal.attempts anti join prompt using (attempt_no)
                     where cluster = $cluster and {_has_causes(low, high)}"""
        return read_lives(store, f"attempt_no in ({chosen})")


def _has_causes(low: int, high: int) -> str:
    return f"""submitted_at < {high} and (
        (waited_until > submitted_at and waited_until > {low})
        or (coalesce(first_step_at, process_at) > greatest(started_at, {low}))
        or (released_at > greatest(ran_until, {low}))
        or (ran_until > {low} and attempt_no in (select attempt_no from internal.spans)))"""


def _batches(store: Store, first_day: int) -> list[tuple[int, int]]:
    [(last,)] = store.rows(
        "select max(greatest(waited_until, ran_until, released_at)) from internal.attempts where cluster = $cluster"
    )
    days = store.rows(
        f"""select greatest(floor(submitted_at / {DAY})::bigint * {DAY}, {first_day}) as day,
                   coalesce(sum(1 + nodes // {_NODES_LIKE_AN_ATTEMPT}) filter (submitted_at >= {first_day}), 0)
            from internal.attempts where cluster = $cluster group by day order by day"""
    )
    starts: list[int] = []
    attempts = 0
    for day, submitted in days:
        if not starts or attempts + submitted > BATCH_ATTEMPTS:
            starts.append(day)
            attempts = 0
        attempts += submitted
    return list(zip(starts, [*starts[1:], last + 1], strict=True)) if starts and last >= starts[0] else []


@contextmanager
def _without_collection() -> Iterator[None]:
    """The cycle collector would walk millions of live tuples again and again."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
        gc.collect(0)  # all that the period made is still young


def _warnings(store: Store) -> list[str]:
    names = [
        job_id
        for (job_id,) in store.rows(
            """select job_id from internal.jobs where job_no in (
                   select job_no from internal.stretches
                   where cluster = $cluster and assumes like '%nodes_disagree%'
               ) order by submitted_at, job_id"""
        )
    ]
    if not names:
        return []
    return [
        f"{count(len(names), 'job')} ({listing(names, 3)}) started although the known nodes could never hold them, "
        "so their waits are unknown. Load a node list from that period."
    ]
