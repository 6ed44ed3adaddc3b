import pytest
from slurm_jobs import read_file


@pytest.fixture
def read(tmp_path):
    """read(text) is what the readers make of a file that holds it."""

    def read_text(text, **options):
        path = tmp_path / "export"
        path.write_text(text)
        return read_file(path, **options)

    return read_text
