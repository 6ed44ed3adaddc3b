"""A job as a row of a list."""

from waitlens.explain.amounts import date_time, number, waited
from waitlens.explain.causes import cause_label
from waitlens.explain.job_phrases import STATES
from waitlens.explain.language import N_, _
from waitlens.model.cells import printable
from waitlens.store.job_list import ListedJob

_LONGEST_NAME = 24


def cells(job: ListedJob) -> dict[str, str]:
    """By the untranslated title of each column."""
    name, gpus = job.name or "", job.gpu_share if job.gpus is None else job.gpus
    told = {
        N_("Job"): job.id,
        N_("Name"): name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 3]}...",
        N_("Tenant"): job.tenant,
        N_("Owner"): job.owner,
        N_("Queue"): job.queue,
        N_("GPUs"): _("unknown") if gpus is None else f"{gpus:.2g}" if gpus < 1 else number(gpus),
        N_("State"): _(STATES[job.state]),
        N_("Submitted"): date_time(job.submitted_at),
        N_("Waited"): _("unknown")
        if job.wait_seconds is None
        else waited(job.wait_seconds, job.wait_is_lower_bound),
        N_("Cause"): job.cause and cause_label(job.cause),
    }
    return {column: printable(text or "") for column, text in told.items()}
