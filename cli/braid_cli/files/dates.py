"""Rewrites dates and times as people write them in ISO 8601."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache

DATE_ORDERS = ("dmy", "mdy", "ymd")

_DATE_AND_TIME = re.compile(
    r"((mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?P<date>.{6,20}?)"
    r"((, | |t| at )(?P<hour>\d\d?)(?P<minutes_and_seconds>(:\d\d){1,2}([.,]\d+)?)"
    r" ?((?P<meridiem>[ap])\.?m\.?)?"
    r" ?(utc|gmt|z)? ?(?P<offset>[+-]\d\d(:?\d\d)?)?)?"
)
_NUMERIC_DATE = re.compile(r"(\d{1,4})[-/. ]+(\d\d?)[-/. ]+(\d{1,4})")
_NAMED_MONTH_FORMATS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%Y %b %d", "%d %b %y")
# What `strptime` does not take: the ending of "3rd", and the last letter of "Sept".
_EXTRA_LETTERS = re.compile(r"(?<=\d)(st|nd|rd|th)|(?<=sep)t\b")


def to_iso_time(text: str, order: str) -> str | None:
    """Return the time in ISO 8601, or None if it is no time with a date in this order."""
    match = _DATE_AND_TIME.fullmatch(" ".join(text.lower().split()))
    if not match or not (day := _parse_date(match["date"], order)):
        return None

    hour = int(match["hour"] or 0)
    if match["meridiem"] and hour <= 12:
        hour = hour % 12 + (12 if match["meridiem"] == "p" else 0)
    return f"{day}T{hour:02}{match['minutes_and_seconds'] or ':00'}{match['offset'] or ''}"


@lru_cache(maxsize=100_000)
def _parse_date(text: str, order: str) -> date | None:
    formats: Sequence[str]
    if match := _NUMERIC_DATE.fullmatch(text):
        if len(match[1]) == 4:  # nobody follows a whole year with the day
            order = "ymd"
        parts = dict(zip(order, match.groups(), strict=True))
        words = f"{parts['y']} {parts['m']} {parts['d']}"
        formats = ("%Y %m %d", "%y %m %d")
    else:
        words = _EXTRA_LETTERS.sub("", re.sub(r"[-/., ]+", " ", text))
        formats = _NAMED_MONTH_FORMATS

    for date_format in formats:
        with suppress(ValueError):
            return datetime.strptime(words, date_format).date()
    return None
