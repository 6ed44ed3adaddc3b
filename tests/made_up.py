"""Loads records that a test writes down, through a reader that only tests have.

lens = loaded(tmp_path, file(attempt("1", 0, started=10, ended=60), at=100))

Times are seconds after T0.
"""

import json
from dataclasses import asdict
from unittest.mock import patch

from support import Lens

from waitlens.ingest.reader import Family, Reader
from waitlens.model import records
from waitlens.pipeline.load import load

T0 = 1_767_225_600  # 2026-01-01T00:00:00Z

# For tests that need a real format, and any one job.
SACCT = """\
JobID|JobName|User|Account|Partition|State|Submit|Start|End|AllocTRES|NodeList
1|train|ana|nlp|a100|COMPLETED|2026-03-02T10:00:00|2026-03-02T10:05:00|2026-03-02T11:00:00|gres/gpu=8,node=1|gpu01
"""


def attempt(job_id, submitted, state=None, **more):
    """`started=5` stands for started_at, and so on."""
    for name in ("eligible", "admitted", "started", "process", "ended", "released"):
        if name in more:
            more[f"{name}_at"] = T0 + more.pop(name)
    state = state or ("completed" if "ended_at" in more else "running" if "started_at" in more else "pending")
    return records.Attempt(job_id=job_id, submitted_at=T0 + submitted, state=state, **more)


def event(kind, job_id, at, **more):
    return records.Event(kind=kind, job_id=job_id, happened_at=T0 + at, **more)


def file(*said, at=None, since=None, provides=(), cluster=None):
    """`at` is the latest time in it."""
    return {
        "made_up": [[type(record).__name__, asdict(record)] for record in said],
        "latest": None if at is None else T0 + at,
        "covered_from": None if since is None else T0 + since,
        "provides": provides,
        "cluster": cluster,
    }


def _read(source, facts):
    with source.open_text() as text:
        content = json.load(text)
    for line, (kind, values) in enumerate(content["made_up"], 1):
        facts.add(getattr(records, kind)(**values | {"line": line}))
        facts.used += 1
    facts.saw_clock(content["latest"])
    facts.covered_from = content["covered_from"]
    facts.provides, facts.cluster = set(content["provides"]), content["cluster"]


_READER = Reader("made up", "", lambda source: source.head.startswith('{"made_up"'), _read)
_FAMILY = Family("made up", (_READER,))


def loaded(folder, *files, zone="UTC", **options):
    """One load, into the folder's store."""
    folder.mkdir(exist_ok=True)
    paths = []
    for content in files:
        paths.append(folder / f"{len(list(folder.glob('*.json')))}.json")
        paths[-1].write_text(json.dumps(content))
    lens = Lens(folder / "waitlens.duckdb")
    with patch("waitlens.ingest.families.FAMILIES", (_FAMILY,)):
        lens.report = load(lens.db, paths, zone=zone, **options)
    return lens
