"""The names of size bands."""

from waitlens.explain.amounts import amount, number
from waitlens.explain.language import _
from waitlens.model.bands import SizeBand


def band_name(band: SizeBand, *, beside_gpus: bool = False) -> str:
    """ "5-8 GPUs". With `beside_gpus`, a band of CPUs says that its jobs have none."""
    if band.most is None:
        name = _("over {amount}").format(amount=amount(band.above, band.resource))
    elif band.most == band.above + 1:
        name = amount(band.most, band.resource)
    else:
        name = _("{least}-{most}").format(least=number(band.above + 1), most=amount(band.most, band.resource))
    return _("{band} (no GPU)").format(band=name) if beside_gpus and band.resource == "cpus" else name
