"""The steps that give one period's waits their causes."""

import polars as pl

from waitlens.cluster.meters import Meter
from waitlens.store.frames import registered
from waitlens.store.reads import waiting
from waitlens.timeline.candidates import CandidateFinder
from waitlens.timeline.eras import Eras
from waitlens.timeline.recorded import after_start, before_start, queue_stops
from waitlens.timeline.room import arrivals
from waitlens.timeline.site import Site
from waitlens.timeline.sweep.limit_watches import trace_limits
from waitlens.timeline.sweep.node_changes import NodeChanges
from waitlens.timeline.sweep.order import find_heads, mark_first, rank
from waitlens.timeline.sweep.quick_starts import quick_starts
from waitlens.timeline.sweep.refuting import Refuter
from waitlens.timeline.sweep.saving import Saver
from waitlens.timeline.sweep.slices import Slicer
from waitlens.timeline.sweep.stalls import mark_stalled
from waitlens.timeline.sweep.stretch_builder import RETRY_SECONDS, StretchBuilder
from waitlens.timeline.sweep.sweep import Sweep
from waitlens.timeline.victims import leaving_for


def margin_for(site: Site) -> int:
    """A verdict, or a refutation, depends on no more than this much of the time around it."""
    return max(2 * site.patience, RETRY_SECONDS) + 2


def attribute_period(site: Site, finder: CandidateFinder, began: int, ended: int) -> None:
    low, high = began - margin_for(site), ended + margin_for(site)
    eras, builder = Eras(site), StretchBuilder(site.pass_seconds, site.patience)
    changes = NodeChanges(site, low, high) if site.fleet.nodes else None
    quick = [
        quick_starts(site, changes, era, (low, high), builder.number)
        for era in eras.between(low, high)
        if changes and not era.blind
    ]
    sweep = Sweep(site.fleet.capacity, changes.scarcest() if changes else [])
    slicer = Slicer(site, eras, finder, sweep, leaving_for(site, low, high), low)
    stops = queue_stops(site.outages)
    for attempt in _unsettled(site, low, high, quick):
        tiles = before_start(attempt, stops)
        explained = (
            frozenset(tile[2].cause for tile in tiles if tile[2]) if attempt.reason_cause else frozenset()
        )
        for start, end, verdict in tiles + after_start(attempt):
            if verdict:
                builder.record(attempt, start, end, verdict)
            else:
                slicer.cut(attempt, max(start, low), min(end, high), explained)

    sweep.run(changes or (), slicer.waits, arrivals(site, sweep.marks(), low, high))
    eased: dict[Meter, list[int]] = {}
    for era, watches in slicer.limit_watches.items():
        eased |= trace_limits(site, era, watches.values(), max(low, era.began), min(high, era.ended))
    builder.mark_last_passes(slicer.slices)
    ranked = rank(slicer.slices)
    heads = find_heads(ranked)
    mark_first(ranked, heads)
    builder.build_unopposed(slicer.slices)
    mark_stalled(ranked, heads)
    builder.build_opposed(slicer.slices)

    saver = Saver(site, began, ended)
    saver.stretches(builder, quick)
    saver.heads(heads, [part.attempt.attempt_no for part in ranked], builder.contests)
    saver.refutations(Refuter(site, eras, changes, began, ended).run(slicer.slices, ranked, heads, eased))


def _unsettled(site: Site, low: int, high: int, quick: list[pl.DataFrame]) -> list[waiting.WaitingAttempt]:
    none = pl.DataFrame(schema={"attempt_no": pl.Int64})
    with registered(
        site.store.db, "quick", pl.concat([none, *(found.select("attempt_no") for found in quick)])
    ):
        return waiting.with_causes(site.store, low, high, settled="quick")
