"""A diagnosis as one HTML page."""

from pathlib import Path

from waitlens.report.diagnosis import words
from waitlens.report.diagnosis.lanes import swimlanes
from waitlens.report.page import write_page


def write_diagnosis(path: Path, diagnosis: words.Data) -> None:
    write_page(path, "diagnosis.html", {"lanes": swimlanes(diagnosis)}, d=diagnosis, words=words)
