"""What a command costs, and a table of figures beside their targets."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

WAITLENS = (sys.executable, "-m", "waitlens")


class Cost(NamedTuple):
    seconds: float  # of CPU, over all threads
    megabytes: float  # at the peak


def cost(*argv: object, folder: Path | None = None) -> Cost:
    """Start it from a small process: a child's peak memory begins at its parent's."""
    process = subprocess.Popen([str(word) for word in argv], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"This failed: {' '.join(map(str, argv))}")
    return Cost(
        usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    )


@dataclass
class Targets:
    missed: int = 0

    def report(self, work: str, figure: str, target: str, holds: bool) -> None:
        self.missed += not holds
        print(f"| {work} | {figure} | {target} | {'holds' if holds else 'missed'} |", flush=True)
