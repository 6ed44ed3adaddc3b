from functools import cache

import pytest
from hypothesis import settings
from support import FIXTURES, Lens, truth

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    for name in ("WAITLENS_DB", "WAITLENS_SETTINGS", "WAITLENS_LANG", "FORCE_COLOR"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def lens(tmp_path):
    """The command, on a store that does not exist yet."""
    return Lens(tmp_path / "waitlens.duckdb")


@pytest.fixture(scope="session")
def recording(tmp_path_factory):
    """recording("slurm-planted") is that recording's store, loaded once. Tests only read it."""

    @cache
    def load(name):
        lens, facts = Lens(tmp_path_factory.mktemp(name) / "waitlens.duckdb"), truth(name)
        zone = facts.get("timezone", "UTC")
        lens.run("ingest", FIXTURES / name / "logs", "--tz", zone, "--as-of", facts["captured_at"])
        return lens

    return load
