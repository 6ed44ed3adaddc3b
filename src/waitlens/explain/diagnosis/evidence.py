"""The evidence for a delay in words, and the limits of what the sources can tell."""

from waitlens.cluster.resources import WHOLE_NODE
from waitlens.diagnosis.delay import Delay
from waitlens.diagnosis.diagnose import Diagnosis
from waitlens.diagnosis.evidence import Proof
from waitlens.diagnosis.history import Skips
from waitlens.explain.amounts import amount, either, listing, number
from waitlens.explain.diagnosis.names import blocker_size, cause_name, evidence_name, until
from waitlens.explain.job_phrases import brief, clock, noun
from waitlens.explain.language import N_, _, labelled, ngettext, series
from waitlens.explain.limit_phrases import limit_name, limit_use
from waitlens.explain.vocabulary import ASSUMPTIONS, sources
from waitlens.model.records import Outage, Reservation
from waitlens.model.stretch import Blocker, Moment, RuleHit, Stretch

NODE_VERDICTS = {
    "model": N_("another kind of accelerator"),
    "selector": N_("ruled out by features or selectors"),
    "taint": N_("a taint that it does not tolerate"),
    "too_small": N_("too small even when empty"),
    "outside_reservation": N_("outside its reservation"),
    "unavailable": N_("drained, down or cordoned"),
    "reserved": N_("reserved"),
    "unreleased": N_("still held by an ended job"),
    "gpus": N_("too few free {unit}"),
    "cpus": N_("too few free CPUs"),
    "memory": N_("too little free memory"),
    "other": N_("in use, where it needs all of a node"),
    "other_owner": N_("kept to another owner"),
    "fits": N_("room for one member"),
}


def grounds(delay: Delay) -> str:
    told = evidence_name(delay.mostly("evidence"))
    return _("{evidence}, with assumptions (below)").format(evidence=told) if delay.assumes else told


def place_in_file(diagnosis: Diagnosis, source: str | None, line: int | None) -> str:
    name = diagnosis.file_names.get(source or "", source or "")
    return f"{name}:{line}" if name and line else name


def proof(diagnosis: Diagnosis, delay: Delay, found: Proof) -> str:
    """What was read from the line. The line itself may hold a command or a secret, and is not kept."""
    life = diagnosis.life
    match found.fact:
        case Blocker() as job:
            held = _("job {job}").format(job=job.job_id)
            says = series(held, blocker_size(job), listing(job.nodes, 3), until(life, job))
        case RuleHit() as hit:
            says = limit_name(hit)
        case Reservation() as one:
            says = _("reservation {name}, from {time}").format(name=one.name, time=clock(life, one.began_at))
        case Outage() as one:
            says = _("{node} out of service from {time}").format(
                node=one.node, time=clock(life, one.began_at)
            )
        case Stretch() as stretch:
            says = brief(stretch.detail, 80) if stretch.detail else began(diagnosis, stretch)
    return labelled(place_in_file(diagnosis, found.source, found.line), says)


def began(diagnosis: Diagnosis, stretch: Stretch) -> str:
    return _("{cause} from {time}").format(
        cause=cause_name(stretch), time=clock(diagnosis.life, stretch.began_at)
    )


def rule_hit(delay: Delay, hit: RuleHit) -> str:
    return limit_use(hit, wanted_known=not hit.counts_time or delay.time_limit is not None)


def supply(delay: Delay, moment: Moment) -> str:
    if moment.largest >= moment.wanted:
        pattern = _("at {time}: {free} free, with room for the {wanted} wanted")
    elif moment.largest == moment.free:
        pattern = _("at {time}: {free} free, {wanted} wanted")
    else:
        pattern = _("at {time}: {free} free, but only {largest} allocatable in its shape; {wanted} wanted")
    free = amount(moment.free, delay.unit)
    told = pattern.format(
        time=clock(delay.life, moment.at),
        free=free,
        largest=number(moment.largest),
        wanted=number(moment.wanted),
    )
    if not moment.free_elsewhere:
        return told
    return _("{supply}; {number} more free that it rules out").format(
        supply=told, number=number(moment.free_elsewhere)
    )


def node_verdict(delay: Delay, moment: Moment, verdict: str) -> str:
    nodes = set(moment.nodes_by_verdict[verdict])
    lacking = [
        noun(name) for name, short in moment.short_of.items() if name != WHOLE_NODE and nodes & set(short)
    ]
    if verdict == "other" and lacking and nodes.isdisjoint(moment.short_of.get(WHOLE_NODE, ())):
        return _("not enough {resource} free").format(resource=either(lacking))
    return _(NODE_VERDICTS[verdict]).format(unit=noun("gpus" if delay.unit == "cpus" else delay.unit))


def nodes(delay: Delay, moment: Moment, verdict: str) -> str:
    names, total = moment.nodes_by_verdict[verdict], sum(map(len, moment.nodes_by_verdict.values()))
    pattern = _("{number} of {total}: {verdict} ({nodes})")
    return pattern.format(
        number=number(len(names)),
        total=number(total),
        verdict=node_verdict(delay, moment, verdict),
        nodes=listing(names, 3),
    )


def skips(diagnosis: Diagnosis, passes: Skips) -> str:
    pattern = ngettext("{time}: {said}", "{time}, {number} times: {said}", passes.passes)
    said = series(passes.rule, brief(passes.detail or "", 300))
    return pattern.format(
        time=clock(diagnosis.life, passes.began_at), number=number(passes.passes), said=said
    )


def warnings(diagnosis: Diagnosis) -> list[str]:
    """Faults in the job's own records."""
    told = []
    if diagnosis.life.has_clock_fault:
        told.append(
            _("Its recorded times run backwards, as when clocks change, so its wait is not reliable.")
        )
    if diagnosis.delay and diagnosis.delay.was_edited:
        told.append(_("It was edited while it waited, and its whole wait is judged by its last request."))
    return told


def notices(diagnosis: Diagnosis) -> list[str]:
    """What the reader should know before trusting that this is the job they meant."""
    told = warnings(diagnosis)
    if tasks := diagnosis.match.array_tasks:
        pattern = ngettext(
            "This is the array's one task.", "Of the array's {number} tasks, this one waited longest.", tasks
        )
        told.append(pattern.format(number=number(tasks)))
    if others := [other.job.job_key for other in diagnosis.namesakes]:
        told.append(
            _("This is the newest job with this id. Give a key for another: {keys}.").format(
                keys=listing(others, 5)
            )
        )
    return told


def assumptions(diagnosis: Diagnosis) -> list[str]:
    return [_(ASSUMPTIONS.get(key, key)) for key in diagnosis.caveats.assumptions]


def missing(diagnosis: Diagnosis) -> str | None:
    lacking = sources(diagnosis.caveats.missing_sources)
    told = _("To tell more, load: {sources}. `waitlens status` has the commands.")
    return told.format(sources=lacking) if lacking else None
