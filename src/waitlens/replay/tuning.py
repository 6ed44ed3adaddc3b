"""Searches a scheduler's settings on earlier jobs, and confirms the best on later ones that the search did not see."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, Final, Literal, NamedTuple

from waitlens.ingest.spellings import TUNINGS
from waitlens.model.fixes import Settings, Tuning
from waitlens.model.period import Period
from waitlens.replay.experiment import Experiment
from waitlens.replay.keys import literal, spelled
from waitlens.replay.results import Comparison, Replayed, Tried
from waitlens.replay.runner import OverBudgetError, Runner, affordable_draws
from waitlens.store.open import Store
from waitlens.store.reads.job import platform
from waitlens.store.reads.replay import Queued, latest_queued
from waitlens.timeline.site import load_site

Goal = Literal["mean", "p90", "p99"]
Obstacle = Literal["too_few_jobs", "no_settings", "poor_baseline"]
Progress = Callable[[float, str], None]  # the share done, and the stage: baseline, search or confirm

_LEAST_JOBS, _MOST_JOBS, _MOST_SEARCHED = 30, 150_000, 25_000
_SEARCHED_SHARE: Final = 2 / 3
_GAIN, _LEAST_SECONDS = 0.05, 2  # a smaller gain is not worth a change
_ROUNDS, _AT_ONCE, _FINALISTS = 3, 4, 3
_WORK_OF_THE_SEARCH: Final = 900_000_000  # about five minutes of one core


class Option(NamedTuple):
    changes: Settings
    whole: Comparison
    later: Comparison  # of the jobs that the search did not see
    apply: list[str]
    undo: list[str]


@dataclass
class Tuned:
    goal: Goal
    baseline: Replayed | None = None  # of the whole period
    searched: Period | None = None
    unseen: Period | None = None
    obstacle: Obstacle | None = None  # why there was no search
    tried: int = 0
    untried: int = 0  # for want of work
    options: list[Option] = field(default_factory=list)  # the best first
    unconfirmed: list[Option] = field(default_factory=list)  # they helped only the jobs that were searched


def _any_scheduler(now: Settings) -> Iterator[Settings]:
    choices = {"backfill": ("easy", "conservative"), "order": ("fifo", "sjf", "wfp"), "placement": ("pack",)}
    return ({key: value} for key, values in choices.items() for value in values)


# Of a scheduler that is not known, only the rules can be named that nearly all have.
_GENERAL: Final = Tuning(
    _any_scheduler, lambda rules: [f"{key} = {literal(value)}" for key, value in rules.items()]
)


def tune(store: Store, goal: Goal, progress: Progress) -> Tuned:
    jobs = latest_queued(store, _MOST_JOBS)
    split = jobs[int(len(jobs) * _SEARCHED_SHARE)].submitted_at if jobs else 0
    earlier = [job for job in jobs if job.submitted_at < split]
    if len(jobs) < _LEAST_JOBS or not earlier:
        return Tuned(goal, obstacle="too_few_jobs")
    whole = Experiment(store, jobs[0].submitted_at)
    if not (tuning := _tuning(store, whole)):
        return Tuned(goal, obstacle="no_settings")
    baseline = whole.report({}, lambda share: progress(share / 10, "baseline"))
    if baseline.fidelity.is_poor:
        return Tuned(goal, baseline, obstacle="poor_baseline")

    searched = _busiest(earlier)
    draws = min(3, affordable_draws(3 * min(len(earlier), _MOST_SEARCHED)))
    experiment = Experiment(
        store, searched.began, searched.ended, draws=draws, runner=Runner(_WORK_OF_THE_SEARCH)
    )
    tuned = Tuned(goal, baseline, searched, Period(split, baseline.period.ended))
    finalists = _named(_search(experiment, whole.baseline_rules.values, tuning, tuned, progress))
    if finalists:
        later = Experiment(store, split).report(
            finalists, lambda share: progress(0.7 + share / 10, "confirm")
        )
        overall = whole.report(finalists, lambda share: progress(0.8 + share / 5, "confirm"))
        for unseen, all_of_it in zip(later.scenarios, overall.scenarios, strict=True):
            option = _option(all_of_it, unseen, whole, tuning)
            holds = all(helps(each, goal) for each in (option.later, option.whole))
            (tuned.options if holds else tuned.unconfirmed).append(option)
    tuned.options = _worth_their_changes(tuned.options, goal)
    return tuned


def _tuning(store: Store, experiment: Experiment) -> Tuning | None:
    """None for a known scheduler whose settings are not loaded."""
    tuning = TUNINGS.get(platform(store), _GENERAL)
    if tuning is not _GENERAL and "head_blocks" not in experiment.baseline_rules.values:
        return None
    inferred = set(load_site(store).inferred)  # no line could undo a change to a value that was only guessed
    return tuning._replace(choices=lambda now: filter(inferred.isdisjoint, tuning.choices(now)))


def _choices(tuning: Tuning, now: Settings) -> list[Settings]:
    return [each for each in tuning.choices(now) if any(now.get(key) != value for key, value in each.items())]


def first_choices(store: Store, experiment: Experiment) -> list[Settings]:
    tuning = _tuning(store, experiment)
    return _choices(tuning, experiment.baseline_rules.values) if tuning else []


def _busiest(jobs: Sequence[Queued]) -> Period:
    """The run of jobs, as many as can be searched, that queued most."""
    size, totals = min(len(jobs), _MOST_SEARCHED), [0, *accumulate(job.seconds for job in jobs)]
    first = max(range(len(jobs) - size + 1), key=lambda at: totals[at + size] - totals[at])
    return Period(jobs[first].submitted_at, jobs[first + size - 1].submitted_at + 1)


def _search(
    experiment: Experiment, today: Settings, tuning: Tuning, tuned: Tuned, progress: Progress
) -> list[Settings]:
    """Keeps the best change of each round, and goes on from there with those that have not already failed."""
    kept: dict[str, Any] = {}
    best, found, failed = 1.0, list[tuple[float, Settings]](), list[Settings]()
    for number in range(_ROUNDS):
        choices = [choice for choice in _choices(tuning, {**today, **kept}) if choice not in failed]
        scores = []
        for at in range(0, len(choices), _AT_ONCE):
            progress(0.1 + 0.6 * (number + at / len(choices)) / _ROUNDS, "search")
            batch = choices[at : at + _AT_ONCE]
            try:
                results = experiment.report(_named([{**kept, **choice} for choice in batch])).scenarios
            except OverBudgetError:
                tuned.untried += len(batch)
                continue
            tuned.tried += len(batch)
            for choice, result in zip(batch, results, strict=True):
                left = _share_left(result.comparison, tuned.goal)
                if left <= best * (1 - _GAIN) and helps(result.comparison, tuned.goal):
                    scores.append((left, {**kept, **choice}))
                elif left >= best:
                    failed.append(choice)
        if not scores:
            break
        scores.sort(key=lambda pair: pair[0])
        (best, kept), found = scores[0], [*found, *(scores if not number else scores[:1])]
    return [changes for _, changes in sorted(found, key=lambda pair: pair[0])[:_FINALISTS]]


def _named(changes: Sequence[Settings]) -> Mapping[str, Settings]:
    return {" ".join(spelled(each)): each for each in changes}


def figures(compared: Comparison, goal: Goal) -> tuple[float, float]:
    """The goal's wait, before and after."""
    return getattr(compared.before.wait, goal), getattr(compared.after.wait, goal)


