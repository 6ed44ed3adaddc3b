"""A diagnosis as one HTML page."""

from waitlens.report.diagnosis import words
from waitlens.report.diagnosis.lanes import swimlanes
from waitlens.report.page import render_page


def page(diagnosis: words.Data) -> str:
    return render_page("diagnosis.html", {"lanes": swimlanes(diagnosis)}, d=diagnosis, words=words)
