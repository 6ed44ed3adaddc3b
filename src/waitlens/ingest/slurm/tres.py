"""Amounts of resources: TRES (`cpu=8,mem=96G,gres/gpu=2`) and GRES (`gpu:a100:4(S:0-1)`)."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

LICENSE_PREFIX, BILLING = "license:", "billing"
FIXED_IDS = {"1": "cpu", "2": "mem", "3": "energy", "4": "node", "5": BILLING}  # in every site's database
_BASIC = {"cpu": "cpus", "mem": "memory_mb", "node": "nodes", "gres/gpu": "gpus"}

NO_VALUE = 0xFFFFFFFE  # in JSON and in the database; anything above it is "infinite"
_AMOUNT = re.compile(r"([0-9]{1,20}(?:\.[0-9]+)?)([KMGTP]?)B?", re.IGNORECASE)
_POWERS = {"K": 1, "M": 2, "G": 3, "T": 4, "P": 5}
_OF_GPUS = ("gpu", "gpumem", "gpuutil")  # the last two are measured, not given out
NOTHING = frozenset({"", "(null)", "N/A", "n/a", "None"})
_GRES = re.compile(r"(?:gres[:/])?(?!(?:none|cpu|mem|license)\b)([A-Za-z][\w.-]*)(?:[:=](.*))?")
_LICENSE = re.compile(r"([^:=*\s]+)(?:[:=*](.+))?")
_PLACEMENT = re.compile(r"\([^()]*\)")


class Tres(NamedTuple):
    """None means that the text does not name the resource."""

    cpus: int | None = None
    memory_mb: int | None = None
    nodes: int | None = None
    gpus: int | None = None
    gpu_models: Mapping[str, int] = {}  # the part of `gpus` that has a type
    others: Mapping[str, int] = {}  # other GRES and licences, as model/resources.py names them

    @property
    def gpu_model(self) -> str | None:
        """The type, if there is exactly one."""
        return next(iter(self.gpu_models)) if len(self.gpu_models) == 1 else None

    def times(self, factor: int) -> "Tres":
        """Its GRES on so many nodes."""
        models, others = (
            {name: n * factor for name, n in each.items()} for each in (self.gpu_models, self.others)
        )
        return Tres(gpus=self.gpus and self.gpus * factor, gpu_models=models, others=others)

    def over(self, other: "Tres") -> "Tres":
        """With the other's amounts where it has none."""
        return Tres(
            self.cpus or other.cpus,
            self.memory_mb or other.memory_mb,
            self.nodes or other.nodes,
            other.gpus if self.gpus is None else self.gpus,
            self.gpu_models or other.gpu_models,
            {**other.others, **self.others},
        )


@lru_cache(maxsize=2**12)
def parse(text: str) -> Tres:
    """A TRES string. Typed GPUs repeat the untyped count and are not added to it. Raises ValueError."""
    named = pairs(text)
    models = {
        name.removeprefix("gres/gpu:"): count(amount)
        for name, amount in named.items()
        if name.startswith("gres/gpu:")
    }
    return Tres(
        cpus=count(named["cpu"]) if "cpu" in named else None,
        memory_mb=megabytes(named["mem"]) if "mem" in named else None,
        nodes=count(named["node"]) if "node" in named else None,
        gpus=count(named["gres/gpu"]) if "gres/gpu" in named else sum(models.values()) if models else None,
        gpu_models=models,
        others={
            resource: number
            for name, amount in named.items()
            if (resource := _other_resource(name)) and (number := count(amount))
        },
    )


def resource_of(name: str) -> str | None:
    """For a TRES, if it is one that jobs' records have."""
    return _BASIC.get(name.partition(":")[0]) or _other_resource(name)


def name_of(resource: str) -> str:
    """The TRES of a resource."""
    if resource.startswith(LICENSE_PREFIX):
        return f"license/{resource.removeprefix(LICENSE_PREFIX)}"
    named = {BILLING: BILLING} | {ours: name for name, ours in _BASIC.items()}
    return named.get(resource, f"gres/{resource}")


def _other_resource(name: str) -> str | None:
    """For the TRES of a licence, or of an untyped GRES other than GPUs."""
    kind, _, own = name.partition("/")
    if kind == "license":
        return LICENSE_PREFIX + own
    return own if kind == "gres" and ":" not in own and own not in _OF_GPUS else None


def licenses(text: str) -> dict[str, int]:
    """`ansys:2,matlab`. Of `a|b` a job takes only one, and nothing says which. Raises ValueError."""
    if text.strip() in NOTHING or "|" in text:
        return {}
    found = filter(None, (_LICENSE.fullmatch(item.strip()) for item in re.split("[,;]", text)))
    return {LICENSE_PREFIX + match[1].lower(): count(match[2] or "1") for match in found}


def pairs(text: str) -> dict[str, str]:
    """The amounts of a TRES string as written, by lower-case name. Raises ValueError."""
    if text.strip() in NOTHING:
        return {}
    named = {}
    for item in filter(None, text.strip().split(",")):
        name, equals, amount = item.partition("=")
        if not equals:
            raise ValueError("a list of resources is not like cpu=8,gres/gpu=2; it may have been cut short")
        kind, colon, model = name.strip().partition(":")
        named[kind.lower() + colon + model] = amount.strip()
    return named


def gres(text: str) -> Tres:
    """A GRES string: `gpu`, `gpu:4`, `gres/gpu:a100=2`, `gpu:a100:4(S:0-1),shard:8`. Raises ValueError."""
    totals: dict[str, int] = {}
    models: dict[str, int] = {}
    for item in _PLACEMENT.sub("", text).split(","):
        if not (match := _GRES.fullmatch(item.strip())):
            continue
        name, words = match[1].lower(), re.split("[:=]", match[2] or "")
        if name != "gpu" and "no_consume" in words:  # any number of jobs may have it at once
            continue
        words = [word for word in words if word not in ("", "no_consume")]
        # A lone word such as 1080 could be a type, but Slurm too reads it as a count.
        number = count(words.pop()) if words and _AMOUNT.fullmatch(words[-1]) else 1
        totals[name] = totals.get(name, 0) + number
        if words and name == "gpu":
            models[words[0]] = models.get(words[0], 0) + number
    gpus = totals.pop("gpu", None)
    return Tres(gpus=gpus, gpu_models=models, others={name: n for name, n in totals.items() if n})


def count(text: str) -> int:
    """A number that may be shortened: 2K is 2,048. Raises ValueError."""
    return round(_scaled(text, unit=""))


def megabytes(text: str, unit: str = "M") -> int:
    """`2000M`, `96G`, `1.50T`, or a bare number of `unit`. Raises ValueError."""
    return round(_scaled(text, unit) / 2**20)


@lru_cache(maxsize=2**12)
def _scaled(text: str, unit: str) -> float:
    match = _AMOUNT.fullmatch(text.strip())
    if not match:
        raise ValueError("an amount is not like 8, 2000M or 1.50T; it may have been cut short")
    return float(match[1]) * (1 << 10 * _POWERS.get(match[2].upper() or unit, 0))
