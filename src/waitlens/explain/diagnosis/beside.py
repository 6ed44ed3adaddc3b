"""What the detectors and the replay add to a diagnosis."""

from typing import Any, NamedTuple

from waitlens.diagnosis.diagnose import Diagnosis
from waitlens.explain.amounts import duration, listing
from waitlens.explain.findings import documents
from waitlens.explain.language import _, ngettext, sentences
from waitlens.findings import for_job

Told = dict[str, Any]  # as in the JSON document


class Beside(NamedTuple):
    findings: list[Told]
    what_if: Told | None
    forecast: Told | None


def beside(diagnosis: Diagnosis, *, what_ifs: bool) -> Beside:
    """Most diagnoses need no replay, and start faster without importing it."""
    store, job_no = diagnosis.life.store, diagnosis.life.job_no
    tried = ahead = None
    if what_ifs:
        from waitlens.explain.replay.document import what_if_document
        from waitlens.replay.what_if import try_changes

        tried = what_if_document(try_changes(store, job_no))
    if diagnosis.life.job.state == "pending":
        from waitlens.explain.replay.document import forecast_document
        from waitlens.replay.forecast import look_ahead

        ahead = forecast_document(look_ahead(store, job_no), store.zone)
    return Beside(documents(for_job(store, job_no, diagnosis.settings)), tried, ahead)


def outcome(trial: Told) -> str:
    """Of a change that helped: for the job, and for others."""
    saved, low, high = trial["saved"], trial["low"], trial["high"]
    if saved is None:
        gain = _("In replay it starts, after {wait}.").format(wait=duration(trial["wait"]))
    elif low is not None and high is not None and high - low > max(2, saved / 10):
        gain = _("In replay that saves {saved} ({low} to {high}).")
        gain = gain.format(saved=duration(saved), low=duration(low), high=duration(high))
    else:
        gain = _("In replay that saves {saved}.").format(saved=duration(saved))
    worst = [
        _("{job} by {delay}").format(job=one["job"], delay=duration(one["seconds"]))
        for one in trial["delayed"][:2]
    ]
    delayed = listing(worst, of=trial["delayed_count"])
    return sentences(gain, _("It delays {jobs}.").format(jobs=delayed) if delayed else _("It delays nobody."))


def fidelity(diagnosis: Diagnosis, tried: Told) -> str:
    """How far the what-ifs can be trusted."""
    if not tried["trusted"]:
        return str(tried["caveat"] or tried["summary"])
    replayed, recorded = tried["baseline_wait"], duration(tried["recorded_wait"])
    return sentences(
        _("Replayed unchanged, it never starts.")
        if replayed is None
        else _("Replayed unchanged, it waits {wait}.").format(wait=duration(replayed)),
        (
            _("The record says {wait}.")
            if diagnosis.life.job.started_at
            else _("The record says {wait}, with no start.")
        ).format(wait=recorded),
        tried["caveat"],
        ngettext(
            "{number} change was not tried, since replaying it would take too long.",
            "{number} changes were not tried, since replaying them would take too long.",
            tried["too_dear"],
        ).format(number=tried["too_dear"])
        if tried["too_dear"]
        else None,
    )
