"""Each job's recorded and replayed results, as CSV."""

import csv
from collections.abc import Iterable
from io import StringIO

from waitlens.model.cells import disarmed
from waitlens.replay.results import JobResult


def jobs_csv(jobs: Iterable[JobResult], scenarios: int) -> str:
    sides = ["baseline", "scenario", *(f"scenario_{number}" for number in range(2, scenarios + 1))]
    figures = [f"{side}_{figure}" for figure in ("wait", "completion", "preemptions") for side in sides]
    text = StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["job_id", "recorded_wait", *figures, *(f"{side}_lane" for side in sides[1:])])
    for job in jobs:
        numbers = map(_cell, (job.recorded_wait, *job.waits, *job.completions, *job.preemptions))
        writer.writerow([disarmed(job.job_id), *numbers, *(disarmed(lane or "") for lane in job.lanes[1:])])
    return text.getvalue()


def _cell(value: float | None) -> str:
    return "" if value is None else f"{value:.1f}".removesuffix(".0")
