"""Shapes of jobs, and places in line, that leave GPUs unused."""

from waitlens.explain.amounts import amount, number
from waitlens.explain.figures import percent
from waitlens.explain.findings.words import Blanks, PatternWords, Told
from waitlens.explain.language import N_, _, sentences
from waitlens.findings.detectors.shapes import HeadOfLine
from waitlens.findings.finding import Finding
from waitlens.store.reads.findings.shapes import Behind, Greedy, PartialGang, Scattered, WholeNodes

TIGHTER_LIMITS = N_("Get time limits within twice the run time, so that more jobs can backfill.")


def partial_gang(found: Finding[PartialGang], say: Blanks) -> Told:
    story = _("Job {job} held {size} idle for {time}, with {placed} of its {members} members placed.")
    return Told(
        say(_("{jobs} held {unit}s idle for {longest}, while the rest of the gang waited for nodes.")),
        _("Place the members of a job all at once or not at all (gang scheduling)."),
        lambda job: say(story, job, placed=number(job.placed), members=number(job.nodes)),
    )


def head_of_line_blocking(found: HeadOfLine, say: Blanks) -> Told:
    def story(job: Behind) -> str:
        if job.rule:
            text = _(
                "Job {job} had room to start for {time}, behind an earlier job of the strictly ordered queue {queue}."
            )
            return say(text, job, queue=job.rule)
        if head := found.heads.get(job.job_no):
            text = _(
                "Job {job} had room to start for {time}, but was held behind {head}, which wanted {wanted}."
            )
            return say(text, job, head=head.job_id, wanted=say.size(head.size))
        return say(_("Job {job} had room to start for {time}, but was held behind a job ahead of it."), job)

    summary = (
        _("{jobs} had room to start, but stood in line behind a job that was still waiting.")
        if found.is_sure
        else _("{jobs} seemed to have room to start, but stood in line behind a job that was still waiting.")
    )
    overall = _("Over all jobs, standing in line took {share} of the queued time.")
    advice = {
        "strict": _("Let jobs that fit pass the head of queue {queue}.").format(
            queue=found.affected.worst[0].rule
        ),
        "backfill": _("Turn on backfill, so that jobs may pass the head without delaying it."),
        "time_limits": _(TIGHTER_LIMITS),
        "depth": _(
            "Check how many jobs backfill tries, and how far ahead it plans: these limits were short enough."
        ),
    }
    return Told(
        sentences(say(summary), overall.format(share=percent(found.queued_share))),
        advice[found.remedy],
        story,
        []
        if found.is_sure
        else [_("A limit or a lack of fitting nodes that no source shows would look the same.")],
    )


def small_jobs_block_large(found: Finding[Scattered], say: Blanks) -> Told:
    def story(job: Scattered) -> str:
        text = _(
            "Job {job} waited {time} for {size} on {nodes} with enough free, while {small} of at most "
            "{largest} held a part of {spoiled}."
        )
        nodes = {"nodes": amount(job.nodes, "nodes"), "spoiled": amount(job.spoiled, "nodes")}
        return say(text, job, small=amount(job.holders, "jobs"), largest=say.size(job.largest), **nodes)

    return Told(
        say(
            _(
                "{jobs} waited {longest} with enough {unit}s free, because smaller jobs were scattered over the nodes."
            )
        ),
        _("Pack jobs onto the fullest nodes instead of spreading them.")
        if found.changes["placement"] == "pack"
        else _("Place small jobs where they leave the most whole nodes free."),
        story,
    )


def oversized_request(found: Finding[Greedy], say: Blanks) -> Told:
    def story(job: Greedy) -> str:
        text = (
            _("Job {job} took {share} of a node's CPUs for {gpus}, stranding about {stranded} for {time}.")
            if job.by_cpus
            else _(
                "Job {job} took {share} of a node's memory for {gpus}, stranding about {stranded} for {time}."
            )
        )
        return say(
            text,
            job,
            share=percent(job.share),
            gpus=amount(job.size, "gpus"),
            stranded=amount(round(job.stranded), "gpus"),
        )

    return Told(
        say(
            _(
                "{jobs} took far more of a node's CPUs or memory than of its GPUs, which strands the other GPUs."
            )
        ),
        _("Cap CPUs and memory per GPU at the node's own ratio.")
        if found.affected.worst[0].size
        else _("Cap the CPUs and memory that jobs without GPUs may take of a GPU node."),
        story,
        [_("No source gives what jobs really used, so these requests may be justified.")],
    )


def whole_nodes(found: Finding[WholeNodes], say: Blanks) -> Told:
    story = _("Job {job} asked for {size}, and kept {closed} from others for {time}.")
    return Told(
        say(_("{jobs} took whole nodes for a small part of their GPUs, while others waited for room.")),
        _("Give exclusive nodes only to jobs that ask for all of their GPUs."),
        lambda job: say(story, job, closed=amount(job.closed, "gpus")),
    )


WORDS = (
    PatternWords(
        partial_gang,
        N_("Partial gang"),
        "Some members held GPUs while the rest waited.",
        cost_is=N_("held and idle"),
        no_replay=N_("The replay always starts a gang whole, so its baseline already has this change."),
    ),
    PatternWords(
        head_of_line_blocking,
        N_("Head-of-line blocking"),
        "Jobs had room, and waited behind a job ahead. Under backfill, only those count that would have ended in time.",
    ),
    PatternWords(
        small_jobs_block_large,
        N_("Small jobs keep large ones from forming"),
        "A job whose members need over half a node waited on fragmentation, while smaller jobs held parts "
        "of several nodes.",
        N_("Roll back if packed jobs run slower."),
    ),
    PatternWords(
        oversized_request,
        N_("Over-requested shapes"),
        "Jobs took a far larger share of a node's CPUs or memory than of its GPUs, while jobs waited on fragmentation.",
        N_("Roll back if jobs run out of memory, or run longer with fewer CPUs."),
        cost_is=N_("stranded beside these jobs"),
        no_replay=N_("No source says how these jobs would run with fewer CPUs or less memory."),
    ),
    PatternWords(
        whole_nodes,
        N_("Whole nodes for a few GPUs"),
        "Exclusive jobs asked for a small share of their nodes' GPUs, while others waited for room.",
        N_("Roll back if jobs that now share a node run slower."),
        cost_is=N_("taken and not asked for"),
        no_replay=N_("No source says how these jobs would run beside others."),
    ),
)
