"""Numbers and dates as people write them. Where two readings differ, nothing is guessed."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache
from typing import Generic, TypeVar

from braid_cli.files.table import quoted

Value = TypeVar("Value")


class AmbiguousError(ValueError):
    """Only the user can say how the cell is meant."""


class Convention(Generic[Value]):
    """Reads one column by one of several conventions: the one that some cell of it needs."""

    def __init__(
        self, read: Callable[[str, str], Value | None], choices: Sequence[str], advice: str
    ) -> None:
        self._read, self._choices, self._advice = read, choices, advice
        self._shown: set[str] = set()
        self._used: str | None = None
        self._unseen: Iterable[str] = ()

    def consider(self, cells: Iterable[str]) -> None:
        """Gives the cells that come next. They are searched only if a doubt arises."""
        self._unseen = cells

    def read(self, cell: str, presumed: str | None = None) -> Value | None:
        """None if the cell fits no convention. `presumed` holds where the column shows none."""
        readings = self._readings(cell)
        if len(set(readings.values())) > 1:
            for other in set(self._unseen):
                self._readings(other)
            self._unseen = ()
            choice = next(iter(self._shown), presumed)
            if len(self._shown) > 1 or choice is None or choice not in readings:
                raise AmbiguousError(f"{quoted(cell)} can be read in two ways; {self._advice}")
            self._used = choice
            return readings[choice]
        if readings and self._used and self._used not in readings:
            raise AmbiguousError(f"{quoted(cell)} is unlike the rows above; {self._advice}")
        return next(iter(readings.values()), None)

    def _readings(self, cell: str) -> dict[str, Value]:
        readings = {
            choice: value
            for choice in self._choices
            if (value := self._read(cell, choice)) is not None
        }
        if len(readings) == 1:
            self._shown.update(readings)
        return readings


def numbers(mark: str | None) -> Convention[float]:
    advice = "name the decimal mark with --decimal . or --decimal ,"
    return Convention(_number, [mark] if mark else list(_NUMBERS), advice)


def dates(order: str | None) -> Convention[str]:
    """Rewrites dates in ISO 8601, for `parse_time` to judge."""
    advice = "give the order of day, month and year with --dates dmy, --dates mdy or --dates ymd"
    return Convention(_iso_time, [order] if order else ["dmy", "mdy", "ymd"], advice)


_GROUPING = " \u00a0\u202f'\u2019"
_NUMBERS = {
    mark: re.compile(
        rf"[+-]?(?=\{mark}?\d)(\d*|[1-9]\d{{0,2}}([{_GROUPING}{other}])\d{{3}}(\2\d{{3}})*)"
        rf"(\{mark}\d*)?([eE][+-]?\d+)?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}


def _number(cell: str, mark: str) -> float | None:
    text = cell.strip().replace("\u2212", "-")
    if not (match := _NUMBERS[mark].fullmatch(text)):
        return None
    text = (text.replace(match[2], "") if match[2] else text).replace(",", ".")
    return float(text) if match[4] or match[5] else int(text)


_TIME = re.compile(
    r"((mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<date>.{6,20}?)"
    r"((, | |t| at )(?P<hour>\d\d?)(?P<rest>(:\d\d){1,2}([.,]\d+)?) ?((?P<half>[ap])\.?m\.?)?"
    r" ?(utc|gmt|z)? ?(?P<zone>[+-]\d\d(:?\d\d)?)?)?"
)
_NUMERIC_DATE = re.compile(r"(\d{1,4})[-/. ]+(\d\d?)[-/. ]+(\d{1,4})")
_NAMED_MONTHS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%Y %b %d", "%d %b %y")


def _iso_time(cell: str, order: str) -> str | None:
    match = _TIME.fullmatch(" ".join(cell.lower().split()))
    if not match or not (day := _date(match["date"], order)):
        return None
    hour = int(match["hour"] or 0)
    if match["half"] and hour <= 12:
        hour = hour % 12 + (12 if match["half"] == "p" else 0)
    return f"{day}T{hour:02}{match['rest'] or ':00'}{match['zone'] or ''}"


@lru_cache(maxsize=100_000)
def _date(text: str, order: str) -> date | None:
    if match := _NUMERIC_DATE.fullmatch(text):
        year_first = len(match[1]) == 4  # which nobody follows with the day
        parts = dict(zip("ymd" if year_first else order, match.groups(), strict=True))
        spelled = f"{parts['y']} {parts['m']} {parts['d']}"
        forms: Sequence[str] = ("%Y %m %d", "%y %m %d")
    else:
        spelled = re.sub(r"(?<=\d)(st|nd|rd|th)|(?<=sep)t\b", "", re.sub(r"[-/., ]+", " ", text))
        forms = _NAMED_MONTHS
    for form in forms:
        with suppress(ValueError):
            return datetime.strptime(spelled, form).date()
    return None
