"""Numbers, durations and lists as they fill the blanks of a sentence."""

from collections.abc import Sequence
from datetime import datetime

from waitlens.explain.language import N_, _, ngettext, pgettext
from waitlens.model import wording
from waitlens.model.resources import MODEL_PREFIX

# The words for a unit alone, and with the next smaller one.
_UNITS = {
    "d": (N_("{number}d"), N_("{number}d {rest}h")),
    "h": (N_("{number}h"), N_("{number}h {rest}m")),
    "m": (N_("{number}m"), N_("{number}m {rest}s")),
    "s": (N_("{number}s"), ""),
}


number = wording.number


def duration(seconds: float) -> str:
    """ "1m 29s", "3d 4h"."""
    (many, unit), *smaller = wording.largest_units(seconds)
    alone, both = _UNITS[unit]
    # Plain str.format: a duration has to fit a narrow column, so Chinese gets no spaces here.
    return str.format(_(both if smaller else alone), number=many, rest=smaller[0][0] if smaller else 0)


def waited(seconds: float, is_lower_bound: bool) -> str:
    return _("at least {time}").format(time=duration(seconds)) if is_lower_bound else duration(seconds)


def date_time(at: datetime) -> str:
    return f"{at:%Y-%m-%d %H:%M}"


def listing(words: Sequence[str], most: int = 4, *, of: int = 0) -> str:
    more, ending = _("{number} more"), _("{others} and {last}")
    return wording.listing(words, most, of=of, more=more, ending=ending, comma=pgettext("in a list", ", "))


def either(words: Sequence[str]) -> str:
    return wording.listing(
        words, len(words), ending=_("{others} or {last}"), comma=pgettext("in a list", ", ")
    )


def amount(value: float, resource: str) -> str:
    """ "8 GPUs", "96 GiB of memory", "2 rdma/hca". A resource with no noun here goes by its own name."""
    plural = 1 if value == 1 else 2
    if resource == "seconds":
        return duration(value)
    if resource == "memory_mb":
        pattern, value = (
            (_("{number} GiB of memory"), value / 1024)
            if value >= 1024
            else (_("{number} MiB of memory"), value)
        )
    elif resource.startswith(MODEL_PREFIX):
        pattern = ngettext("{number} {model} GPU", "{number} {model} GPUs", plural)
    else:
        pattern = {
            "gpus": ngettext("{number} GPU", "{number} GPUs", plural),
            "cpus": ngettext("{number} CPU", "{number} CPUs", plural),
            "nodes": ngettext("{number} node", "{number} nodes", plural),
            "jobs": ngettext("{number} job", "{number} jobs", plural),
            "shard": ngettext("{number} GPU shard", "{number} GPU shards", plural),
        }.get(resource, _("{number} {resource}"))
    return pattern.format(number=number(value), resource=resource, model=resource.removeprefix(MODEL_PREFIX))
