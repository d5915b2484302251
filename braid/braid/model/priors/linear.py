"""The prior whose mean is a sum of feature vectors."""

from dataclasses import dataclass

import numpy as np

from braid.arrays import CSRMatrix, Matrix
from braid.kernels.row_sums import add_rows
from braid.model.sources import Features, Source


@dataclass(frozen=True)
class Reading:
    """How a source becomes the values of features. Ratings say only which items were rated."""

    source: Source
    exponent: float = 0.5
    """A row is divided by its sum of squares to this power: 0.5 gives it length 1."""
    counted: bool = False
    """One feature in place of them all: the logarithm of how many the row has."""

    def read(self, features: Features) -> CSRMatrix:
        rows = features(self.source)
        if self.counted:
            sizes = np.log1p(rows.lengths, dtype=np.float32)
            return CSRMatrix(np.arange(rows.height + 1), np.zeros(rows.height, np.int32), sizes)
        values = np.ones_like(rows.values) if self.source == "ratings" else rows.values
        squares = np.bincount(rows.owners, values * values, rows.height).astype(np.float32)
        return rows._replace(values=values / squares.repeat(rows.lengths) ** self.exponent)


@dataclass(frozen=True)
class Linear:
    readings: tuple[Reading, ...]
    tables: tuple[Matrix, ...]
    """For each reading, a vector for each feature. Features past the end count nothing."""

    def mean(self, features: Features) -> Matrix:
        """What to add to `Side.centre`, a row for each of the batch."""
        read = [reading.read(features) for reading in self.readings]
        means = np.zeros((read[0].height, self.tables[0].shape[1]), np.float32)
        for rows, table in zip(read, self.tables, strict=True):
            add_rows(*rows, table, means)
        return means
