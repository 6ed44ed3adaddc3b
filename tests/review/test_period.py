from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from waitlens.model.errors import UsageError
from waitlens.model.period import Period, quarter

BERLIN = ZoneInfo("Europe/Berlin")


def bounds(period):
    return [datetime.fromtimestamp(at, BERLIN).isoformat() for at in (period.began, period.ended)]


def test_a_quarter_runs_from_local_midnight_across_a_clock_change():
    assert bounds(quarter("2026q4", BERLIN)) == ["2026-10-01T00:00:00+02:00", "2027-01-01T00:00:00+01:00"]


def test_the_previous_period_of_a_quarter_is_a_quarter():
    assert quarter("2027Q1", BERLIN).previous(BERLIN) == quarter("2026Q4", BERLIN)
    assert Period(100, 130).previous(BERLIN) == Period(70, 100)


def test_there_is_no_fifth_quarter():
    with pytest.raises(UsageError, match="Write it like 2026Q4"):
        quarter("2026Q5", BERLIN)
