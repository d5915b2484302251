"""Run-length encoding of arrays by their rows.

Item keys are never reused, so in time most rows of a snapshot's arrays belong to retired items.
Those rows are all alike, and this keeps them from taking room on disk or in memory.
"""

import mmap
from typing import NamedTuple, Self

import numpy as np

from braid.arrays import Array, Indices

_MIN_BYTES = 1024
_MAX_ENCODED_SHARE = 0.5  # Workers share the memory of a plain array, but not of an expanded one.


class Runs(NamedTuple):
    """An array in which each of `rows` comes as many times as `lengths` says."""

    rows: Array
    lengths: Indices

    @classmethod
    def of(cls, array: Array) -> Self | None:
        """Return an array's runs, or None if they would save too little."""
        if array.nbytes < _MIN_BYTES:
            return None

        table = array.reshape(len(array), -1)
        is_start = np.append(True, (table[1:] != table[:-1]).any(axis=1))
        bytes_per_run = table[0].nbytes + np.int32().nbytes
        if np.count_nonzero(is_start) * bytes_per_run > _MAX_ENCODED_SHARE * array.nbytes:
            return None

        starts = np.flatnonzero(is_start)
        return cls(array[starts], np.diff(starts, append=len(array)).astype(np.int32))

    def expanded(self) -> Array:
        """Return the array. Its long runs of zeros take no memory, as they are never written."""
        height = int(self.lengths.sum())
        # NumPy would ask for huge pages, of which a single write fills megabytes.
        memory = mmap.mmap(-1, height * self.rows[0].nbytes, access=mmap.ACCESS_COPY)
        array = np.frombuffer(memory, self.rows.dtype).reshape(height, *self.rows.shape[1:])

        is_nonzero = self.rows.reshape(len(self.rows), -1).any(axis=1)
        nonzero_rows = self.rows[is_nonzero].repeat(self.lengths[is_nonzero], axis=0)
        array[is_nonzero.repeat(self.lengths)] = nonzero_rows
        return array
