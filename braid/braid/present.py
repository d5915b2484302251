"""The data's own present, which a few users with wrong clocks cannot move.

Trends follow the data rather than the clock, so that an imported log of last year still has them.
An event is credible if it is no later than the horizon, and the present is the latest such event.
"""

import numpy as np

from braid.arrays import Array
from braid.changes import UNDATED
from braid.times import DAY, MINUTE

DAY_COUNT = 2**16
RECENT_DAYS = 7
"""Events of so many days before the clock's time are real, however old the other data is."""

_CLOCK_TOLERANCE = 5 * MINUTE
_ANCHOR_SHARE = 0.1
_CROWD_SHARE = 0.04
_RECENT_CROWD = 100
_MAX_WINDOW_DAYS = 180


def day_of(times: Array) -> Array:
    """Return the days since 1970, as indices into an array of `DAY_COUNT`."""
    days: Array = np.minimum(np.maximum(times // DAY, 0), DAY_COUNT - 1)
    return days


def clock_limit(now: int) -> int:
    """Return the latest time that is not in the future. It moves in steps of a few minutes."""
    return (now // _CLOCK_TOLERANCE + 2) * _CLOCK_TOLERANCE


def horizon(users_by_day: Array, limit: int) -> int:
    """Return the latest credible time, given how many users were last active on each day.

    That is the end of the last day by which a crowd of users had been active within a short window.
    It is never after the clock's `limit`, and never before the day that a tenth of users reached.
    """
    users_by_day = users_by_day[: limit // DAY + 1]
    days = np.flatnonzero(users_by_day)
    if not len(days):
        return UNDATED

    users_until = users_by_day[days].cumsum()
    total = int(users_until[-1])
    crowd = max(_CROWD_SHARE * total, min(total // 2, 2), 1)
    if users_by_day[-RECENT_DAYS:].sum() >= min(crowd, _RECENT_CROWD):
        return limit

    trusted = max(_ANCHOR_SHARE * total, crowd)
    anchor, earlier = users_until.searchsorted([total - trusted, total - 2 * trusted], "right")
    window = min(max(days[anchor] - days[earlier], RECENT_DAYS), _MAX_WINDOW_DAYS)

    window_starts = days.searchsorted(days[anchor:] - window, "right")
    users_in_window = users_until[anchor:] - np.append(0, users_until)[window_starts]
    last_day = days[anchor:][users_in_window >= crowd].max(initial=days[anchor])
    return min((int(last_day) + 1) * DAY - 1, limit)


def latest_time(users: Array, times: Array, now: int) -> int:
    """Return the present of some events that are sorted by user, or UNDATED if they have none."""
    is_dated = times != UNDATED
    if not is_dated.any():
        return UNDATED

    times = times[is_dated]
    user_starts = np.flatnonzero(np.diff(users[is_dated], prepend=-1))
    last_days = day_of(np.maximum.reduceat(times, user_starts))
    credible_until = horizon(np.bincount(last_days, minlength=DAY_COUNT), clock_limit(now))
    return int(times.max(initial=UNDATED, where=times <= credible_until))
