"""Recomputes the table of docs/replay.md: replays of the recordings in fixtures/ against what really happened.

python benchmarks/replay_fidelity.py
"""

import csv
import json
import subprocess
import tempfile
from pathlib import Path
from statistics import mean

from measure import WAITLENS

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
# What is replayed, with which change, and the recording that the result is held against.
ROWS = (
    ("slurm-planted", None, "slurm-planted"),
    ("kueue-planted", None, "kueue-planted"),
    ("volcano-planted", None, "volcano-planted"),
    ("slurm-busy", None, "slurm-busy"),
    ("slurm-busy-twin", None, "slurm-busy-twin"),
    ("slurm-busy", "backfill=none", "slurm-busy-twin"),
    ("slurm-busy-twin", "backfill=conservative", "slurm-busy"),
)


def waits(folder: Path, recording: str, change: str | None, column: str) -> dict[str, float]:
    db, out = folder / f"{recording}.duckdb", folder / "jobs.csv"
    commands = [["replay", "--jobs-out", out, *(["--set", change] if change else [])]]
    if not db.exists():
        truth = json.loads((FIXTURES / recording / "truth" / "truth.json").read_text())
        times = ["--tz", truth.get("timezone", "UTC"), "--as-of", truth["captured_at"]]
        commands.insert(0, ["ingest", FIXTURES / recording / "logs", *times])
    for command in commands:
        subprocess.run([*WAITLENS, *command, "--db", db], check=True, capture_output=True)
    with out.open() as file:
        return {row["job_id"]: float(row[column]) for row in csv.DictReader(file) if row[column]}


def main() -> None:
    print("| Replay of | Against | Jobs | Real mean | Replayed mean | Error per job | Within 10 s |")
    print("|---|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        for recording, change, truth in ROWS:
            real = waits(Path(name), truth, None, "recorded_wait")
            ours = waits(Path(name), recording, change, "scenario_wait")
            errors = [abs(ours[job] - wait) for job, wait in real.items()]
            what = f"`{recording}`" + (f", `{change}`" if change else "")
            against = "itself" if truth == recording else f"`{truth}`"
            means = f"{mean(real.values()):.0f} s | {mean(ours[job] for job in real):.0f} s | {mean(errors):.1f} s"
            close = sum(error <= 10 for error in errors)
            print(f"| {what} | {against} | {len(real)} | {means} | {close} |", flush=True)


if __name__ == "__main__":
    main()
