from datetime import datetime

import pytest
from hypothesis import given, settings, strategies

from braid.times import format_time, parse_duration, parse_time

MOMENT = 1_705_311_000_000_000  # 2024-01-15 09:30 UTC


@pytest.mark.parametrize(
    "value",
    [
        "2024-01-15T09:30:00Z",
        "2024-01-15 09:30",
        " 2024-01-15T11:30:00+02:00 ",
        datetime(2024, 1, 15, 9, 30),
        1_705_311_000,
        1_705_311_000.0,
        "1705311000",
        1_705_311_000_000,
        "1.705311e12",
    ],
)
def test_every_spelling_of_a_time_gives_the_same_moment(value):
    assert parse_time(value) == MOMENT


@pytest.mark.parametrize("value", [20240115, "20240115", 20240115.0, 202401150930, 20240115093000])
def test_a_number_that_looks_like_a_date_is_refused(value):
    with pytest.raises(ValueError, match="looks like a date"):
        parse_time(value)


@pytest.mark.parametrize(
    "value", ["", "soon", "01/02/2024", True, None, [], float("nan"), 1e400, 10**400, MOMENT]
)
def test_what_is_no_time_is_refused(value):
    with pytest.raises(ValueError, match="time"):
        parse_time(value)


@settings(derandomize=True, deadline=None)
@given(strategies.integers(-62_135_596_800 * 10**6, 253_402_300_799 * 10**6))
def test_a_written_time_reads_back_exactly(moment):
    assert parse_time(format_time(moment)) == moment


def test_a_duration_needs_a_unit():
    assert parse_duration("48h") == parse_duration("2d") == 172_800_000_000
    assert parse_duration("1.5m") == 90_000_000
    with pytest.raises(ValueError, match="such as 48h"):
        parse_duration(48)
