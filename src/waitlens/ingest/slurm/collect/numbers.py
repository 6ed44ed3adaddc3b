"""Finds the jobs that sacct leaves out of every window, because they never became eligible."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from waitlens.ingest.facts import Facts
from waitlens.ingest.reader import Reader
from waitlens.ingest.slurm.collect.periods import Period
from waitlens.ingest.source import Options, Source
from waitlens.model.records import Attempt

_MARGIN = 100  # numbers before a period's first listed job that may still belong to the period


@dataclass
class Seen:
    """The jobs in the files collected so far."""

    options: Options
    ids: set[str] = field(default_factory=set)
    submitted: dict[int, int] = field(default_factory=dict)  # by job number
    taken: set[int] = field(default_factory=set)  # numbers, those of array tasks included

    def read(self, path: Path, reader: Reader) -> pl.DataFrame:
        """Notes the file's attempts, and returns them."""
        source, facts = Source(path, path.name, self.options), Facts()
        if path.exists() and reader.claims(source):
            reader.read(source, facts)
        attempts = facts.frame(Attempt)
        for job_id, alias, at in attempts.select("job_id", "alias", "submitted_at").iter_rows():
            self.ids.add(job_id)
            self.submitted.setdefault(number := number_of(job_id), at)
            self.taken.update((number, number_of(alias or job_id)))
        return attempts

    def unlisted(self, period: Period, next_number: int | None) -> Iterator[int]:
        """The numbers that Slurm gave out during the period and that no file has, newest first."""
        began, ended = period
        during = [number for number, at in self.submitted.items() if began <= at <= ended]
        during += [next_number] if next_number else []
        if not during:
            return
        earlier = (number for number, at in self.submitted.items() if at < began and number < max(during))
        lowest = max(0, min(during) - _MARGIN, *earlier)
        yield from (number for number in range(max(during) - 1, lowest, -1) if number not in self.taken)

    def vanished(self, open_jobs: Iterable[str]) -> list[int]:
        """Jobs that were waiting last time and are nowhere now: cancelled while held, for one."""
        return sorted({number_of(job) for job in open_jobs if job not in self.ids} - {0})


def number_of(job_id: str) -> int:
    digits = job_id.replace("+", "_").partition("_")[0]
    return int(digits) if digits.isdecimal() else 0
