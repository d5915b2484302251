"""A user's timeline, and the items that tend to follow or accompany its latest ones."""

from typing import NamedTuple

from braid.arrays import Array, Indices, Mask, Matrix, Vector
from braid.changes import Events
from braid.kernels import timeline as kernels
from braid.kernels.accumulator import Accumulator, new_accumulator, top_columns
from braid.model.temporal import SUCCESSOR_TABLES, VISIT_GAP, Temporal

MAX_TIMELINE = 2000
_MAX_RECENT_STEPS = 12
_MAX_RECENT_EVENTS = 100


class Timeline(NamedTuple):
    """A user's positive events, oldest first. Undated ones come before all others."""

    items: Indices
    event_types: Indices
    times: Array

    @classmethod
    def of(cls, events: Events, strengths: Vector, liked_items: Indices) -> "Timeline":
        """Return the timeline of the events on the user's sorted `liked_items`."""
        order = events["time"].argsort(kind="stable")
        return cls(*kernels.positive_events(events, order, strengths, liked_items, MAX_TIMELINE))

    @property
    def visit_start(self) -> int:
        """The position of the first event of the last visit."""
        return kernels.last_run_start(self.times, VISIT_GAP)

    @property
    def step_start(self) -> int:
        """The position of the first event that has the last event's time."""
        return kernels.last_run_start(self.times, 0)


class Successors:
    """Sums the rows of a timeline's latest items in the `SUCCESSOR_TABLES`.

    It keeps the sums of the last timeline that it was asked about, so that retrieval and ranking
    share them. Only one thread may use it at a time.
    """

    def __init__(self, temporal: Temporal) -> None:
        self._table = temporal.successors
        item_count = self._table.height // len(SUCCESSOR_TABLES)
        self._sums = new_accumulator(item_count, len(SUCCESSOR_TABLES))
        self._summed: Timeline | None = None

    def best(self, timeline: Timeline, eligible: Mask, count: int) -> Indices:
        """Return the `count` best eligible items of each table."""
        return top_columns(self._sum(timeline), eligible, count, len(SUCCESSOR_TABLES))

    def fill_roots(self, timeline: Timeline, items: Indices, out: Matrix) -> None:
        """Fill `out` with each table's values for the last step, and then for recent steps."""
        kernels.read_sums(self._sum(timeline), items, out)

    def _sum(self, timeline: Timeline) -> Accumulator:
        if timeline is not self._summed:
            weights = kernels.step_weights(timeline.times[-_MAX_RECENT_EVENTS:], _MAX_RECENT_STEPS)
            items = timeline.items[len(timeline.items) - len(weights) :]
            kernels.sum_rows(self._table, items, weights, self._sums)
            self._summed = timeline
        return self._sums
