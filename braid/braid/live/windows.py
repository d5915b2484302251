"""The counts of votes within the windows of time that trending lists have lately asked for."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from braid.arrays import Array
from braid.changes import UNDATED
from braid.growable import GrowableArray
from braid.live.tally import Ceilings, Tally

NO_HALF_LIVES = np.empty(0)
EVERYONE = 2**31 - 1

_MAX_WINDOWS = 8
_STEPS_PER_WINDOW = 100
_WEIGHTS = np.eye(2)


@dataclass
class Window:
    """The votes since some moment, of the users whose keys lie below `counted_users`."""

    start: int
    counts: GrowableArray
    counted_users: int = 0
    ceilings: Ceilings = field(default_factory=Ceilings)

    def tally(self, published: Array) -> Tally:
        """Return the tally in which each vote counts 1."""
        return Tally(self.counts.rows, NO_HALF_LIVES, _WEIGHTS, published, self.ceilings)


class Windows:
    """Keeps the latest few windows by their durations."""

    def __init__(self) -> None:
        self._by_duration: dict[int, Window] = {}  # The least recently used comes first.

    def __iter__(self) -> Iterator[Window]:
        return iter(self._by_duration.values())

    def holds(self, window: Window) -> bool:
        return any(each is window for each in self)

    def copy(self) -> "Windows":
        twin = Windows()
        for duration, window in self._by_duration.items():
            counts = window.counts.copy()
            twin._by_duration[duration] = Window(window.start, counts, window.counted_users)
        return twin

    def ending_at(self, present: int, duration: int, item_count: int) -> Window:
        """Return the window of a duration. Its start moves in steps, each with a new count."""
        step = max(duration // _STEPS_PER_WINDOW, 1)
        start = max((present - duration) // step * step, UNDATED + 1)

        window = self._by_duration.pop(duration, None)
        if window is None or window.start != start:
            window = Window(start, GrowableArray(np.zeros((item_count, 2))))
        self._by_duration[duration] = window
        if len(self._by_duration) > _MAX_WINDOWS:
            del self._by_duration[next(iter(self._by_duration))]
        return window
