"""What there is to say of a pattern, and the blanks that all patterns share."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from waitlens.explain.amounts import amount, duration, number
from waitlens.explain.figures import unit_name
from waitlens.explain.language import N_, _
from waitlens.findings.finding import Found
from waitlens.model.resources import device_name
from waitlens.store.reads.findings.waits import Examined
from waitlens.store.reads.selection import Hit

NAMED = 5


class Told(NamedTuple):
    summary: str
    advice: str  # one change, as an imperative sentence
    story: Callable[[Any], str] | None = None  # of one affected job
    evidence: Sequence[str | None] = ()


class Blanks:
    """Fills {unit}, {jobs} and {longest}; and of one job, {job}, {size} and {time}."""

    def __init__(self, found: Found) -> None:
        self._unit, self._affected = found.unit, found.finding.affected
        self._device = device_name(found.accelerator) if found.unit == "gpus" else found.unit
        first = next(iter(self._affected.worst), None)
        self.sampled = first if isinstance(first, Examined) and first.examined < first.possible else None

    def __call__(self, text: str, job: Hit | None = None, /, **others: object) -> str:
        count, longest = self._affected.count, duration(self._affected.most)
        return text.format(
            unit=unit_name(self._unit),
            jobs=_("{number} or more jobs").format(number=number(count))
            if self.sampled
            else amount(count, "jobs"),
            longest=_("up to {time}").format(time=longest) if count > 1 else longest,
            **(
                {"job": job.job_id, "size": self.size(job.size), "time": duration(job.seconds)} if job else {}
            ),
            **others,
        )

    def size(self, size: float) -> str:
        return amount(round(size, 1 if size < 10 else None), self._device)


class PatternWords(NamedTuple):
    """The fixed texts are marked with N_."""

    tell: Callable[[Any, Blanks], Told]  # its name is the pattern's
    title: str
    meaning: str  # for the manual
    rollback: str | None = None  # a condition that `compare` cannot check
    cost_is: str = N_("of waiting")  # follows "12 GPU-hours"
    no_replay: str = N_("The replay has no policy for this change.")
