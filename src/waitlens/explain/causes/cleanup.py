"""The job had ended, and its resources were not yet back."""

from waitlens.diagnosis.delay import Delay
from waitlens.diagnosis.losses import releases
from waitlens.explain.amounts import duration, listing, number
from waitlens.explain.causes import advising
from waitlens.explain.causes.entry import Advice, CauseWords, Do
from waitlens.explain.job_phrases import record
from waitlens.explain.language import N_, _, ngettext, sentences
from waitlens.model.fixes import Fix


def _slow_nodes(delay: Delay) -> tuple[list[str], int]:
    """Those that took most of the time, and how many others came back sooner."""
    held, middle = (
        releases(delay.life, delay.focus.attempt),
        (delay.focus.began_at + delay.focus.ended_at) / 2,
    )
    slow = sorted({one.node for one in held if one.node and one.released_at >= middle})
    return slow, len({one.node for one in held}) - len(slow)


def _sentence(delay: Delay) -> str:
    slow, sooner = _slow_nodes(delay)
    if slow and sooner:
        told = ngettext(
            "After it ended, {took} spent cleaning up {nodes}; its other node came back sooner.",
            "After it ended, {took} spent cleaning up {nodes}; its {number} other nodes came back sooner.",
            sooner,
        )
    else:
        told = (
            _("After it ended, {took} spent cleaning up {nodes}.")
            if slow
            else _("After it ended, {took} spent cleaning up.")
        )
    told = told.format(took=duration(delay.seconds), nodes=listing(slow, 3), number=number(sooner))
    return sentences(told, record(delay))


def _advice(delay: Delay) -> Advice:
    action = _("Time the clean-up on its nodes, and look for processes that do not exit.")
    yield Do("platform", action, None, Fix("show_nodes", tuple(_slow_nodes(delay)[0][:8])))
    yield from advising.allocated(delay)


WORDS = CauseWords(
    title=N_("Cleaning up"),
    meaning=N_("its nodes were being cleaned up"),
    whose=N_("The job had ended by then."),
    link=N_("{job} held its resources for {took} after it ended"),
    remedy="Time the clean-up on the nodes that it names",
    sentence=_sentence,
    advice=_advice,
    colour="#999933",
    hatching="",
)
