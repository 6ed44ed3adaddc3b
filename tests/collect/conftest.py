import os

import pytest
from fake_slurm import SITE, FakeSlurm, job
from slurm_jobs import sacct


@pytest.fixture
def slurm(tmp_path, monkeypatch):
    for name in ("bin", "tmp"):
        (tmp_path / name).mkdir()
    fake = FakeSlurm(tmp_path / "bin")
    monkeypatch.setenv("PATH", f"{fake.folder}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("FAKE_SLURM", str(fake.folder))
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "tmp"))
    fake.prints("scontrol show config", (SITE / "scontrol-config.txt").read_text())
    fake.prints("scontrol*nodes", (SITE / "scontrol-nodes.txt").read_text())
    fake.prints("sacct *-S *", sacct(job(5001), job(5003, User="bo")))
    return fake
