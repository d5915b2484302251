"""What the workers of one server tell each other, through memory that survives a fork."""

import mmap


class Watermarks:
    """Each worker alone writes its own places, so there is no lock.

    The values are readings of `time.monotonic`, which all processes share. Unlike change numbers,
    they never go back when a database is restored.
    """

    def __init__(self, size: int = 1) -> None:
        places = memoryview(mmap.mmap(-1, 2 * size * 8)).cast("d")
        self._written, self._settled = places[:size], places[size:]
        self.member = 0
        """Which worker this process is."""

    def wrote(self, moment: float) -> None:
        self._written[self.member] = max(self._written[self.member], moment)

    def last_written(self) -> float:
        """Every acknowledged write was in the database by this moment."""
        return max(self._written)

    def settled(self, moment: float) -> None:
        self._settled[self.member] = moment

    def all_settled(self) -> float:
        """Every worker has loaded, or failed to load, the snapshots active at this moment."""
        return min(self._settled)
