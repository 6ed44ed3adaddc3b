from dataclasses import dataclass, field
from datetime import UTC

import polars as pl
import pytest

from waitlens.ingest.facts import Facts
from waitlens.ingest.families import recognise
from waitlens.ingest.slurm.family import FAMILY
from waitlens.ingest.source import Options, Source
from waitlens.model.records import Attempt, Note, SourceInfo

EXPORTED = 1_800_000_000


@dataclass
class Site:
    """Reads files and assembles them, with a list in place of the store."""

    folder: object
    read: list = field(default_factory=list)

    def add(self, name, text, at=EXPORTED, zone=UTC):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return self.add_file(path, at, zone)

    def add_file(self, path, at=EXPORTED, zone=UTC):
        source, facts = Source(path, str(path), Options(zone=zone)), Facts(source_id=len(self.read))
        _, reader = recognise(source)
        reader.read(source, facts)
        self.read.append((SourceInfo(facts.source_id, str(path), reader.name, at, None), facts))
        return facts

    def assembled(self):
        facts = Facts()
        FAMILY.assemble(self, facts)
        return facts

    def rows(self, kind, /, *columns, **where):
        frame = pl.concat([self.assembled().frame(kind), *(facts.frame(kind) for _, facts in self.read)])
        return (frame.filter(**where) if where else frame).select(columns).rows()

    def sources(self):
        return [info for info, _ in self.read]

    def notes(self, *kinds):
        rows = [(info, row) for info, facts in self.read for row in facts.frame(Note).to_dicts()]
        notes = [Note(**row | {"observed_at": row["observed_at"] or info.observed_at}) for info, row in rows]
        return iter(sorted((note for note in notes if note.kind in kinds), key=lambda note: note.observed_at))

    def records(self, columns, **choice):
        """All of them, which is more than was asked for."""
        frames = (
            facts.frame(Attempt).with_columns(observed_at=info.observed_at) for info, facts in self.read
        )
        return pl.concat(frames, how="vertical_relaxed").select(columns)

    def parts(self):
        return [self]

    def owners(self, most):
        return self.records(["owner"])["owner"].drop_nulls().unique().to_list()[:most]


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)
