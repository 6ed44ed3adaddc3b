"""A job's standard output, which gives the time of its first training step.

[titan] 2025-03-10 08:14:00,250 - root - INFO - step:  1  loss: 11.2000
"""

import re
from collections.abc import Iterable

from waitlens.ingest.facts import Facts
from waitlens.ingest.reader import Reader
from waitlens.ingest.source import Source
from waitlens.ingest.training.steps import FirstStep, first_step, first_time
from waitlens.model.records import Event, Span

_ID = r"(\d+(?:_\d+)?)"
_DEFAULT_NAME = re.compile(rf"slurm-{_ID}\.(?:out|err)")
_DATE = re.compile(r"(?<!\d)20\d\d-?[01]\d-?[0-3]\d(?:[-_T]\d\d[-:]?\d\d[-:]?\d\d)?(?!\d)")
_NOT_A_JOB = re.compile(r"(?:rank|node|worker|gpu|seed|epoch|step|version)[-_.]?\d+", re.IGNORECASE)
_IN_TEXT = re.compile(
    rf"(?:\bSLURM_JOB_?ID[=:] ?|\*\*\* JOB |^(?:Slurm )?Job ?ID ?[=:] ?){_ID}\b", re.I | re.M
)
_FRAMEWORK = re.compile(
    r"using world size: \d|initializing torch distributed|DeepSpeed info: |\*\*\* Running training \*\*\*"
    r"|GPU available: (?:True|False)|\[titan\] |NCCL INFO "
)


def is_surely_output(source: Source) -> bool:
    """Named like a job's output, and training. Then it is nothing else, whatever the job printed first."""
    return source.name.endswith((".out", ".err")) and _shows_training(source)


def _claims(source: Source) -> bool:
    return bool(_DEFAULT_NAME.fullmatch(source.name)) or _shows_training(source)


def _shows_training(source: Source) -> bool:
    if "\0" in source.head or source.name.endswith((".md", ".py", ".sh", ".ipynb", ".json", ".html")):
        return False
    return bool(_FRAMEWORK.search(source.head) or _first_step(source, enumerate(source.head.split("\n"))))


def _first_step(source: Source, lines: Iterable[tuple[int, str]]) -> FirstStep | None:
    unstamped = ((number, None, text) for number, text in lines)
    return first_step(unstamped, source.options.zone, source.options.step_patterns)


def _job_id(source: Source) -> str | None:
    """The default name is sure. Any other may hold a number that is no id, so the text comes before it."""
    if name := _DEFAULT_NAME.fullmatch(source.name):
        return name[1]
    if len(said := set(_IN_TEXT.findall(source.head))) == 1:
        return str(said.pop())
    stem = _NOT_A_JOB.sub("x", _DATE.sub("x", source.name))
    numbers = re.findall(rf"(?:^|[-_.]|\.[oe]){_ID}(?=[-_.]|$)", stem)
    return max(reversed(numbers), key=lambda number: len(number.partition("_")[0]), default=None)


def _read(source: Source, facts: Facts) -> None:
    step, job = _first_step(source, source.lines()), _job_id(source)
    facts.skipped = source.count_lines()
    if not (job and step) or (at := step.done_by or step.at) is None:
        facts.remarks.append(_why_not(job, step))
        return
    facts.add(Event(line=step.line, happened_at=at, kind="first_step", job_id=job))
    if step.done_by:
        began_at = first_time(source.lines(), source.options.zone)
        facts.add(
            Span(
                line=step.line,
                job_id=job,
                began_at=min(began_at or at, at),
                ended_at=at,
                cause="warmup",
                why="first_logged_step",
            )
        )
        facts.remarks.append(
            f"The startup of job {job} is an upper bound: {step.why_unknown} (line {step.line})."
        )
    if re.fullmatch(r"20\d\d", job) and not _DEFAULT_NAME.fullmatch(source.name):
        facts.remarks.append(f"It is taken to be of job {job}. If that is a year, name it slurm-JOBID.out.")
    facts.use_skipped()
    facts.provides.add("startup")
    facts.saw(at)


def _why_not(job: str | None, step: FirstStep | None) -> str:
    if job is None:
        return "Neither its name nor its text says which job wrote it. Name it slurm-JOBID.out."
    if step is None:
        return f"It shows no training step of job {job}. If it has some, add a step pattern to waitlens.toml."
    return f"The startup of job {job} stays unknown: {step.why_unknown} (line {step.line})."


READER = Reader(
    "training output", "a job's own output, for its first training step", _claims, _read, uses_name=True
)
