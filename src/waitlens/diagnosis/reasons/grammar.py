"""A clause is in the present tense while its delay lasts."""

from collections.abc import Callable
from dataclasses import dataclass

from waitlens.diagnosis.delay import Delay
from waitlens.diagnosis.phrases import jobs
from waitlens.model.stretch import Blockers


@dataclass(frozen=True)
class Tense:
    present: bool

    def __call__(self, past: str, present: str) -> str:
        return present if self.present else past

    @property
    def was(self) -> str:
        return self("was", "is")

    @property
    def were(self) -> str:
        return self("were", "are")

    def be(self, number: float) -> str:
        return self.was if number == 1 else self.were


Clause = Callable[[Delay, Tense], str]


def named(delay: Delay) -> Blockers:
    """The blockers for a clause that gives no figures."""
    return delay.blockers_then if delay.is_ongoing else delay.blockers


def by_holders(delay: Delay) -> str:
    """The blockers for a clause that gives the figures of one moment."""
    return f" by {jobs(delay.blockers_then)}" if delay.blockers.count else ""


def brief(detail: str, most: int) -> str:
    """A source's own words, short enough for a sentence. A chain of errors ends with its root."""
    words = " ".join(detail.split()).rstrip(".")
    if len(words) <= most:
        return words
    start, end = words[: 2 * most // 3], words[-most // 3 :]
    return f"{start.rpartition(' ')[0] or start} ... {end.partition(' ')[2] or end}"


def quoted(detail: str | None) -> str:
    return f" ({brief(detail, 110)})" if detail else ""