def _share_left(compared: Comparison, goal: Goal) -> float:
    before, after = figures(compared, goal)
    return after / before if before else 1


def helps(compared: Comparison, goal: Goal) -> bool:
    """It loses no job and no work. For the mean, its gain also lies outside the noise between draws."""
    before, after = figures(compared, goal)
    is_clear = before - after >= max(_GAIN * before, _LEAST_SECONDS)
    return is_clear and not compared.costs and (goal != "mean" or compared.verdict == "better")


def _option(whole: Tried, later: Tried, experiment: Experiment, tuning: Tuning) -> Option:
    rules, changes = experiment.baseline_rules, whole.changes
    today = {key: rules[key] for key in changes}
    return Option(changes, whole.comparison, later.comparison, tuning.spelled(changes), tuning.spelled(today))


def _worth_their_changes(options: list[Option], goal: Goal) -> list[Option]:
    """The best first, without those that only add changes to another for little gain."""

    def adds_little(option: Option, simpler: Option) -> bool:
        gains = _share_left(option.whole, goal) <= (1 - _GAIN) * _share_left(simpler.whole, goal)
        return simpler.changes.keys() < option.changes.keys() and not gains

    kept = [option for option in options if not any(adds_little(option, other) for other in options)]
    return sorted(kept, key=lambda option: _share_left(option.whole, goal))
