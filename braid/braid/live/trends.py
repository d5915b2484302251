"""Each item's live popularity at several time scales.

A user has one vote on each item, at the time of their latest event on it. A dislike or a poor
rating counts -1. What is a poor rating, and which times are credible (see `braid.present`), are
read from the data in a way that a few users cannot move.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from typing import NamedTuple, Self

import numpy as np

from braid import present, times
from braid.arrays import Array, Indices, distinct, isin_sorted
from braid.changes import UNDATED, Changes
from braid.feedback import Pairs
from braid.growable import GrowableArray
from braid.kernels import votes as kernels
from braid.kernels.votes import LATEST, LATEST_CREDIBLE, Counts
from braid.live.leaders import Leaders
from braid.live.passing_rating import passing_rating
from braid.live.state import State
from braid.live.tally import Ceilings, Tally
from braid.live.windows import EVERYONE, NO_HALF_LIVES, Window, Windows
from braid.steps import Steps, finish
from braid.times import DAY, MINUTE

HOUR = 60 * MINUTE
HALF_LIVES = {
    "10m": 10 * MINUTE,
    "1h": HOUR,
    "6h": 6 * HOUR,
    "36h": 36 * HOUR,
    "9d": 9 * DAY,
    "54d": 54 * DAY,
    "324d": 324 * DAY,
}

_HALF_LIVES = np.array(list(HALF_LIVES.values()), np.float64)
_COLUMNS = [*HALF_LIVES, "all time", "just now"]
_COLUMN_COUNT = len(_COLUMNS)
_ORIGIN_STEPS = 32 * _HALF_LIVES.astype(np.int64)  # Moving an origin rescales its whole column.
_LEADER_COLUMNS = [list(HALF_LIVES).index(name) for name in ("6h", "9d")]

_POPULAR_WEIGHTS = {"9d": 0.65, "54d": 0.28, "324d": 0.05, "all time": 0.02}
_POPULAR_ROW = np.array([_POPULAR_WEIGHTS.get(column, 0) for column in _COLUMNS])
_POPULAR_TALLY_WEIGHTS = np.stack([_POPULAR_ROW, np.zeros(_COLUMN_COUNT)])
_TRENDING_WEIGHTS = np.array([1, 1, 1, 1, 0.5, 0.15, 0.05])
_TRENDING_PRIOR_VOTES = 200

_MAX_RECOUNTED_SHARE = 0.3  # of the users; for more, it is quicker to start from nothing
_USERS_PER_BATCH = 20_000
_EVENTS_PER_COUNTING_STEP = 20_000


class _Bounds(NamedTuple):
    """Which times count in the trends."""

    horizon: int
    """The latest credible time."""
    just_now_start: int
    just_now_end: int
    """A vote after the horizon still counts if it lies in this last week by the clock."""


class Trends:
    """Follows a state. A write costs what its users' histories do, and time passes for free."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._count_everything()

    def following(self, state: State) -> Self:
        """Return an independent copy that follows a copy of this one's state."""
        twin = copy(self)
        twin._state = state
        twin._counts = self._counts.copy()
        twin._totals = self._totals.copy()
        twin._user_times = self._user_times.copy()
        twin._user_ratings = self._user_ratings.copy()
        twin._users_by_day = self._users_by_day.copy()
        twin._leaders = Leaders(_LEADER_COLUMNS)
        twin._drop_ceilings()
        twin._windows = self._windows.copy()
        return twin

    @contextmanager
    def applying(self, changes: Changes) -> Iterator[None]:
        """Wrap this around the code that applies `changes` to the state."""
        state = self._state
        strengths = state.strengths
        users = distinct(np.concatenate([changes.events["user"], changes.reloaded]))
        before = state.pairs_of_users(users) if len(users) <= _USERS_PER_BATCH else None
        yield

        if before is None or not np.array_equal(strengths, state.strengths):
            self._count_everything()
            return

        self._counts.reach(state.item_count, 0)
        for window in self._windows:
            window.counts.reach(state.item_count, 0)
        if len(users):
            self._update(users, before, changes)

    # Reading

    @property
    def present(self) -> int:
        """The time of the latest credible event, or UNDATED if there is none."""
        self._settle()
        return self._present

    def decayed(self) -> tuple[Counts, Counts]:
        """Return the counts, and the factors that bring their decayed columns to the present."""
        self._settle()
        return self._counts.rows, self._decay

    def total_votes(self) -> Counts:
        """Return the votes for all items together, at each half-life."""
        self._settle()
        decayed = np.maximum(self._totals[: len(HALF_LIVES)] * self._decay, 0)
        totals: Counts = decayed + self._totals[kernels.JUST_NOW]
        return totals

    def leaders(self) -> Indices:
        """Return the items with the most votes of the last hours and of the last days."""
        return self._leaders.current(*self.decayed())

    def popular(self) -> Tally:
        """Return the tally in which a vote from w weeks ago counts about 1 / (1 + w)."""
        return self._tally(_POPULAR_TALLY_WEIGHTS, "popular")

    def trending(self) -> Tally:
        """Return the tally that sums an item's share of the votes at each half-life.

        So a busy site's trends are those of minutes, and a quiet one's those of weeks. A lone vote
        makes no trend, and popularity settles ties.
        """
        weights = _POPULAR_TALLY_WEIGHTS / 1000
        shares = _TRENDING_WEIGHTS / (self.total_votes() + _TRENDING_PRIOR_VOTES)
        weights[1, : len(shares)] = shares / shares.sum()
        return self._tally(weights, "trending")

    def within(self, duration: int) -> Tally:
        """Return the tally of the votes within this long before the present, each counting 1."""
        window = finish(self._count_window(duration))
        return window.tally(self._state.catalogue.published.rows)

    def window_steps(self, duration: int) -> Steps[None]:
        """Do the counting that `within` needs. Changes may be applied between the steps."""
        yield from self._count_window(duration)

    def _count_window(self, duration: int) -> Steps[Window]:
        moment = self.present  # Reading it may drop all windows.
        window = self._windows.ending_at(moment, duration, self._state.item_count)

        # A window that has been dropped meanwhile no longer follows the changes.
        while window.counted_users < EVERYONE and self._windows.holds(window):
            self._count_more_users(window)
            yield
        return window

    def _count_more_users(self, window: Window) -> None:
        state = self._state
        first = window.counted_users
        end = first + _EVENTS_PER_COUNTING_STEP * state.user_count // max(len(state.events), 1) + 1
        window.counted_users = end if end < state.user_count else EVERYONE

        is_active = self._user_times.rows[first:end, LATEST] >= window.start
        for pairs in self._pairs_of(first + np.flatnonzero(is_active)):
            self._count_in_window(window, pairs, 1)

    def _tally(self, weights: Counts, kind: str) -> Tally:
        counts, decay = self.decayed()
        published = self._state.catalogue.published.rows
        return Tally(counts, decay, weights, published, self._ceilings[kind])

    def _drop_ceilings(self) -> None:
        self._ceilings = {"popular": Ceilings(), "trending": Ceilings()}

    # Counting

    def _count_everything(self) -> None:
        state = self._state
        everyone = np.arange(state.user_count)
        self._user_times = GrowableArray(np.full((state.user_count, 2), UNDATED))
        self._user_ratings = GrowableArray(np.full((state.user_count, 2), -np.inf))
        for pairs in self._pairs_of(everyone):
            kernels.note_users(pairs, UNDATED, self._user_times.rows, self._user_ratings.rows)
        self._users_by_day = np.zeros(present.DAY_COUNT, np.int32)
        self._count_days(self._user_times.rows[:, LATEST], 1)

        self._passing_rating = passing_rating(self._user_ratings.rows)
        self._bounds = self._read_bounds(present.clock_limit(times.now()))
        self._origins = _origins_at(self._bounds.horizon)
        self._counts = GrowableArray(np.zeros((state.item_count, _COLUMN_COUNT)))
        self._totals = np.zeros(_COLUMN_COUNT)
        self._leaders = Leaders(_LEADER_COLUMNS)
        self._windows = Windows()
        self._present = UNDATED
        self._drop_ceilings()
        self._recount(everyone)

        self._has_new_ratings = False
        self._has_new_days = False

    def _update(self, users: Indices, before: Pairs, changes: Changes) -> None:
        """Replace what these users' pairs counted for before a change with what they do now."""
        after = self._state.pairs_of_users(users)
        self._note_users(users, after)

        if not len(changes.reloaded):
            items = distinct(changes.events["item"])
            before = before[isin_sorted(before["item"], items)]
            after = after[isin_sorted(after["item"], items)]
        self._vote(before, -1)
        self._vote(after, 1)

    def _note_users(self, users: Indices, pairs: Pairs) -> None:
        """Bring up to date what is known of these users' times and ratings, and the present."""
        self._user_times.reach(self._state.user_count, UNDATED)
        self._user_ratings.reach(self._state.user_count, -np.inf)
        user_times = self._user_times.rows
        user_ratings = self._user_ratings.rows

        old_times = user_times[users]
        old_ratings = user_ratings[users]
        user_times[users] = UNDATED
        user_ratings[users] = -np.inf
        kernels.note_users(pairs, self._bounds.horizon, user_times, user_ratings)
        new_times = user_times[users]

        self._has_new_ratings |= bool((old_ratings != user_ratings[users]).any())
        if (old_times[:, LATEST] // DAY != new_times[:, LATEST] // DAY).any():
            self._count_days(old_times[:, LATEST], -1)
            self._count_days(new_times[:, LATEST], 1)
            self._has_new_days = True

        latest = int(new_times[:, LATEST_CREDIBLE].max())
        if latest > self._present:
            self._move_present(latest)
        elif latest < self._present and self._present in old_times[:, LATEST_CREDIBLE]:
            self._move_present(int(user_times[:, LATEST_CREDIBLE].max()))

    def _settle(self) -> None:
        """Count again whatever the latest writes, or the clock, have made count differently."""
        if self._has_new_ratings:
            self._has_new_ratings = False
            if (rating := passing_rating(self._user_ratings.rows)) != self._passing_rating:
                self._move_passing_rating(rating)

        limit = present.clock_limit(times.now())
        if self._has_new_days or limit != self._bounds.just_now_end:
            self._has_new_days = False
            if (bounds := self._read_bounds(limit)) != self._bounds:
                self._move_bounds(bounds)

    def _move_passing_rating(self, rating: float) -> None:
        """Count the raters' votes again. Where they are few, each of them may move the scale."""
        raters = np.flatnonzero(self._user_ratings.rows[:, 0] > -np.inf)
        if len(raters) > _MAX_RECOUNTED_SHARE * self._state.user_count:
            self._count_everything()
            return

        for pairs in self._pairs_of(raters):
            self._vote(pairs, -1)
        self._passing_rating = rating
        self._recount(raters)

    def _move_bounds(self, bounds: _Bounds) -> None:
        if bounds.horizon < self._bounds.horizon:
            # Taking back the latest votes would leave rounding errors.
            self._count_everything()
            return

        users = np.flatnonzero(self._user_times.rows[:, LATEST] > self._bounds.horizon)
        for pairs in self._pairs_of(users):
            self._vote(pairs, -1)

        origins = _origins_at(bounds.horizon)
        for column in np.flatnonzero(origins != self._origins).tolist():
            factor = np.exp2((self._origins[column] - origins[column]) / _HALF_LIVES[column])
            self._counts.rows[:, column] *= factor
            self._totals[column] *= factor
            self._leaders.forget()
        self._origins = origins
        self._bounds = bounds
        self._recount(users)

    def _recount(self, users: Array) -> None:
        """Add the votes of users whose votes are not in the counts."""
        user_times = self._user_times.rows
        for pairs in self._pairs_of(users):
            kernels.note_users(pairs, self._bounds.horizon, user_times, self._user_ratings.rows)
            self._vote(pairs, 1)
        self._move_present(int(user_times[:, LATEST_CREDIBLE].max(initial=UNDATED)))

    def _vote(self, pairs: Pairs, sign: float) -> None:
        if not len(pairs):
            return
        self._cast(pairs, sign, _HALF_LIVES, self._counts.rows, self._totals)
        self._leaders.note(pairs["item"])
        for ceilings in self._ceilings.values():
            ceilings.forget(pairs["item"])
        for window in self._windows:
            self._count_in_window(window, pairs, sign)

    def _count_in_window(self, window: Window, pairs: Pairs, sign: float) -> None:
        horizon, just_now_start, just_now_end = self._bounds
        moments = pairs["time"]
        is_just_now = (moments >= just_now_start) & (moments <= just_now_end)
        is_inside = (moments >= window.start) & ((moments <= horizon) | is_just_now)
        is_inside &= pairs["user"] < window.counted_users
        self._cast(pairs[is_inside], sign, NO_HALF_LIVES, window.counts.rows, np.zeros(2))
        window.ceilings.forget(pairs["item"])

    def _cast(
        self, pairs: Pairs, sign: float, half_lives: Counts, counts: Counts, totals: Counts
    ) -> None:
        kernels.cast_votes(
            pairs,
            float(sign),
            self._passing_rating,
            *self._bounds,
            self._origins,
            half_lives,
            counts,
            totals,
        )

    def _move_present(self, moment: int) -> None:
        if moment < self._present:
            self._drop_ceilings()  # Votes are worth more at an earlier moment.
        self._present = moment
        self._decay: Counts = np.exp2(np.minimum((self._origins - moment) / _HALF_LIVES, 900))

    def _count_days(self, last_times: Array, sign: int) -> None:
        np.add.at(self._users_by_day, present.day_of(last_times[last_times != UNDATED]), sign)

    def _pairs_of(self, users: Array) -> Iterator[Pairs]:
        for start in range(0, len(users), _USERS_PER_BATCH):
            batch = users[start : start + _USERS_PER_BATCH].astype(np.int32)
            yield self._state.pairs_of_users(batch)

    def _read_bounds(self, limit: int) -> _Bounds:
        just_now_start = (limit // DAY + 1 - present.RECENT_DAYS) * DAY
        return _Bounds(present.horizon(self._users_by_day, limit), just_now_start, limit)


def _origins_at(horizon: int) -> Array:
    """Return the moments as of which the decayed columns hold their votes' worth."""
    origins: Array = horizon // _ORIGIN_STEPS * _ORIGIN_STEPS
    return origins
