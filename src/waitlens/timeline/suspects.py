"""What may lie behind a wait whose cause is not known."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from waitlens.cluster.nodes import in_force
from waitlens.model.causes import WAIT_SEGMENTS
from waitlens.model.resources import unpacked
from waitlens.model.stretch import Stretch
from waitlens.store.reads import line
from waitlens.store.reads.waiting import WaitingAttempt
from waitlens.timeline.ladder import UNSEEN_OBSTACLES
from waitlens.timeline.site import Site
from waitlens.timeline.turns import CLOCK_SLACK, Turn, turns_between

_MOST_OF_A_KIND = 3
# The assumptions that a source would replace with a fact, each with its key of COVERAGE.
SETTLED_BY = {
    **dict.fromkeys(("nodes_inferred", "pool_only", "no_nodes", "nodes_disagree"), "nodes"),
    **{assumption: what for what, assumption in UNSEEN_OBSTACLES.items()},
    "prompt_release": "release",
    "outside_coverage": "jobs",
    "jobs_hidden": "all_jobs",
}


class Suspect(NamedTuple):
    kind: Literal[
        "turn",  # it came just before the wait ended
        "reason",  # the scheduler's own word
        "resource",  # the job asks for it, and no known node offers it and no known limit counts it
        "setting",  # of this site, and not modelled
        "source",  # a key of COVERAGE that is not loaded
        "hidden",  # other users' jobs, which no other source makes up for
        "options",  # its script may hold some that no source shows
        "scheduler",  # only its own log can say
    ]
    name: str | None = None
    turn: Turn | None = None
    value: str | None = None  # of a setting, as JSON


def suspects(site: Site, job_no: int, stretch: Stretch) -> list[Suspect]:
    """The likeliest first, and never none."""
    attempt = next(each for each in site.waits_of(job_no) if each.attempt == stretch.attempt)
    if "jobs_hidden" in stretch.assumes:
        return [*_of_the_job(site, attempt, stretch), Suspect("hidden")]
    found = [Suspect("source", key) for key in missing_sources(site, stretch)]
    if stretch.segment in WAIT_SEGMENTS:
        found = [*_at_the_end(site, attempt, stretch), *_of_the_job(site, attempt, stretch), *found]
        found += _unmodelled(site, attempt)
        found += [Suspect("options")] * (not attempt.request_complete)
    return [*found, Suspect("scheduler")]


def missing_sources(site: Site, stretch: Stretch) -> list[str]:
    """The keys of COVERAGE that could explain an unknown stretch, and that no loaded source vouches for."""
    if stretch.segment not in WAIT_SEGMENTS:
        telling: tuple[str, ...] = (stretch.segment,)
    elif stretch.segment == "submission":
        telling = ("actions",)
    else:
        assumed = (SETTLED_BY[name] for name in stretch.assumes if name in SETTLED_BY)
        telling = (*assumed, "limits", "reservations", "outages", "actions", "settings")
    covered = site.covered(stretch.began_at)
    return [key for key in dict.fromkeys(telling) if key not in covered]


def _at_the_end(site: Site, attempt: WaitingAttempt, stretch: Stretch) -> Iterator[Suspect]:
    ends = attempt.started_at, attempt.admitted_at, attempt.eligible_at
    if not any(at is not None and 0 <= at - stretch.ended_at <= site.patience for at in ends):
        return
    first = max(stretch.began_at + 1, stretch.ended_at - site.patience)
    last = stretch.ended_at + CLOCK_SLACK
    jobs = line.ended_between(site.store, attempt.attempt_no, first, last, _MOST_OF_A_KIND)
    for turn in turns_between(site, attempt, first, last)[:_MOST_OF_A_KIND]:
        yield Suspect("turn", turn.name, turn)
    for job in jobs:
        yield Suspect("turn", job.job_id, Turn("job_ended", job.ended_at, job.job_id))


def _of_the_job(site: Site, attempt: WaitingAttempt, stretch: Stretch) -> Iterator[Suspect]:
    if reason := stretch.detail or attempt.reason:
        yield Suspect("reason", reason)
    known = {*site.fleet.layout.names, *(limit.resource for limit in site.limits)}
    yield from (
        Suspect("resource", name) for name in unpacked(attempt.request.resources) if name not in known
    )


def _unmodelled(site: Site, attempt: WaitingAttempt) -> list[Suspect]:
    """Those of the job's own queue, QOS and tenant come before the cluster's."""
    own = {*attempt.request.queues, attempt.who.qos, attempt.who.tenant, ""}
    settings = [
        setting
        for setting in site.settings
        if setting.scope == "unmodelled" and setting.name in own and in_force(setting, attempt.ready_at)
    ]
    settings.sort(key=lambda setting: not setting.name)
    return [Suspect("setting", each.key, value=each.value) for each in settings[:_MOST_OF_A_KIND]]
