import pytest

from waitlens.explain.findings import documents
from waitlens.findings import find, for_job
from waitlens.findings.scope import whole_store
from waitlens.model.settings import Settings
from waitlens.pipeline.opening import open_store


class Found:
    """The findings of a store, by pattern."""

    def __init__(self, db):
        self.store = open_store(db)

    def period(self, **thresholds):
        findings = documents(find(whole_store(self.store, Settings(thresholds=thresholds))))
        return {finding["pattern"]: finding for finding in findings}

    def job(self, job_id):
        [(job_no,)] = self.store.rows("select job_no from internal.jobs where job_id = $id", id=job_id)
        return {finding["pattern"]: finding for finding in documents(for_job(self.store, job_no, Settings()))}


@pytest.fixture
def found(lens):
    """found(chronicle) loads it."""

    def load(chronicle):
        result = chronicle.load(lens)
        assert result.code == 0, result.err
        assert lens.rows("select reason from rejected_rows") == []
        return Found(lens.db)

    return load


@pytest.fixture
def recorded(recording):
    return lambda name: Found(recording(name).db)
