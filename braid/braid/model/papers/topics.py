"""The prior whose mean comes from the topics of an item's text."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from braid.arrays import CSRMatrix, Matrix
from braid.kernels.papers.topics import infer
from braid.model.papers.bag import Bag
from braid.model.sources import Features

_STEPS = 20
_MOST_LEADING = 20


@dataclass(frozen=True)
class Topics:
    bag: Bag
    table: Matrix
    """The chance of each term (row) in each topic (column); all are positive."""
    smoothing: float
    """A positive count that every text adds to every topic."""
    sharpness: float | None = None
    """Without it the mean is the proportions; with it they are softmax(sharpness * mean)."""
    padding: int = 0
    """Dimensions after the topics, such as biases, on which text has nothing to say."""

    def __len__(self) -> int:
        return int(self.table.shape[1])

    def proportions(self, counts: CSRMatrix) -> Matrix:
        """The most probable mixture for each bag of terms; an even one for an empty bag."""
        mixtures = np.empty((counts.height, len(self)), np.float32)
        infer(*counts, self.table, np.float32(self.smoothing), _STEPS, mixtures)
        return mixtures

    def mean(self, features: Features) -> Matrix:
        means = self.proportions(self.bag.count(features))
        if self.sharpness is not None:
            logs = np.log(means)
            means = (logs - logs.mean(axis=1, keepdims=True)) / np.float32(self.sharpness)
        return np.pad(means, ((0, 0), (0, self.padding))) if self.padding else means

    def describe(self, n: int) -> list[list[str]]:
        """Each topic's leading terms, up to `n` and `_MOST_LEADING`."""
        return [terms[:n] for terms in self._leading]

    @cached_property
    def _leading(self) -> list[list[str]]:
        """Terms that are frequent in a topic, and more so than in the others."""
        logs, count = np.log(self.table), min(_MOST_LEADING, len(self.table))
        leading = []
        for salience in (self.table * (logs - logs.mean(axis=1, keepdims=True))).T:
            best = np.argpartition(-salience, count - 1)[:count]
            best = best[np.argsort(-salience[best])]
            leading.append([self.bag.terms[term] for term in best[salience[best] >= 0]])
        return leading
