"""Would more hardware help, once the cheaper fixes are made?"""

from collections.abc import Iterator
from dataclasses import dataclass

from waitlens.findings.actions.purchases import sizings, wanted_hardware
from waitlens.findings.actions.trials import Changes, Trial, Trials
from waitlens.findings.finding import PLATFORM, round_duration
from waitlens.findings.search import DAY, Row, Search
from waitlens.findings.slices import sliced
from waitlens.findings.waits import NO_ROOM
from waitlens.model.settings import ReviewSettings
from waitlens.model.wording import count, duration

_SLICES, _PEAK_SLICES = 12, 2
_PEAK_SHARE = 0.6  # of the waiting, in those slices, from which it is a peak
_LEAST_TARGET = 60
_SHORTEST_PERIOD = 7 * DAY
_NIGHT = "20:00-06:00"


@dataclass(frozen=True)
class Capacity:
    evidence: Row
    purchase: Row | None = None  # an action


@dataclass(frozen=True)
class Target:
    """The p90 wait to meet."""

    seconds: int
    is_assumed: bool

    @classmethod
    def of(cls, settings: ReviewSettings, present: float) -> "Target":
        if settings.target_wait is None:
            return cls(max(round_duration(present / 2), _LEAST_TARGET), True)
        return cls(settings.target_wait, False)

    def __str__(self) -> str:
        return f"{'an assumed' if self.is_assumed else 'the'} target of {duration(self.seconds)}"


@dataclass(frozen=True)
class Option:
    name: str
    trial: Trial
    note: str | None = None

    def against(self, target: Target) -> Row:
        trial = self.trial
        meets = None if trial.p90 is None else trial.meets(target.seconds)
        return {
            "option": self.name,
            "p90": trial.p90,
            "meets_target": meets,
            "note": trial.refusal or self.note,
        }


def capacity(
    search: Search, trials: Trials | None, fixes: Changes, settings: ReviewSettings
) -> Capacity | None:
    """None without replays, or where no source gives the cluster's size."""
    hardware = wanted_hardware(search) if trials else None
    if trials is None or hardware is None:
        return None
    fixed = trials.run(fixes, "the cheaper fixes together")
    sustained, demand = _demand(search)
    section = {
        "evidence": [demand],
        "target_wait": settings.target_wait,
        "sustained": sustained,
        "options": [],
    }
    if fixed.p90 is None or trials.report is None or trials.is_poor:
        why = fixed.refusal or "The replay matches history too poorly to size a purchase."
        return Capacity({"summary": f"The data cannot tell. {why}", **section})

    recorded, baseline = _recorded_p90(search), trials.report["baseline"]["wait"]["p90"]
    target = Target.of(settings, min(recorded, baseline))
    section |= {
        "evidence": [_remaining(recorded, baseline, fixed), demand, *_caveats(trials, target)],
        "target_wait": target.seconds,
    }
    if summary := _without_buying(recorded, baseline, fixed, target):
        return Capacity({"summary": summary, **section})

    tried = sorted(sizings(hardware, trials, fixes, target.seconds), key=lambda each: each[0])
    orders = {hardware.order(number, settings.failure_margin): trial for number, trial in tried}
    alternatives = list(_alternatives(search, trials, fixes, target.seconds))
    options = [
        Option("The cheaper fixes alone" if fixes else "Change nothing", fixed),
        *alternatives,
        *(Option(order, trial) for order, trial in orders.items()),
    ]
    summary, order = _answer(orders, target, _doubt(search, sustained, alternatives, target))
    return Capacity(
        {"summary": summary, **section, "options": [option.against(target) for option in options]},
        _purchase(order, orders[order], trials, target.seconds) if order else None,
    )


def _recorded_p90(search: Search) -> float:
    query = f"select quantile_cont(wait_seconds::double, 0.9) as p90 from {search.jobs} where started_at is not null"
    return float(search.row(query)["p90"] or 0)


def _without_buying(recorded: float, baseline: float, fixed: Trial, target: Target) -> str | None:
    """The answer, where there is nothing to size."""
    if recorded <= target.seconds:
        return f"It is not needed. The p90 wait of {duration(recorded)} is within {target}."
    if baseline <= target.seconds:
        return f"The data cannot tell. The period missed {target}, but the replay meets it with no change."
    if fixed.meets(target.seconds):
        return f"It is not needed. With the cheaper fixes, the replay's p90 wait is within {target}."
    return None


def _answer(orders: dict[str, Trial], target: Target, doubt: str | None) -> tuple[str, str | None]:
    """In a sentence or two, with the order that is recommended."""
    goal = f"the p90 wait within {target}"
    if order := next((order for order, trial in orders.items() if trial.meets(target.seconds)), None):
        return f"{doubt or 'Yes.'} To bring {goal}: {order[0].lower()}{order[1:]}.", None if doubt else order
    if any(trial.refusal for trial in orders.values()):
        return "The data cannot tell. Not every size could be replayed.", None
    return f"Not by itself. No addition that was tried brings {goal}.", None


