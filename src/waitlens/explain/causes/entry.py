"""What the module of a cause has to say."""

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from waitlens.diagnosis.delay import Delay
from waitlens.model.fixes import Fix

Party = Literal["owner", "team", "platform", "approver"]  # who can act


class Do(NamedTuple):
    party: Party
    action: str
    change: str | None = None  # the what-if that tests it
    fix: Fix | None = None
    about: int | None = None  # the job_no that the fix addresses, if that is another job


class Futile(NamedTuple):
    """Only ever said on evidence about this job."""

    action: str
    why: str
    change: str | None = None


Advice = Iterator[Do | Futile]


class CauseWords(NamedTuple):
    """The texts are marked with `N_`. A sentence serves a wait that is over and one that lasts."""

    title: str
    meaning: str  # follows "the job waited because"
    whose: str  # why it is its usual party's doing
    link: str  # in a chain of delays. Blanks: job, took, jobs and rule
    remedy: str  # for the runbook
    sentence: Callable[[Delay], str]
    advice: Callable[[Delay], Advice]
    colour: str  # of report/palette.py's sets. A segment's commonest cause has its colour, unhatched
    hatching: str  # a plotly pattern: there are more causes than colours that all readers can tell apart
