"""The job would have fitted with what ended jobs still held."""

from waitlens.diagnosis.delay import Delay
from waitlens.explain.amounts import listing
from waitlens.explain.causes import advising
from waitlens.explain.causes.entry import Advice, CauseWords, Do
from waitlens.explain.job_phrases import jobs
from waitlens.explain.language import N_, _
from waitlens.model.fixes import Fix


def _sentence(delay: Delay) -> str:
    nodes = delay.nodes("unreleased")
    pattern = (
        _("Held up by {jobs}, ended but yet to give back {nodes}.")
        if nodes
        else _("Held up by {jobs}, ended but yet to be cleaned up.")
    )
    return pattern.format(jobs=jobs(delay.in_the_way), nodes=listing(nodes, 3))


def _advice(delay: Delay) -> Advice:
    action = _("Find out what slows the clean-up after {jobs}.").format(jobs=jobs(delay.in_the_way))
    yield Do("platform", action, "release", Fix("show_nodes", tuple(delay.nodes("unreleased")[:8])))
    yield from advising.by_rank(delay)


WORDS = CauseWords(
    title=N_("Slow release"),
    meaning=N_("ended jobs still held their nodes"),
    whose=N_("The site's clean-up kept its nodes."),
    link=N_("{job} waited {took} for nodes that {jobs} had not given back"),
    remedy="Look on the nodes for a slow clean-up, or a process that does not exit",
    sentence=_sentence,
    advice=_advice,
    colour="#999933",
    hatching="\\",
)
