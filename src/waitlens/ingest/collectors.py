"""The platforms that `collect` can ask."""

from collections.abc import Callable
from dataclasses import dataclass

from waitlens.ingest.commands import Collection, Wanted
from waitlens.ingest.kubernetes.collecting import collect as kubernetes
from waitlens.ingest.slurm.collect import collector as slurm


@dataclass(frozen=True)
class Collector:
    collect: Callable[[Collection, Wanted], None]
    program: str  # where this is on PATH, the platform is within reach
    job: str  # a regular expression for what may name one of its jobs


COLLECTORS = {
    "slurm": Collector(slurm.collect, slurm.PROGRAM, slurm.JOB),
    "kubernetes": Collector(kubernetes.collect, kubernetes.PROGRAM, kubernetes.JOB_ID),
}
