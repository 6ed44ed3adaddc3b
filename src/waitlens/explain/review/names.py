"""The names of groups of jobs."""

from waitlens.explain.amounts import number
from waitlens.explain.bands import band_name
from waitlens.explain.language import N_, _
from waitlens.model.bands import SizeBand
from waitlens.review.waits import Name, PriorityBand

# A grouping as a column's title, and a group of it within a sentence.
GROUPINGS = {
    "tenant": (N_("Tenant"), N_("tenant {name}")),
    "project": (N_("Project"), N_("project {name}")),
    "queue": (N_("Queue"), N_("queue {name}")),
    "job_type": (N_("Job type"), N_("type {name}")),
    "size": (N_("Size"), N_("jobs of {name}")),
    "gpu_model": (N_("GPU model"), N_("model {name}")),
    "priority": (N_("Priority"), N_("priority {name}")),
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
    return _(GROUPINGS[by][1]).format(name=group_name(name, unit))


def title_of(by: str) -> str:
    return _(GROUPINGS[by][0])
