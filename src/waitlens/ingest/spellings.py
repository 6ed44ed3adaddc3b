"""Each platform's own commands. Apart from families.py, so that a diagnosis starts without the readers."""

from collections.abc import Callable

from waitlens.ingest.kubernetes import spelling as kubernetes
from waitlens.ingest.slurm import spelling as slurm
from waitlens.model.fixes import Command, Fix, JobName

SPELLINGS: dict[str, Callable[[Fix, JobName], Command | None]] = {
    "slurm": slurm.command,
    "kubernetes": kubernetes.command,
}
