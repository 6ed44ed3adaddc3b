"""Each job's recorded and replayed waits, as CSV."""

import csv
from collections.abc import Iterable
from pathlib import Path

from waitlens.model.cells import disarmed
from waitlens.model.errors import WaitlensError


def write_jobs(path: Path, jobs: Iterable[tuple[str, list[float | None]]], scenarios: int) -> None:
    further = [f"scenario_{number}_wait" for number in range(2, scenarios + 1)]
    try:
        with path.open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(["job_id", "recorded_wait", "baseline_wait", "scenario_wait", *further])
            writer.writerows([disarmed(job_id), *map(_cell, waits)] for job_id, waits in jobs)
    except OSError as error:
        raise WaitlensError(
            f"Cannot write {path}: {error.strerror}. Name a file in a folder that you may write to."
        ) from error


def _cell(wait: float | None) -> str:
    return "" if wait is None else f"{wait:.1f}".removesuffix(".0")
