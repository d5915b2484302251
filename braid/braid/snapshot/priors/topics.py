"""The prior whose mean comes from the topics of an item's text."""

from dataclasses import dataclass

import numpy as np

from braid.arrays import Matrix, Rows
from braid.kernels.topics import infer
from braid.snapshot.priors.bag import Bag
from braid.snapshot.sources import Features

_STEPS = 20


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

    def proportions(self, counts: Rows) -> Matrix:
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
        """Each topic's leading terms, up to `n`: frequent in it, and more so than in the others."""
        logs = np.log(self.table)
        salience = (self.table * (logs - logs.mean(axis=1, keepdims=True))).T
        leading = np.argsort(-salience, axis=1, kind="stable")[:, :n]
        return [
            [self.bag.terms[term] for term in terms if own[term] >= 0]
            for terms, own in zip(leading, salience, strict=True)
        ]
