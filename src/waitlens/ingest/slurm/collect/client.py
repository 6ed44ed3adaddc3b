"""Slurm's commands, run the same way whatever the user's own defaults, and not again once they hang."""

import os
import re
from collections.abc import Sequence

import polars as pl

from waitlens.ingest.commands import Collection, Environment, Outcome
from waitlens.ingest.reader import Reader
from waitlens.ingest.slurm.collect.numbers import Seen
from waitlens.ingest.slurm.jobs import sacct, scontrol
from waitlens.ingest.slurm.site.exports import JOB_COLUMNS, USUAL_JOB_COLUMNS
from waitlens.ingest.source import Options
from waitlens.model.zones import zone_named

_EXACT = {"TZ": "UTC", "SLURM_TIME_FORMAT": "%s", "SLURM_BITSTR_LEN": "0"}  # no zone, no cut list of tasks
# scontrol and sprio obey SLURM_CLUSTERS, and sacct does not.
_USER_DEFAULTS = ("SACCT_", "SCONTROL_", "SPRIO_", "SLURM_TIME_FORMAT", "SLURM_CLUSTERS")
_OUT_OF_REACH = re.compile("not on PATH|Unable to contact|connection|disabled", re.IGNORECASE)


class Client:
    def __init__(self, run: Collection) -> None:
        self._run = run
        self._plain = dict.fromkeys(name for name in os.environ if name.startswith(_USER_DEFAULTS))
        self._given_up: set[str] = set()
        self._columns: Sequence[str] = ()
        self.seen = Seen(Options(zone=zone_named(run.manifest.zone)))

    def accounting(self, name: str, *choice: str, problems: list[str] | None = None) -> pl.DataFrame | None:
        """Saves the chosen jobs and returns their attempts, or None if sacct failed."""
        self._columns = self._columns or self._offered_columns()
        argv = ["sacct", "-a", "-D", "-X", "-P", *choice, "-o", ",".join(self._columns)]
        return self._jobs(name, argv, sacct.READER, self._run.failures if problems is None else problems)

    def queue(self, name: str, job: str | None = None) -> pl.DataFrame | None:
        """The same from the controller, which soon forgets a job that has ended."""
        argv = ["scontrol", "-a", "-o", "show", "job", *([job] if job else [])]
        return self._jobs(name, argv, scontrol.READER, [] if job else self._run.failures)

    def save(self, name: str, argv: list[str], problems: list[str], env: Environment | None = None) -> bool:
        if argv[0] in self._given_up:
            return False
        return self._judge(argv[0], self._run.save(name, argv, {**self._plain, **(env or {})}), problems)

    def ask(self, *argv: str) -> str:
        """Empty if it failed: the collection can do without these answers."""
        if argv[0] in self._given_up:
            return ""
        outcome = self._run.ask(argv, self._plain)
        return outcome.text if self._judge(argv[0], outcome, []) else ""

    def _jobs(self, name: str, argv: list[str], reader: Reader, problems: list[str]) -> pl.DataFrame | None:
        if not self.save(name, argv, problems, _EXACT):
            return None
        return self.seen.read(self._run.folder / name, reader) if self._run.folder else pl.DataFrame()

    def _offered_columns(self) -> list[str]:
        """sacct refuses a column that its version lacks."""
        offered = set(re.findall(r"\w+", self.ask("sacct", "--helpformat")))
        if not {"JobID", "Submit", "Start"} <= offered:
            offered = set(USUAL_JOB_COLUMNS)
        return [name for name in JOB_COLUMNS if name in offered]

    def _judge(self, program: str, outcome: Outcome, problems: list[str]) -> bool:
        if outcome.error is None:
            return True
        if outcome.hung or _OUT_OF_REACH.search(outcome.error):
            self._given_up.add(program)
            problems = self._run.failures
        problems.append(outcome.error)
        return False
