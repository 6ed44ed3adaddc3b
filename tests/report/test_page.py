from waitlens.model.causes import CAUSES
from waitlens.report.page import render_page
from waitlens.report.palette import cause_marker


def test_embedded_data_cannot_close_its_script():
    page = render_page("base.html", {"a": {"data": [{"name": "</script><img src=x>"}]}})
    assert "<img src=x" not in page


def test_every_cause_looks_different():
    assert len({str(cause_marker(cause)) for cause in CAUSES}) == len(CAUSES)
