"""An array that grows at its end, at a cost in proportion to what is added."""

import numpy as np

from braid.arrays import Array


class GrowableArray:
    """Its `rows` are the filled part of a buffer that has spare capacity.

    `GrowableArray(other.rows)` shares memory with `other` but has no spare capacity, so neither
    sees what the other appends. That is as good as a copy if rows are never overwritten.
    """

    def __init__(self, rows: Array) -> None:
        self.rows = rows
        self._buffer = rows

    @property
    def spare_capacity(self) -> int:
        """How many rows can be appended before the array has to be copied."""
        return len(self._buffer) - len(self.rows)

    def append(self, rows: Array) -> None:
        start = len(self.rows)
        self._resize(start + len(rows))
        self.rows[start:] = rows

    def reach(self, length: int, fill: float) -> None:
        """Add rows of `fill` until there are at least `length` rows."""
        start = len(self.rows)
        if length > start:
            self._resize(length)
            self.rows[start:] = fill

    def swap_remove(self, position: int) -> None:
        """Remove a row by moving the last one into its place."""
        self.rows[position] = self.rows[-1]
        self.rows = self.rows[:-1]

    def copy(self) -> "GrowableArray":
        return GrowableArray(self.rows.copy())

    def _resize(self, length: int) -> None:
        if length > len(self._buffer):
            capacity = length + length // 2
            self._buffer = np.empty((capacity, *self.rows.shape[1:]), self.rows.dtype)
            self._buffer[: len(self.rows)] = self.rows
        self.rows = self._buffer[:length]
