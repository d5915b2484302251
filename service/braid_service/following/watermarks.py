"""The progress of one server's workers, in memory that they share across a fork."""

import mmap

_FLOAT_BYTES = 8


class Watermarks:
    """Times for each worker. A worker writes only its own, so no lock is needed.

    The times are readings of `time.monotonic`, which all processes share. Unlike change numbers,
    they never go back when a database is restored.
    """

    def __init__(self, worker_count: int = 1) -> None:
        self._written = _shared_floats(worker_count)
        self._snapshots_loaded = _shared_floats(worker_count)
        self._counts_wanted = _shared_floats(worker_count)
        self._counts_saved = _shared_floats(worker_count)
        self.worker = 0
        """The index of the worker that this process is."""

    def mark_written(self, time: float) -> None:
        self._written[self.worker] = max(self._written[self.worker], time)

    def last_written(self) -> float:
        """Return a time by which every acknowledged write was in the database."""
        return max(self._written)

    def mark_snapshots_loaded(self, time: float) -> None:
        self._snapshots_loaded[self.worker] = time

    def snapshots_loaded(self) -> float:
        """Return a time whose active snapshots every worker has loaded, or failed to load."""
        return min(self._snapshots_loaded)

    def mark_counts_wanted(self, time: float) -> None:
        self._counts_wanted[self.worker] = time

    def counts_wanted(self) -> float:
        """Return the last time at which a worker asked all to save their counts of lists."""
        return max(self._counts_wanted)

    def mark_counts_saved(self, time: float) -> None:
        self._counts_saved[self.worker] = time

    def counts_saved(self) -> float:
        """Return a time whose counts every worker has saved, or failed to save."""
        return min(self._counts_saved)


def _shared_floats(count: int) -> "memoryview[float]":
    return memoryview(mmap.mmap(-1, count * _FLOAT_BYTES)).cast("d")
