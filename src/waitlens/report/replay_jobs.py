"""Each job's recorded and replayed waits, as CSV."""

import csv
from collections.abc import Iterable
from io import StringIO

from waitlens.model.cells import disarmed


def jobs_csv(jobs: Iterable[tuple[str, list[float | None]]], scenarios: int) -> str:
    further = [f"scenario_{number}_wait" for number in range(2, scenarios + 1)]
    text = StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["job_id", "recorded_wait", "baseline_wait", "scenario_wait", *further])
    writer.writerows([disarmed(job_id), *map(_cell, waits)] for job_id, waits in jobs)
    return text.getvalue()


def _cell(wait: float | None) -> str:
    return "" if wait is None else f"{wait:.1f}".removesuffix(".0")
