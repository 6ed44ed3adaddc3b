"""Each platform's own commands and settings. Apart from families.py, so that a diagnosis starts without the readers."""

from collections.abc import Callable

from waitlens.ingest.kubernetes import spelling as kubernetes
from waitlens.ingest.kubernetes import tuning as kubernetes_tuning
from waitlens.ingest.slurm import spelling as slurm
from waitlens.ingest.slurm import tuning as slurm_tuning
from waitlens.model.fixes import Command, Fix, JobName

SPELLINGS: dict[str, Callable[[Fix, JobName], Command | None]] = {
    "slurm": slurm.command,
    "kubernetes": kubernetes.command,
}
TUNINGS = {"slurm": slurm_tuning.TUNING, "kubernetes": kubernetes_tuning.TUNING}
HAVE_QOS = {"slurm"}  # elsewhere, a job's `qos` is its class of priority
