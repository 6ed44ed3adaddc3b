"""A diagnosis as blocks: why, who was in the way and what to do, and then the evidence."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence

from rich.cells import cell_len

from waitlens.diagnosis import history, losses, rank
from waitlens.diagnosis.delay import Delay
from waitlens.diagnosis.diagnose import Diagnosis
from waitlens.diagnosis.evidence import proofs
from waitlens.diagnosis.job import Life
from waitlens.diagnosis.responsibility import responsibility
from waitlens.explain.amounts import duration, listing, number
from waitlens.explain.diagnosis import circumstances, evidence, names, testing
from waitlens.explain.diagnosis.advice import advice
from waitlens.explain.diagnosis.beside import Beside, fidelity, outcome
from waitlens.explain.diagnosis.summary import reason, summary
from waitlens.explain.job_phrases import brief, clock, in_full, person
from waitlens.explain.language import N_, _, labelled, sentences, series
from waitlens.model.causes import QUEUED_SEGMENTS, SEGMENTS, WAIT_SEGMENTS
from waitlens.model.stretch import Blocker
from waitlens.report.blocks import Bar, Bars, Block, Code, Facts, Heading, Pasted, Report, Table, numeric
from waitlens.report.palette import SEGMENT_COLOURS

Lines = Iterator[tuple[str, str]]

_BLOCKERS = 5
_SUSPECTS = 4
_PHASES = 10
_NOTICEABLE = 5  # seconds; a history with only one such delay adds nothing to the bars
_PARTIES = {
    "owner": N_("Owner"),
    "team": N_("Its team"),
    "platform": N_("Platform"),
    "approver": N_("Approver"),
}


def brief_report(diagnosis: Diagnosis, beside: Beside) -> Report:
    """For the terminal."""
    rest = (
        _evidence(diagnosis, beside),
        _what_ifs(diagnosis, beside),
        _story(diagnosis),
        _caveats(diagnosis),
    )
    blocks = [*_opening(diagnosis, beside), *_segments(diagnosis), *_facts(*rest)]
    return Report(summary(diagnosis), "", blocks)


def full_report(diagnosis: Diagnosis, beside: Beside) -> Report:
    """For a page, or a ticket."""
    from waitlens.report.diagnosis.lanes import swimlanes  # with it comes jinja2, which is slow to import

    life, opening = diagnosis.life, _opening(diagnosis, beside)
    subtitle = _("Job {job} on {cluster}, submitted {submitted}; sources up to {exported}").format(
        job=life.job.job_id,
        cluster=life.store.cluster,
        submitted=in_full(life, life.job.submitted_at),
        exported=in_full(life, life.store.as_of),
    )
    sections: dict[str, Sequence[Block]] = {
        _("Its wait beside a normal job"): [swimlanes(diagnosis), *_segments(diagnosis)],
        _("Evidence"): [*_facts(_evidence(diagnosis, beside)), *_blocker_table(diagnosis.pressing)],
        _("Replayed, one change at a time"): _facts(_what_ifs(diagnosis, beside)),
        _("Scheduling history"): _facts(_story(diagnosis)),
        _("What this assumes"): _facts(_caveats(diagnosis)),
        _("For the ticket"): [Pasted(_ticket(diagnosis, subtitle, opening))],
    }
    blocks = [block for title, own in sections.items() if own for block in (Heading(title), *own)]
    return Report(
        summary(diagnosis), subtitle, [*opening, *blocks], _("Job {job}").format(job=life.job.job_id)
    )


def _facts(*groups: Lines) -> list[Facts]:
    return [Facts(lines) for group in groups if (lines := list(group))]


def _opening(diagnosis: Diagnosis, beside: Beside) -> list[Facts]:
    return _facts(_overview(diagnosis, beside), _in_the_way(diagnosis.pressing), _remedies(diagnosis, beside))


def _ticket(diagnosis: Diagnosis, subtitle: str, opening: list[Facts]) -> list[str]:
    lines = [
        labelled(label, text) if label else f"    {text}" for each in opening for label, text in each.shown
    ]
    again = shlex.join(["waitlens", "diagnose", diagnosis.life.job.job_key])
    return [subtitle, summary(diagnosis), "", *lines, "", again]


def _overview(diagnosis: Diagnosis, beside: Beside) -> Lines:
    life, delay, now = diagnosis.life, diagnosis.delay, diagnosis.now
    yield _("Job"), names.about(life)
    yield (
        _("Asked"),
        labelled(in_full(life, life.job.submitted_at), names.request(life)),
    )
    for notice in evidence.notices(diagnosis):
        yield _("Note"), notice
    if now:
        since = _("{cause} for {took}, as of {time}.")
        since = since.format(
            cause=names.cause_name(now),
            took=duration(now.focus.seconds),
            time=in_full(life, now.focus.ended_at),
        )
        yield _("Now"), sentences(since, None if now is diagnosis.pressing else reason(now))
    if life.job.state == "pending":
        yield from _in_line(diagnosis)
    if beside.forecast:
        yield _("Start"), beside.forecast["summary"]
        if expected := life.attempts[-1].expected_at:
            yield (
                _("Start"),
                _("The scheduler's own estimate is {time}.").format(time=in_full(life, expected)),
            )
    if delay:
        yield (
            _("Cause"),
            series(names.cause_name(delay), duration(delay.seconds), evidence.grounds(delay)),
        )
        if delay.cause != "unknown":
            yield _("Confirmed") if diagnosis.confirmation else _("Untested"), testing.test(diagnosis)
    if pressing := diagnosis.pressing:
        yield _("Whose"), _titled(*circumstances.whose(pressing, responsibility(pressing)))


def _in_line(diagnosis: Diagnosis) -> Lines:
    if place := circumstances.place_in_line(diagnosis):
        yield _("In line"), place
    if diagnosis.overtakers:
        yield _("In line"), circumstances.overtaken(diagnosis.overtakers)


def _titled(title: str, why: str) -> str:
    return _("{title}. {why}").format(title=title, why=why)


def _named(delay: Delay) -> list[Blocker]:
    """The heaviest of all, then those that a sentence about one moment may name, then the rest."""
    every = delay.in_the_way.heaviest
    return list({job.job_no: job for job in [*every[:1], *delay.blockers_then.heaviest[:4], *every]}.values())


def _in_the_way(delay: Delay | None) -> Lines:
    if delay is None:
        return
    for job in _named(delay)[:_BLOCKERS]:
        about = series(person(job.owner, job.tenant), names.blocker_size(job), names.until(delay.life, job))
        yield _("In the way"), labelled(job.job_id, about)
    if (more := delay.in_the_way.count - _BLOCKERS) > 0:
        yield _("In the way"), _("and {number} more").format(number=number(more))


def _blocker_table(delay: Delay | None) -> list[Table]:
    if delay is None or not delay.blockers.count:
        return []
    life = delay.life
    rows = [
        (
            *(
                job.job_id,
                person(job.owner, job.tenant),
                names.blocker_size(job),
                duration(job.seconds),
            ),
            *(clock(life, job.since), names.until(life, job), listing(job.nodes, 3)),
        )
        for job in _named(delay)
    ]
    return [
        Table(
            (_("In the way"), _("Owner"), *numeric(_("Size"), _("For")), _("From"), _("To"), _("Nodes")),
            rows,
        )
    ]


def _remedies(diagnosis: Diagnosis, beside: Beside) -> Lines:
    for suspect in diagnosis.suspects(diagnosis.pressing)[:_SUSPECTS]:
        doubt = testing.doubt(diagnosis.life, suspect)
        yield _("Suspect"), doubt.summary
        yield "", Code(doubt.settle_with)
    advised = advice(diagnosis.pressing, beside.what_if)
    for step in advised.do:
        told = labelled(_(_PARTIES[step.party]), step.action)
        yield _("What to do"), sentences(told, step.replayed)
        if step.command:
            yield "", Code(step.command.do)
            if step.command.undo:
                yield "", Code(_("# to undo: {command}").format(command=step.command.undo))
    for each in advised.would_not_help:
        yield _("No help"), _("{action}: {why}.").format(action=each.action, why=each.why)


def _segments(diagnosis: Diagnosis) -> list[Block]:
    life, reference = diagnosis.life, diagnosis.reference
    lives, titles = [life], [_("this job")]
    if reference:
        lives.append(reference.life)
        titles.append(
            (_("job {job}") if reference.chosen else _("normal job {job}")).format(
                job=reference.life.job.job_id
            )
        )
    longest = max(seconds or 0 for each in lives for seconds in each.job.segments.values()) or 1
    rows = [
        (
            names.segment_name(segment),
            SEGMENT_COLOURS[segment],
            [_bar(each, segment, longest) for each in lives],
        )
        for segment in SEGMENTS
    ]
    if not reference or not reference.first_divergence:
        return [Bars(titles, rows)]
    parted = circumstances.divergence(life, reference.first_divergence)
    return [
        Bars(titles, rows),
        Facts([(_("Differs"), sentences(parted, circumstances.differences(reference)))]),
    ]


def _bar(life: Life, segment: str, longest: int) -> Bar:
    """A segment has no length if the job did not get that far, or if no source covers it."""
    if (seconds := life.job.segments[segment]) is not None:
        return Bar(duration(seconds), seconds / longest)
    return Bar(_("no data") if segment in (*WAIT_SEGMENTS, *life.unseen_segments) else "-", 0)


def _evidence(diagnosis: Diagnosis, beside: Beside) -> Lines:
    life, delay, first = diagnosis.life, diagnosis.pressing, diagnosis.first_block
    if first and not (delay and first.cause == delay.cause):
        place = evidence.place_in_file(diagnosis, first.source, first.line)
        yield _("First block"), series(evidence.began(diagnosis, first), place)
    if delay:
        yield from _faced(diagnosis, delay)
    for depth, link in enumerate(diagnosis.chain if len(diagnosis.chain) > 1 else ()):
        yield _("Upstream"), "> " * depth + circumstances.link(link)
    if diagnosis.delay and diagnosis.crowd:
        yield _("Others"), _titled(*circumstances.who_else(diagnosis.delay, diagnosis.crowd))
    if lost := losses.preemptions(life):
        yield _("Preempted"), circumstances.preempted(lost)
    if gang := losses.partial_gang(life):
        yield _("Idle gang"), circumstances.idle_gang(gang)
    advised = set()
    for finding in beside.findings:
        has_own_line = finding["pattern"] in ("preemption_loop", "partial_gang")
        told = sentences(
            None if has_own_line else finding["summary"],
            None if finding["advice"] in advised else finding["advice"],
        )
        advised.add(finding["advice"])
        yield _("Finding"), _titled(finding["title"], told)


def _faced(diagnosis: Diagnosis, delay: Delay) -> Lines:
    for proof in proofs(delay):
        yield _("Proof"), evidence.proof(diagnosis, delay, proof)
    for hit in delay.rule_hits:
        yield _("Limits"), evidence.rule_hit(delay, hit)
    if (moment := delay.moment) and moment.nodes_by_verdict:
        yield _("Free"), evidence.supply(delay, moment)
        for verdict in moment.nodes_by_verdict:
            yield _("Nodes"), evidence.nodes(delay, moment, verdict)
    if delay.segment in QUEUED_SEGMENTS:
        if priority := circumstances.priority(delay.life, rank.rank(delay.life, delay.instant)):
            yield _("Priority"), priority
        if lead := rank.lead(delay):
            yield _("Priority"), circumstances.lead(lead)


def _what_ifs(diagnosis: Diagnosis, beside: Beside) -> Lines:
    if not (tried := beside.what_if):
        return
    yield _("Replay"), fidelity(diagnosis, tried)
    if tried["trusted"] and not tried["helps"]:
        yield _("What if"), tried["summary"]
    for trial in tried["helps"]:
        yield _("What if"), _titled(trial["title"], outcome(trial))
    if tried["no_help"]:
        yield (
            _("No gain"),
            sentences(*(_("{change}.").format(change=trial["title"]) for trial in tried["no_help"])),
        )


def _story(diagnosis: Diagnosis) -> Lines:
    life, phases = diagnosis.life, history.phases(diagnosis.life)
    if len(phases) > _PHASES:
        totals = Counter[str]()
        for phase in (phase for phase in phases if phase.cause):
            totals[names.cause_name(phase)] += phase.seconds
        causes = listing([f"{cause} {duration(seconds)}" for cause, seconds in totals.most_common()], 6)
        yield (
            _("History"),
            _("{number} stretches: {causes}").format(number=number(len(phases)), causes=causes),
        )
    elif sum(phase.segment != "running" and phase.seconds >= _NOTICEABLE for phase in phases) > 1:
        width = max([7, *(cell_len(duration(phase.seconds)) for phase in phases)])
        for phase in phases:
            attempt = len(life.attempts) > 1 and _("attempt {number}").format(number=phase.attempt)
            told = series(names.cause_name(phase), attempt)
            took = duration(phase.seconds)
            yield (
                _("History"),
                f"{clock(life, phase.began_at)} {' ' * (width - cell_len(took))}{took}  {told}",
            )
    for event in life.manual_actions[-_PHASES:]:
        yield _("By hand"), f"{clock(life, event.happened_at)} {names.action(life, event)}"
    if life.job.state != "pending":
        yield from _in_line(diagnosis)
    skips = history.skips(life)[-2:]
    for passes in skips:
        yield _("Skipped"), evidence.skips(diagnosis, passes)
    is_told = any(passes.detail == life.job.reason for passes in skips)
    if life.job.reason and not is_told and diagnosis.delay and diagnosis.delay.cause != "unknown":
        yield _("Scheduler"), _("Its own last reason: {reason}.").format(reason=brief(life.job.reason, 300))


def _caveats(diagnosis: Diagnosis) -> Lines:
    if assumptions := evidence.assumptions(diagnosis):
        yield _("Assumes"), sentences(*assumptions)
    if missing := evidence.missing(diagnosis):
        yield _("Missing"), missing
