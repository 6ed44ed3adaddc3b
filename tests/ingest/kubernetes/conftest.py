import pytest
from kubernetes_export import NINE, at, listed

from waitlens.ingest.facts import Facts
from waitlens.ingest.families import recognise
from waitlens.ingest.kubernetes.family import FAMILY
from waitlens.ingest.source import Source
from waitlens.model.records import Note


@pytest.fixture
def read(tmp_path):
    """The facts of one file."""

    def read_file(content, name="export"):
        path = tmp_path / name
        path.write_text(content)
        source, facts = Source(path, name), Facts()
        family, reader = recognise(source)
        assert family is FAMILY
        reader.read(source, facts)
        return facts

    return read_file


class Archive:
    def __init__(self, notes):
        self._notes = notes

    def sources(self):
        return []

    def notes(self):
        return iter(self._notes)


@pytest.fixture
def records(read):
    """records(*objects)(Attempt, "job_id", ...) is those columns of what an export at ten o'clock gives."""

    def assemble(*objects, text=None, as_of=NINE + 3600):
        rows = read(text or listed(*objects)).frame(Note).to_dicts()
        facts = Facts()
        FAMILY.assemble(
            Archive([Note(**row | {"observed_at": row["observed_at"] or int(as_of)}) for row in rows]), facts
        )

        def columns(kind, *names):
            def plain(name, value):
                return value - NINE if value and name.endswith(("_at", "_from", "_until")) else value

            return [tuple(plain(name, row[name]) for name in names) for row in facts.frame(kind).to_dicts()]

        return columns

    return assemble


@pytest.fixture
def load(lens, tmp_path):
    """Loads objects into the store, as an export of its own."""

    def load_objects(*objects, as_of=3600):
        path = tmp_path / f"at-{as_of}" / "export.json"
        path.parent.mkdir()
        path.write_text(listed(*objects))
        lens.run("ingest", path, "--as-of", at(as_of), "--tz", "UTC")
        return lens

    return load_objects
