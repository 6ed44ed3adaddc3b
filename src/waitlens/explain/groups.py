"""What reviews and replays call groups of jobs."""

from waitlens.explain.amounts import amount, number
from waitlens.explain.language import N_, _
from waitlens.model.bands import SizeBand

_IN_SENTENCE = {
    "tenant": N_("tenant {name}"),
    "project": N_("project {name}"),
    "queue": N_("queue {name}"),
    "job_type": N_("type {name}"),
    "size": N_("jobs of {name}"),
    "gpu_model": N_("model {name}"),
    "priority": N_("priority {name}"),
    "lane": N_("lane {name}"),
    "class": N_("class {name}"),
}


def in_sentence(by: str, name: str) -> str:
    return _(_IN_SENTENCE[by]).format(name=name)


def band_name(band: SizeBand, *, beside_gpus: bool = False) -> str:
    """ "5-8 GPUs". With `beside_gpus`, a band of CPUs says that its jobs have none."""
    if band.most is None:
        name = _("over {amount}").format(amount=amount(band.above, band.resource))
    elif band.most == band.above + 1:
        name = amount(band.most, band.resource)
    else:
        name = _("{least}-{most}").format(least=number(band.above + 1), most=amount(band.most, band.resource))
    return _("{band} (no GPU)").format(band=name) if beside_gpus and band.resource == "cpus" else name
