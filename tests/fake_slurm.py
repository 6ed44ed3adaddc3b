"""Stand-ins for Slurm's commands."""

import re
import shutil
import time
from datetime import UTC, datetime
from pathlib import Path

from support import FIXTURES

HOUR = 3600
SITE = FIXTURES / "slurm-planted" / "logs"


class FakeSlurm:
    def __init__(self, folder):
        self.folder = folder
        self._rules = []
        for program in ("sacct", "sacctmgr", "scontrol", "sprio"):
            shutil.copy(Path(__file__).with_suffix(".sh"), folder / program)
            (folder / program).chmod(0o755)

    def runs(self, pattern, command):
        """The newest rule that matches a call wins."""
        self._rules.insert(0, f"{pattern}\t{command}\n")
        (self.folder / "rules").write_text("".join(self._rules))

    def prints(self, pattern, text):
        reply = self.folder / f"reply{len(self._rules)}"
        reply.write_text(text)
        self.runs(pattern, f"cat '{reply}'")

    def calls(self, pattern=""):
        """The calls since this was last asked."""
        log = self.folder / "calls"
        lines = log.read_text().splitlines() if log.exists() else []
        log.unlink(missing_ok=True)
        return [line for line in lines if pattern in line]

    def windows(self):
        found = (re.search(r"-S (\S+) -E (\S+)", call).groups() for call in self.calls(" -S "))
        return [[datetime.fromisoformat(t).replace(tzinfo=UTC).timestamp() for t in pair] for pair in found]


def job(number, hours_ago=1, **changes):
    at = int(time.time()) - hours_ago * HOUR
    times = {"Submit": at, "Eligible": at, "Start": at + 60, "End": at + 600}
    return {"JobID": number, "Cluster": "birch", "Partition": "pod1", **times, **changes}
