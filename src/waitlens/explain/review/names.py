"""The names of groups of jobs."""

from waitlens.explain.amounts import number
from waitlens.explain.groups import band_name, in_sentence
from waitlens.explain.language import N_, _
from waitlens.model.bands import SizeBand
from waitlens.review.waits import Name, PriorityBand

_TITLES = {
    "tenant": N_("Tenant"),
    "project": N_("Project"),
    "queue": N_("Queue"),
    "job_type": N_("Job type"),
    "size": N_("Size"),
    "gpu_model": N_("GPU model"),
    "priority": N_("Priority"),
}


def group_name(name: Name, unit: str = "gpus") -> str:
    match name:
        case SizeBand():
            return band_name(name, beside_gpus=unit == "gpus")
        case PriorityBand(above, most):
            text = (
                _("up to {most}")
                if above is None
                else _("over {above}")
                if most is None
                else _("{above} to {most}")
            )
            return text.format(above=number(above or 0), most=number(most or 0))
    return _("(none)") if name is None else name or _("(any)")


def group_label(by: str, name: Name, unit: str) -> str:
    return in_sentence(by, group_name(name, unit))


def title_of(by: str) -> str:
    return _(_TITLES[by])
