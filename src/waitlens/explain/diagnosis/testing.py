"""How the record tested a cause, and what may lie behind an unknown one."""

import shlex
from typing import NamedTuple

from waitlens.diagnosis.commands import command, how_to_get
from waitlens.diagnosis.delay import Delay
from waitlens.diagnosis.diagnose import Diagnosis
from waitlens.diagnosis.job import Life
from waitlens.diagnosis.lookup import find_job
from waitlens.explain.amounts import duration
from waitlens.explain.job_phrases import brief, clock
from waitlens.explain.language import N_, _, sentences
from waitlens.explain.vocabulary import COVERAGE
from waitlens.model.fixes import Fix, FixKind
from waitlens.timeline.confirming import Confirmation
from waitlens.timeline.suspects import Suspect
from waitlens.timeline.turns import Turn, TurnKind

# What happened, and where to look for more.
_TURNS: dict[TurnKind, tuple[str, FixKind]] = {
    "job_ended": (N_("Job {name} ended at {time}."), "show_job"),
    "job_released": (N_("Job {name} gave back its resources at {time}."), "show_job"),
    "job_last_seen": (N_("Job {name} was last seen holding its nodes at {time}."), "show_job"),
    "job_shrank": (N_("Job {name} gave back a part of its resources at {time}."), "show_job"),
    "job_requeued": (N_("Job {name} was stopped and queued again at {time}."), "show_job"),
    "job_started": (N_("Job {name} went first, at {time}."), "show_job"),
    "job_withdrawn": (N_("Job {name} left the queue at {time}."), "show_job"),
    "node_returned": (N_("Node {name} came back at {time}."), "show_nodes"),
    "node_added": (N_("Node {name} was added at {time}."), "show_nodes"),
    "queue_started": (N_("Queue {name} was started at {time}."), "show_job"),
    "reservation_began": (N_("Reservation {name} began at {time}."), "show_reservations"),
    "reservation_ended": (N_("Reservation {name} ended at {time}."), "show_reservations"),
    "limit_changed": (N_("A limit of {name} changed at {time}."), "show_limits"),
    "setting_changed": (N_("The setting {name} changed at {time}."), "show_setting"),
    "edited": (N_("The job was edited at {time}."), "show_options"),
    "priority_changed": (N_("Its priority was changed at {time}."), "show_job"),
}
# At once, and some time later.
_MOVED_ON = {
    "started": (N_("It started at once."), N_("It started {gap} later.")),
    "admitted": (N_("It was admitted at once."), N_("It was admitted {gap} later.")),
    "next": (N_("That ended this delay."), N_("This delay ended {gap} later.")),
}


class Doubt(NamedTuple):
    kind: str
    name: str | None
    summary: str
    settle_with: str


def test(diagnosis: Diagnosis) -> str:
    life, delay = diagnosis.life, diagnosis.delay
    if delay is None or delay.cause == "unknown":
        return _("There is no cause to test.")
    if found := diagnosis.confirmation:
        return _confirmed(life, delay, found)
    if delay.is_ongoing:
        return _("The wait is not over, so the record cannot test this yet.")
    return _("Nothing in the record confirms or refutes this.")


def _confirmed(life: Life, delay: Delay, found: Confirmation) -> str:
    if found.turn:
        gap = max(0, found.at - found.turn.at)
        return sentences(
            _turn(life, found.turn), _(_MOVED_ON[found.moved_on][gap > 0]).format(gap=duration(gap))
        )
    pattern = (
        _("It started at {time}, with nothing changed.")
        if delay.cause == "scheduler_latency"
        else _("A source records its end, at {time}.")
    )
    return pattern.format(time=clock(life, found.at))


def _turn(life: Life, turn: Turn) -> str:
    return _(_TURNS[turn.kind][0]).format(name=turn.name, time=clock(life, turn.at))


def doubt(life: Life, suspect: Suspect) -> Doubt:
    """A platform whose commands are not known can only be asked for more sources."""
    if suspect.kind == "source":
        summary = _("No source of {what} is loaded.").format(what=_(COVERAGE[suspect.name or ""]))
        commands = how_to_get(life.store, suspect.name or "", life.job.submitted_at)
    elif suspect.kind == "hidden":
        summary = _("Other users' jobs may be in its way. Ask from an account that may list them all.")
        commands = [shlex.join(["waitlens", "diagnose", life.job.job_id, "--db", "everyone.duckdb"])]
    else:
        summary, fix = _suspected(life, suspect)
        turn, job = suspect.turn, life.name
        if turn and turn.name and turn.kind.startswith("job_"):
            job = life.of(find_job(life.store, turn.name).job_no).name
        commands = [found.do] if (found := command(life.store, fix, job)) else []
    return Doubt(suspect.kind, suspect.name, summary, commands[0] if commands else "waitlens status")


def _suspected(life: Life, suspect: Suspect) -> tuple[str, Fix]:
    name = suspect.name or ""
    if turn := suspect.turn:
        told = sentences(_turn(life, turn), _("That was just as this wait ended."))
        return told, Fix(_TURNS[turn.kind][1], (name,))
    if suspect.kind == "reason":
        return _("The scheduler's own reason: {reason}.").format(reason=brief(name)), Fix("show_job")
    if suspect.kind == "resource":
        return _("It asks for {name}, which no known node offers.").format(name=name), Fix("show_nodes")
    if suspect.kind == "setting":
        told = _("This site sets {name} to {value}, which is not modelled.")
        return told.format(name=name, value=brief(suspect.value or "", 80)), Fix("show_setting", (name,))
    if suspect.kind == "options":
        return _("Its script may hold options that no source shows, such as a choice of nodes."), Fix(
            "show_options"
        )
    return _("Only the scheduler can say why it passes over a job like this."), Fix("show_decisions")
