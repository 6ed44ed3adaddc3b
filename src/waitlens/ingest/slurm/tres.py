"""Amounts of resources: TRES (`cpu=8,mem=96G,gres/gpu=2`) and GRES (`gpu:a100:4(S:0-1)`)."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

_AMOUNT = re.compile(r"([0-9]{1,20}(?:\.[0-9]+)?)([KMGTP]?)B?", re.IGNORECASE)
_POWERS = {"K": 1, "M": 2, "G": 3, "T": 4, "P": 5}
_NOTHING = frozenset({"", "(null)", "N/A", "n/a", "None"})
_GPU_GRES = re.compile(r"(?:gres[:/])?gpu(?:[:=](.*))?")
_PLACEMENT = re.compile(r"\([^()]*\)")


@dataclass(frozen=True, slots=True)
class Tres:
    """None means that the text does not name the resource."""

    cpus: int | None = None
    memory_mb: int | None = None
    nodes: int | None = None
    gpus: int | None = None
    gpu_models: dict[str, int] = field(default_factory=dict)  # the part of `gpus` that has a type

    @property
    def gpu_model(self) -> str | None:
        """The type, if there is exactly one."""
        return next(iter(self.gpu_models)) if len(self.gpu_models) == 1 else None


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
    )


def pairs(text: str) -> dict[str, str]:
    """The amounts of a TRES string as written, by lower-case name. Raises ValueError."""
    if text.strip() in _NOTHING:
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
    """The GPUs of a GRES string: `gpu`, `gpu:4`, `gres/gpu:a100=2`, `gpu:a100:4(S:0-1),shard:8`."""
    total = None
    models: dict[str, int] = {}
    for item in _PLACEMENT.sub("", text).split(","):
        if not (match := _GPU_GRES.fullmatch(item.strip())):
            continue
        words = [word for word in re.split("[:=]", match[1] or "") if word not in ("", "no_consume")]
        # A lone word such as 1080 could be a type, but Slurm too reads it as a count.
        number = count(words.pop()) if words and _AMOUNT.fullmatch(words[-1]) else 1
        total = (total or 0) + number
        if words:
            models[words[0]] = models.get(words[0], 0) + number
    return Tres(gpus=total, gpu_models=models)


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
