"""Would more hardware help, once the cheaper fixes are made?"""

from collections.abc import Iterator
from dataclasses import field
from typing import Literal, NamedTuple

from waitlens.findings.actions.purchases import Order, orders, wanted_hardware
from waitlens.findings.actions.trials import Trial, Trials
from waitlens.findings.finding import FOR_ROOM, Changes, Found, round_duration
from waitlens.findings.scope import Scope, share
from waitlens.model.data import Data
from waitlens.model.units import DAY, HOUR, MINUTE, WEEK
from waitlens.store.reads.findings.choices import WAITING_FOR_ROOM, NeverRan
from waitlens.store.reads.findings.contention import Level

NIGHT = "20:00-06:00"
_LEAST_FOR_ROOM = 0.5  # of the queued time whose cause is known
_PEAK_SHARE = 0.6  # of the waiting for room, in the busiest sixth of the period
_MUCH_CLOSED = 0.1  # of what was used

Answer = Literal[
    "unreplayed",
    "poor",
    "met",
    "not_for_room",
    "baseline_meets",
    "fixes_meet",
    "unsized",
    "incomplete",
    "no",
    "yes",
]
Doubt = Literal["short", "peak", "alternative", "whole_nodes", "no_target", "incomplete"]


class Alternative(NamedTuple):
    name: Literal["fixes", "smaller", "off_peak", "stale"]
    trial: Trial
    about: str | int | None = None  # the class, or the number of jobs


class Capacity(Data):
    answer: Answer
    unit: str
    seconds: int  # of the period, for which every job is listed
    room_share: float
    peak_share: float | None  # None: the period is too short, or nobody waited for room
    recorded: float  # the p90 wait
    fixed: Trial
    baseline: float | None = None
    target: int | None = None
    is_assumed: bool = False
    alternatives: list[Alternative] = field(default_factory=list)
    orders: list[Order] = field(default_factory=list)  # the smallest first
    order: Order | None = None  # the smallest that meets the target
    command: str | None = None  # that replays it
    doubt: Doubt | None = None  # why nothing is to be bought yet

    @property
    def sustained(self) -> bool | None:
        return None if self.seconds < WEEK else self.peak_share is not None and self.peak_share < _PEAK_SHARE


def capacity(scope: Scope, trials: Trials, fixes: Changes, findings: list[Found]) -> Capacity | None:
    """None where no source gives the cluster's size. A purchase is sized on the whole period, or not at all."""
    if not (kinds := wanted_hardware(scope)):
        return None
    asked, recorded = scope.settings.review.target_wait, scope.overall.p90 or 0
    room = scope.share_of_queued(*FOR_ROOM) / max(
        1 - scope.share_of_queued("unknown", "scheduler_latency"), 1e-9
    )
    if asked is not None and recorded > asked and room >= _LEAST_FOR_ROOM:
        if trials.run({}, "hardware").result and not trials.is_poor:
            fixes = trials.best_setting() | fixes
        trials = trials.whole if trials.is_partial else trials
    fixed = trials.run({} if trials.is_partial else fixes, "hardware")
    found = Capacity(
        "unreplayed",
        scope.size,
        round(scope.seconds * scope.covered_share("jobs")),
        room,
        _peak_share(scope),
        recorded,
        fixed,
        target=asked,
    )
    if not fixed.result or fixed.result.is_poor:
        found.answer = "poor" if fixed.result else "unreplayed"
        return found

    found.baseline, found.is_assumed = fixed.result.comparison.before.wait.p90, asked is None
    half = (recorded if trials.is_partial else min(recorded, found.baseline)) / 2
    found.target = target = max(round_duration(half), MINUTE) if asked is None else asked
    settled: dict[Answer, bool] = {
        "met": recorded <= target,
        "not_for_room": room < _LEAST_FOR_ROOM,
        "unsized": trials.is_partial,
        "baseline_meets": found.baseline <= target,
        "fixes_meet": fixed.meets(target),
    }
    if answer := next((answer for answer, holds in settled.items() if holds), None):
        found.answer, found.doubt = answer, "no_target" if answer == "unsized" else None
        return found

    found.orders = sorted(orders(scope, kinds, trials, fixes, target), key=lambda order: order.size)
    found.alternatives = [Alternative("fixes", fixed), *_alternatives(scope, trials, fixes, target)]
    found.order = next((order for order in found.orders if order.trial.meets(target)), None)
    if not found.order:
        found.answer = "no" if all(order.trial.result for order in found.orders) else "incomplete"
        return found
    closed = sum(each.gpu_hours or 0 for each in findings if each.detector.pattern == "whole_nodes")
    others = [each.trial for each in found.alternatives]
    doubts: dict[Doubt, bool] = {
        "whole_nodes": closed * HOUR > _MUCH_CLOSED * scope.overall.used,
        "short": found.sustained is None,
        "peak": not found.sustained,
        "alternative": any(trial.meets(target) for trial in others),
        "no_target": found.is_assumed,
        "incomplete": any(trial.out_of_time for trial in (*others, *(order.trial for order in found.orders))),
    }
    found.answer, found.command = "yes", trials.command(found.order.trial.changes)
    found.doubt = next((doubt for doubt, holds in doubts.items() if holds), None)
    return found


def _peak_share(scope: Scope) -> float | None:
    """The share of the waiting for room that the busiest sixth of the period had."""
    waiting = scope.grid.summed(scope.frame(WAITING_FOR_ROOM, causes=FOR_ROOM))["waiting"]
    twelfths = sorted(scope.grid.means(waiting, 12))
    return share(sum(twelfths[-2:]), sum(twelfths)) if scope.seconds >= WEEK else None


def _alternatives(scope: Scope, trials: Trials, fixes: Changes, target: int) -> Iterator[Alternative]:
    def tried(changes: Changes) -> Trial:
        return trials.run(fixes | changes, "hardware")

    yield Alternative("smaller", tried({"class.large.largest": 0.05, "class.large.shrink": 0.5}))
    *_, above, lowest = [None, None, *scope.all(Level)]
    if (
        above
        and lowest
        and lowest.is_class
        and lowest.priority < 0.8 * above.priority
        and scope.seconds >= DAY
    ):
        yield Alternative(
            "off_peak", tried({"class.night.qos": [lowest.name], "class.night.defer_to": NIGHT}), lowest.name
        )
    if stale := [job.job_id for job in scope.all(NeverRan, least=target)]:
        yield Alternative("stale", tried({"class.stale.jobs": stale, "class.stale.drop": True}), len(stale))
