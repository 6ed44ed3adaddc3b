"""Infers a few facts that the sources leave out: downtime, a limit per person, and the order of the queue."""

from collections.abc import Iterator
from dataclasses import replace
from math import inf
from typing import Any, Final, NamedTuple

from waitlens.model.period import Period
from waitlens.model.records import Limit
from waitlens.model.units import DAY, MINUTE
from waitlens.replay.fidelity import match
from waitlens.replay.history import History
from waitlens.replay.keys import Rules
from waitlens.replay.remarks import Remark, job_count, remark, seconds
from waitlens.replay.results import Calibration, Match
from waitlens.replay.runner import Run, Runner
from waitlens.replay.scenario import Scenario
from waitlens.replay.world import World
from waitlens.store.open import Store
from waitlens.store.reads import replay as reads

_LEAST_JOBS: Final = 200  # fewer show no rule, unless calibration is asked for
_FITTED_SHARE, _MOST_FITTED = 2 / 3, 20_000  # the rest of the jobs test the result
_CLOSER: Final = 0.98
_LEAST_LULL: Final = 30 * MINUTE
_LEAST_TIMES: Final = 10  # a real limit is reached again and again
_SETTINGS_GUESSED: Final = remark("only_easy_backfill")
_ORDERS: Final = ("fifo", "sjf", "wfp")


class _Guess(NamedTuple):
    remarks: list[Remark]
    facts: dict[str, Any]  # fields of the world
    changes: dict[str, Any]  # of the rules


def calibrate(
    store: Store, history: History, rules: Rules, period: Period, runner: Runner, *, forced: bool
) -> tuple[World, Rules, Calibration | None]:
    """Each guess is kept if it brings the earlier jobs' waits closer. With `forced`, the facts are kept anyway."""
    world, recorded = history.world, history.workload.recorded
    ran = [
        spec
        for spec in world.submissions
        if spec.submitted_at >= period.began and recorded[spec.no] is not None
    ]
    if len(ran) < (3 if forced else _LEAST_JOBS) or not (guesses := list(_guesses(store, history, period))):
        return world, rules, None
    fitted = ran[: min(int(len(ran) * _FITTED_SHARE), _MOST_FITTED)]
    numbers, until = [spec.no for spec in fitted], fitted[-1].submitted_at
    earlier = [spec for spec in world.submissions if spec.submitted_at <= until]

    def tried(world: World, rules: Rules) -> Match:
        [outcome] = runner.run(
            [Run(Scenario(replace(world, submissions=earlier), rules), 0, lambda sim: sim.run())]
        )
        return match(numbers, recorded, outcome.waits)

    best, kept = tried(world, rules), dict[str, list[Remark]]()
    for guess in guesses if forced or best.grade != "good" else ():
        guessed = replace(world, **guess.facts), rules | guess.changes
        found = tried(*guessed)
        # A fact is seen in the record, so it need only do no harm. An order has to earn its place.
        gap, before = _distance(found), _distance(best)
        if (forced or gap <= before) if guess.facts else gap < before * _CLOSER:
            (world, rules), best = guessed, found
            kept[", ".join(guess.facts)] = guess.remarks
    inferred = [each for remarks in kept.values() for each in remarks]
    if rules["order"] != history.rules["order"]:
        world.assumptions = [
            _SETTINGS_GUESSED if each.code == "no_settings" else each for each in world.assumptions
        ]
    return world, rules, Calibration(inferred, int(until)) if inferred else None


def _distance(found: Match) -> float:
    if found.not_started > found.jobs / 100:
        return inf
    return found.error_per_job + abs(found.recorded_mean - found.baseline_mean)


def _guesses(store: Store, history: History, period: Period) -> Iterator[_Guess]:
    assumed = {each.code for each in history.world.assumptions}
    # A short lull in which one or two jobs waited may be only their own story.
    lulls = [
        lull
        for lull in (reads.lulls(store, period, _LEAST_LULL) if "no_outages" in assumed else ())
        if lull.jobs >= (2 if lull.ended_at - lull.began_at >= DAY else 3)
    ]
    if lulls:
        yield _Guess(list(_lull_remarks(lulls, period)), {"downtime": lulls}, {})
    crowded = reads.crowding(store, period) if "no_limits" in assumed else []
    if caps := [each for each in crowded if each.times >= _LEAST_TIMES and (each.queue or len(crowded) == 1)]:
        yield _Guess(list(map(_cap_remark, caps)), {"limits": list(map(_cap, caps))}, {})
    for order in _ORDERS if "no_settings" in assumed else ():
        yield _Guess([remark("inferred_order", order=order)], {}, {"order": order})


def _lull_remarks(lulls: list[reads.Lull], period: Period) -> Iterator[Remark]:
    if lulls[0].began_at <= period.began:
        yield remark("inferred_opening", time=seconds(lulls[0].ended_at - period.began))
    if later := [lull.ended_at - lull.began_at for lull in lulls if lull.began_at > period.began]:
        yield remark("inferred_downtime", number=len(later), time=seconds(sum(later)))


def _cap(crowding: reads.Crowding) -> Limit:
    name, queues = (crowding.queue, [crowding.queue]) if crowding.queue else ("per-person", None)
    return Limit(name=name, kind="queue", resource="jobs", amount=crowding.jobs, per="owner", queues=queues)


def _cap_remark(crowding: reads.Crowding) -> Remark:
    code = "inferred_cap_in_queue" if crowding.queue else "inferred_cap"
    return remark(code, jobs=job_count(crowding.jobs), queue=crowding.queue or "")
