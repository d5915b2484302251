"""The prior of CTR and HFT: an item's vector starts from the topic proportions of its text."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from braid.arrays import CSRMatrix, Matrix
from braid.kernels.papers.topics import infer_mixtures
from braid.model.papers.bag import Bag
from braid.model.sources import SourceReader

_INFERENCE_STEPS = 20
_MAX_TOP_TERMS = 20


@dataclass(frozen=True)
class Topics:
    """A trained topic model, and the way from an item's topics to its prior mean."""

    bag: Bag
    table: Matrix
    """The probability of each term (row) in each topic (column). All are positive."""
    smoothing: float
    """A positive count that every text adds to every topic."""
    sharpness: float | None = None
    """If given, the proportions are `softmax(sharpness * mean)`. If not, they are the mean."""
    padding: int = 0
    """The number of dimensions after the topics, such as biases, whose prior mean is zero."""

    def __len__(self) -> int:
        return int(self.table.shape[1])

    def proportions(self, counts: CSRMatrix) -> Matrix:
        """Return the most probable topic proportions for each row of term counts.

        They are uniform for an empty row.
        """
        mixtures = np.empty((counts.height, len(self)), np.float32)
        infer_mixtures(*counts, self.table, np.float32(self.smoothing), _INFERENCE_STEPS, mixtures)
        return mixtures

    def mean(self, features: SourceReader) -> Matrix:
        """Return the prior means of a batch of items."""
        means = self.proportions(self.bag.count(features))
        if self.sharpness is not None:
            # The softmax fixes its input only up to a constant, so the mean is centred on zero.
            logs = np.log(means)
            means = (logs - logs.mean(axis=1, keepdims=True)) / np.float32(self.sharpness)
        if self.padding:
            means = np.pad(means, ((0, 0), (0, self.padding)))
        return means

    def describe(self, n: int) -> list[list[str]]:
        """Return each topic's `n` most characteristic terms, up to `_MAX_TOP_TERMS`."""
        return [terms[:n] for terms in self._top_terms]

    @cached_property
    def _top_terms(self) -> list[list[str]]:
        """For each topic, the terms that are frequent in it, and more so than in the others."""
        logs = np.log(self.table)
        saliences = self.table * (logs - logs.mean(axis=1, keepdims=True))
        count = min(_MAX_TOP_TERMS, len(self.table))

        top_terms = []
        for salience in saliences.T:
            best = np.argpartition(-salience, count - 1)[:count]
            best = best[np.argsort(-salience[best])]
            top_terms.append([self.bag.terms[term] for term in best if salience[term] >= 0])
        return top_terms
