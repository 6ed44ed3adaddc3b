from zoneinfo import ZoneInfo

import polars as pl
import pytest

from waitlens.ingest.clock import readings

MIDNIGHT = 1_729_987_200  # 2024-10-27T00:00:00Z; an hour later Berlin's clocks go back


@pytest.mark.parametrize(
    ("text", "early", "late"),
    [
        ("2024-10-27T01:00:00", MIDNIGHT - 3600, MIDNIGHT - 3600),
        ("2024-10-27T02:00:00", MIDNIGHT, MIDNIGHT + 3600),
        ("2024-10-27 03:00", MIDNIGHT + 7200, MIDNIGHT + 7200),
        ("2024-10-27T02:00:00+0100", MIDNIGHT + 3600, MIDNIGHT + 3600),
        (str(MIDNIGHT), MIDNIGHT, MIDNIGHT),
        ("2024-13-27T02:00:00", None, None),
        ("9999-12-31T23:59:59", None, None),
    ],
)
def test_only_the_repeated_hour_has_two_readings(text, early, late):
    assert [each[0] for each in readings(pl.Series([text]), ZoneInfo("Europe/Berlin"))] == [early, late]
