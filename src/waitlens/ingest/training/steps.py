"""Finds the first real training step in a job's output, and its clock time where that is known."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from itertools import chain, islice

from waitlens.model.units import clock_seconds, iso_time

Line = tuple[int, int | None, str]  # its number, the time that something else stamped on it, its text

# A step logged this soon after the one before it pins the first step down, though that was not logged.
CLOSE_ENOUGH_SECONDS = 5
# Where steps are logged more seldom than this, the first one logged is mostly training, and bounds nothing useful.
_LOOSEST_BOUND_SECONDS = 600
_MOST_UNTIMED = 100  # steps passed over in search of one with a time

_HINT = re.compile(r"loss|step|iter|%\||running training", re.IGNORECASE)
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_LOSS = r"(?=.*loss\w*['\"]?[\s:=]+[-+]?(?:\d|nan|inf))"
_STEPS = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"\biteration +(?P<step>\d+)/ *\d+ \|.*per iteration \(ms\): (?P<ms>\d+(?:\.\d+)?)",  # Megatron-LM
        r"\bstep=(?P<step>[1-9]\d*), skipped=\d+",  # DeepSpeed, which prints step=0 while it sets up
        r"\bglobal_step=(?P<step>[1-9]\d*), RunningAvgSamplesPerSec",
        rf"^{_LOSS}.*?\bEpoch: ?(?:\[\d+\]|\d+ )\[ *(?P<step>\d+)/",  # PyTorch's examples
        rf"^{_LOSS}.*?\b(?:(?:global|train)_)?(?:step|iter|iteration|batch)['\"]?[\s:=#\[]+(?P<step>\d+)\b",
        r"\{'loss': '?[-\d.]+.*'epoch': '?(?P<epoch>\d+(?:\.\d+)?(?:e-\d+)?)?",  # Hugging Face: no step number
    )
)
_NOT_TRAINING = re.compile(
    r"\b(?:val|valid|validation|eval|evaluation|test)[ _/:]+(?:loss|step|iter|batch)|sanity check"
    r"|\bresum(?:e|ed|ing)\b|\b(?:load(?:ed|ing)|restor(?:ed|ing))\b.*(?:checkpoint|ckpt)|Namespace\(",
    re.IGNORECASE,
)
_BAR = re.compile(
    r"(?:(?P<epoch>\bEpoch \d+(?:/\d+)?:)|^(?:\d+:)?) *\d+%\|[^|]*\| *"
    r"(?P<step>[1-9]\d*)/\d+ \[(?P<elapsed>\d{1,9}(?::\d{1,9})+)<"
)
_LOOP_ENTERED = re.compile(r"\*\*\* Running training \*\*\*|\[before the start of training step\]")
_TIME = re.compile(
    r"(\d{4})[-/](\d\d)[-/](\d\d)[T _](\d\d:\d\d:\d\d)(?:[.,]\d+)?(Z|[+-]\d\d:?\d\d)?",
)
_FIRST_OF_EPOCH = 0.005  # a step that has no number and lies this early in the first epoch is the first
_LONGEST_LINE = 2_000  # characters looked at; what is longer is a dump, not a step


@dataclass(frozen=True, slots=True)
class FirstStep:
    line: int
    at: int | None  # when it was done
    why_unknown: str | None = None  # set exactly when `at` is None
    done_by: int | None = None  # in place of `at`: when a later step was logged


@dataclass(frozen=True, slots=True)
class _Step:
    line: int
    number: int | None
    at: int | None


def first_step(lines: Iterable[Line], zone: tzinfo, patterns: Sequence[str] = ()) -> FirstStep | None:
    """None if no line shows a step. `zone` is that of times in the text; `patterns` are the site's."""
    steps = _steps(lines, zone, list(map(re.compile, patterns)))
    first = next(steps, None)
    if first is None:
        return None
    if first.at is not None and first.number in (0, 1):
        return FirstStep(first.line, first.at)
    timed = (step for step in chain([first], islice(steps, _MOST_UNTIMED)) if step.at is not None)
    if (logged := next(timed, None)) is None or logged.at is None:
        return FirstStep(first.line, None, "the first step in the output has no clock time")
    # Several ranks may each log the same step.
    second = next((step for step in timed if step.number is None or step.number != logged.number), None)
    gap = second.at - logged.at if second and second.at is not None else None
    is_resumed = second and logged.number is not None and second.number == logged.number + 1
    is_dense = is_resumed or (gap is not None and gap <= CLOSE_ENOUGH_SECONDS)
    if logged.number in (0, 1) or (logged is first and is_dense):
        return FirstStep(logged.line, logged.at)
    which = "a later one" if logged.number is None else f"step {logged.number}"
    why = f"the first step was not logged: the output begins with {which}"
    return FirstStep(logged.line, None, why, logged.at if (gap or 0) <= _LOOSEST_BOUND_SECONDS else None)


def first_time(lines: Iterable[tuple[int, str]], zone: tzinfo) -> int | None:
    return next(filter(None, (_written_time(text, zone) for _, text in lines)), None)


def _steps(lines: Iterable[Line], zone: tzinfo, own: list[re.Pattern[str]]) -> Iterator[_Step]:
    in_loop, entered_at = False, None
    for number, stamp, whole in lines:
        if not own and not _HINT.search(whole):
            continue
        # A progress bar redraws itself within one line, so the line's stamp is not that of each drawing.
        drawings = _COLOUR.sub("", whole).strip().split("\r")
        for text in (drawing[:_LONGEST_LINE] for drawing in drawings):
            at = stamp if stamp is not None and len(drawings) == 1 else _written_time(text, zone)
            if any(pattern.search(text) for pattern in own):
                yield _Step(number, 1, at)
            elif _LOOP_ENTERED.search(text):
                in_loop, entered_at = True, at
            elif (bar := _BAR.search(text)) and (in_loop or bar["epoch"]):
                yield _Step(
                    number,
                    int(bar["step"]),
                    _or_after(at, entered_at, clock_seconds(bar["elapsed"].split(":"))),
                )
            elif step := _logged_step(text):
                count = int(step["step"]) if step.get("step") else None
                if step.get("epoch") and float(step["epoch"]) < _FIRST_OF_EPOCH:
                    count = 1
                took = float(step["ms"]) / 1000 if count == 1 and step.get("ms") else None
                yield _Step(number, count, _or_after(at, entered_at, took))


def _logged_step(text: str) -> dict[str, str] | None:
    for pattern in _STEPS:
        if (match := pattern.search(text)) and not _NOT_TRAINING.search(text):
            return {"step": "", **match.groupdict()}
    return None


def _or_after(at: int | None, entered_at: int | None, took: float | None) -> int | None:
    """A step without a time of its own ended `took` seconds after the training loop was entered."""
    return at if at is not None or entered_at is None or took is None else entered_at + round(took)


def _written_time(text: str, zone: tzinfo) -> int | None:
    if not (match := _TIME.search(text, 0, 120)):
        return None
    year, month, day, time, offset = match.groups("")
    try:
        return iso_time(f"{year}-{month}-{day}T{time}{offset}", zone)
    except ValueError:
        return None
