"""The ranker: a small network that scores candidates from named features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from braid.arrays import Matrix, Vector
from braid.kernels.ranker import network_scores


@dataclass(frozen=True)
class Ranker:
    """An item with the features x scores x . linear + relu(x @ hidden + bias) . output."""

    features: tuple[str, ...]
    """The names of the features that it reads, in the order of its weights."""
    linear: Vector
    hidden: Matrix
    bias: Vector
    output: Vector

    @classmethod
    def of_weights(cls, weights: dict[str, float]) -> Self:
        """Return the linear ranker that gives each named feature a weight."""
        linear = np.array(list(weights.values()), np.float32)
        no_units = np.zeros((len(weights), 0), np.float32)
        return cls(tuple(weights), linear, no_units, linear[:0], linear[:0])

    def score(self, features: Matrix) -> Vector:
        """Return a score for each item, given a row for each feature and a column for each item."""
        return network_scores(features, self.linear, self.hidden, self.bias, self.output)

    def restricted_to(self, features: Sequence[str]) -> "Ranker":
        """Return the ranker that reads only these of its features, as if the others were 0."""
        rows = [self.features.index(name) for name in features]
        return Ranker(tuple(features), self.linear[rows], self.hidden[rows], self.bias, self.output)

    def reading(self, features: Sequence[str]) -> "Ranker":
        """Return the same ranker for a longer list of features, of which it ignores the others."""
        positions = [features.index(name) for name in self.features]
        linear = np.zeros(len(features), np.float32)
        linear[positions] = self.linear
        hidden = np.zeros((len(features), len(self.bias)), np.float32)
        hidden[positions] = self.hidden
        return Ranker(tuple(features), linear, hidden, self.bias, self.output)
