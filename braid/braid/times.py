"""Times are whole microseconds since 1970, in UTC. These functions read and write them."""

import re
import time
from datetime import UTC, datetime, timedelta

MILLISECOND = 1_000
SECOND = 1_000 * MILLISECOND
MINUTE = 60 * SECOND
DAY = 24 * 60 * MINUTE

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_EARLIEST = (datetime.min.replace(tzinfo=UTC) - _EPOCH) // _MICROSECOND
_LATEST = (datetime.max.replace(tzinfo=UTC) - _EPOCH) // _MICROSECOND
_MIN_UNIX_MILLISECONDS = 10**11  # 1973 as milliseconds, but the year 5138 as seconds

_NUMBER = re.compile(r"[+-]?[0-9]{1,20}(\.[0-9]*)?([eE][+-]?[0-9]{1,2})?")
_UNDASHED_DATE = re.compile(
    r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(([01]\d|2[0-3])([0-5]\d){1,2})?(\.0)?"
)
_DURATION = re.compile(r"([0-9]{1,9}(?:\.[0-9]{1,9})?) ?([smhdw])")
_SECONDS_PER_UNIT = {"s": 1, "m": 60, "h": 3_600, "d": 86_400, "w": 604_800}


def now() -> int:
    """Return the time by this machine's clock."""
    return time.time_ns() // 1_000


def parse_time(value: object) -> int:
    """Read ISO 8601, a datetime, or Unix seconds or milliseconds. Raises ValueError."""
    if isinstance(value, str):
        text = value.strip()
        value = float(text) if _NUMBER.fullmatch(text) else _parse_iso(text)
    if isinstance(value, datetime):
        aware = value.replace(tzinfo=value.tzinfo or UTC)
        return _in_range((aware - _EPOCH) // _MICROSECOND)
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise ValueError("a time is ISO 8601 text, or Unix seconds or milliseconds")

    unit = SECOND if abs(value) < _MIN_UNIX_MILLISECONDS else MILLISECOND
    moment = _in_range(value * unit)
    if _UNDASHED_DATE.fullmatch(str(value)):
        raise ValueError(f"{value:.0f} looks like a date; write it with dashes, as in 2024-01-15")
    return moment


def format_time(moment: int) -> str:
    """Return the time in ISO 8601, which `parse_time` reads back exactly."""
    return (_EPOCH + moment * _MICROSECOND).isoformat().replace("+00:00", "Z")


def parse_duration(value: object) -> int:
    """Read a number and a unit, such as `48h`, as microseconds. Raises ValueError."""
    match = _DURATION.fullmatch(str(value).strip())
    if not match:
        raise ValueError("a duration is a number and one of s, m, h, d or w, such as 48h")

    seconds = float(match[1]) * _SECONDS_PER_UNIT[match[2]]
    return min(round(seconds * SECOND), _LATEST)


def _parse_iso(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(
            f"{text[:40]!r} is not a time; use ISO 8601, as in 2024-01-15T09:30:00Z, "
            "or Unix seconds or milliseconds"
        ) from None


def _in_range(moment: float) -> int:
    if not _EARLIEST <= moment <= _LATEST:
        raise ValueError("a time must lie in the years 1 to 9999; numbers are Unix seconds or ms")
    return round(moment)
