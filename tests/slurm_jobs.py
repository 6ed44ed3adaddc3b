"""Small sacct exports, and what the readers make of a file."""

from dataclasses import dataclass
from zoneinfo import ZoneInfo

from support import FIXTURES

from waitlens.ingest.facts import Facts
from waitlens.ingest.families import recognise
from waitlens.ingest.source import Options, Source
from waitlens.model.records import Attempt, Rejected

NINE = 1_741_597_200  # 2025-03-10T09:00:00Z

_JOB = {
    "JobID": "1",
    "JobName": "train",
    "User": "ada",
    "State": "COMPLETED",
    "Submit": NINE,
    "Eligible": NINE,
    "Start": NINE + 60,
    "End": NINE + 600,
    "NodeList": "gpu01",
}
PENDING = {"State": "PENDING", "Start": "Unknown", "End": "Unknown", "NodeList": "None assigned"}


def sacct(*jobs):
    """`sacct -P` of these jobs. Each says only how it differs from an ordinary one."""
    rows = [_JOB | job for job in jobs]
    names = list(dict.fromkeys(name for row in rows for name in row))
    lines = [names, *([row.get(name, "") for name in names] for row in rows)]
    return "".join("|".join(map(str, line)) + "\n" for line in lines)


def fixture(name):
    """Large fixtures are gzipped."""
    path = FIXTURES / name
    return path if path.exists() else path.with_name(f"{path.name}.gz")


@dataclass
class Read:
    format: str
    facts: Facts

    def rows(self, *columns, kind=Attempt):
        return self.facts.frame(kind).sort("line", maintain_order=True).select(columns).rows()

    def column(self, name):
        return [value for (value,) in self.rows(name)]

    def job(self, job_id):
        [attempt] = self.facts.frame(Attempt).filter(job_id=job_id).to_dicts()
        return attempt

    @property
    def waits(self):
        rows = self.rows("job_id", "submitted_at", "started_at")
        return {(job, submitted): started and started - submitted for job, submitted, started in rows}

    @property
    def rejected(self):
        return self.rows("line", "reason", kind=Rejected)


def read_file(path, zone="UTC", **options):
    source, facts = Source(path, path.name, Options(zone=ZoneInfo(zone), **options)), Facts()
    _, reader = recognise(source)
    reader.read(source, facts)
    return Read(reader.name, facts)
