"""The linear prior: a vector's prior mean is a weighted sum of its features' vectors."""

from dataclasses import dataclass

import numpy as np

from braid.arrays import CSRMatrix, Matrix
from braid.kernels.row_sums import add_rows
from braid.model.sources import SourceName, SourceReader


@dataclass(frozen=True)
class Reading:
    """The way in which one source becomes feature values."""

    source: SourceName
    exponent: float = 0.5
    """A row is divided by its sum of squares to this power, so 0.5 gives it length 1."""
    counted: bool = False
    """Whether a row becomes a single feature: the logarithm of one plus its number of entries."""

    def read(self, features: SourceReader) -> CSRMatrix:
        """Return the feature values of a batch. Of ratings, only their presence is used."""
        rows = features(self.source)
        if self.counted:
            log_counts = np.log1p(rows.lengths, dtype=np.float32)
            first_column = np.zeros(rows.height, np.int32)
            return CSRMatrix(np.arange(rows.height + 1), first_column, log_counts)

        values = np.ones_like(rows.values) if self.source == "ratings" else rows.values
        squared_norms = np.bincount(rows.owners, values * values, rows.height).astype(np.float32)
        return rows._replace(values=values / squared_norms.repeat(rows.lengths) ** self.exponent)


@dataclass(frozen=True)
class Linear:
    """A linear map from the features of several sources to a prior mean."""

    readings: tuple[Reading, ...]
    tables: tuple[Matrix, ...]
    """For each reading, a vector for each feature. Features past a table's end are ignored."""

    def mean(self, features: SourceReader) -> Matrix:
        """Return the prior means of a batch of users or items, before `Side.centre` is added."""
        matrices = [reading.read(features) for reading in self.readings]
        means = np.zeros((matrices[0].height, self.tables[0].shape[1]), np.float32)
        for matrix, table in zip(matrices, self.tables, strict=True):
            add_rows(*matrix, table, means)
        return means