def _doubt(search: Search, sustained: bool | None, alternatives: list[Option], target: Target) -> str | None:
    """Why hardware that meets the target is still not recommended."""
    if search.seconds < _SHORTEST_PERIOD:
        return f"It would, but {duration(search.seconds)} of history is too little to buy on."
    if not sustained:
        return "It would, but only for a peak."
    if any(option.trial.meets(target.seconds) for option in alternatives):
        return "It would, but an alternative meets the target too."
    if target.is_assumed:
        return "It would, but no target wait is set to buy against."
    if any(option.trial.out_of_time for option in alternatives):
        return "It would, but not every alternative was replayed."
    return None


def _remaining(recorded: float, baseline: float, fixed: Trial) -> str:
    before = (
        f"The p90 wait was {duration(recorded)} in the period, and is {duration(baseline)} in the replay."
    )
    if not fixed.changes:
        return f"{before} No cheaper fix lowered the mean wait there."
    return f"{before} The fixes that helped bring that to {duration(fixed.p90 or 0)}."


def _demand(search: Search) -> tuple[bool | None, str]:
    """Whether the jobs that lacked room waited throughout the period, or in a small part of it."""
    if search.seconds < _SHORTEST_PERIOD:
        return None, f"{duration(search.seconds)} is too short to tell sustained demand from a peak."
    rows = search.rows(f"""
        select sum({search.size} * part) as waiting
        from {sliced(search, _SLICES, "coalesce(eligible_at, submitted_at)", "waited_until")}
        where job_no in (select job_no from {search.jobs} where cause in {(*NO_ROOM, "priority")})
        group by slice having waiting > 0 order by waiting desc""")
    if not rows:
        return False, "No job's wait was mainly for room on the nodes."
    peak = sum(row["waiting"] for row in rows[:_PEAK_SLICES]) / sum(row["waiting"] for row in rows)
    sustained = peak < _PEAK_SHARE
    return sustained, (
        f"The demand is {'sustained' if sustained else 'a peak'}: the busiest sixth of the period "
        f"({duration(search.seconds * _PEAK_SLICES / _SLICES)}) had {peak:.0%} of the waiting for room."
    )


def _caveats(trials: Trials, target: Target) -> Iterator[str]:
    if target.is_assumed:
        yield "Set review.target_wait in waitlens.toml to the p90 wait that you want to offer."
    if trials.is_partial:
        yield "The replay is of a typical part of the period. Replay all of it before you buy."


def _alternatives(search: Search, trials: Trials, fixes: Changes, target: int) -> Iterator[Option]:
    began, ended = trials.window
    smaller = trials.run(fixes | {"class.large.largest": 0.05, "class.large.shrink": 0.5}, "smaller shapes")
    yield Option("Halve the largest 5% of jobs", smaller, "They then run twice as long.")

    off_peak, lowest = "Move the lowest priority off-peak", _lowest_class(search)
    if lowest is None or ended - began < DAY:
        why = "No class ranks clearly below the rest." if lowest is None else "Less than a day was replayed."
        yield Option(off_peak, Trial({}, refusal=why))
    else:
        deferred = trials.run(
            fixes | {"class.night.qos": [lowest], "class.night.defer_to": _NIGHT}, "off-peak"
        )
        yield Option(off_peak, deferred, f"{lowest} jobs start only at {_NIGHT}, which counts as waiting.")

    stale = search.rows(f"""select job_id from {search.jobs}
        where started_at is null and submitted_at >= {began:d} and submitted_at < {ended:d}
            and queued_seconds > {target:d} order by job_id""")
    jobs = [row["job_id"] for row in stale]
    changes = fixes | {"class.stale.jobs": jobs, "class.stale.drop": True}
    dropped = trials.run(changes, "stale jobs") if jobs else Trial({}, refusal="None was in the replay.")
    yield Option("Drop stale jobs", dropped, f"{count(len(jobs), 'job')} waited long and never ran.")


def _lowest_class(search: Search) -> str | None:
    rows = search.rows(f"""select qos, median(priority) as rank from {search.jobs}
        where qos is not null group by qos having rank is not null order by rank, qos limit 2""")
    return rows[0]["qos"] if len(rows) == 2 and rows[0]["rank"] < 0.8 * rows[1]["rank"] else None


def _purchase(order: str, trial: Trial, trials: Trials, target: int) -> Row:
    return {
        "stage": "hardware",
        "patterns": [],
        "owner": PLATFORM,
        "change": f"{order}.",
        "why": f"The demand is sustained, and the cheaper fixes leave the p90 wait over {duration(target)}. "
        "The effect includes them.",
        "command": trials.command(trial.changes),
        "effect": trial.effect,
        "not_replayed": None,
        "observe_days": 90,
        "rollback": "Rent or borrow them first, and give them back if they are idle for over half of the time.",
    }
