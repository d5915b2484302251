"""The list of items that are like a given item."""

from functools import partial
from typing import ClassVar

import numpy as np

from braid.arrays import Indices, Vector
from braid.lists.strategies import Retriever
from braid.model.loaded_model import LoadedModel
from braid.model.similarities import SIMILARITIES, History

_SPARE_CANDIDATES = 150  # The index favours long vectors, whereas similarity is a cosine.
_SCORE_PER_LOG_ODDS = 0.15  # It is about the slope of a probability at 0.2 and at 0.8.


class Similar:
    name: ClassVar[str] = "similar"
    retrieves_in_order: ClassVar[bool] = False

    def __init__(self, model: LoadedModel, item: Indices) -> None:
        self._model = model
        self._history = History.of_items(item)
        [self._direction] = model.item_directions(item)

    def retrievers(self, length: int) -> list[Retriever]:
        model = self._model
        count = length + _SPARE_CANDIDATES
        retrievers: list[Retriever] = [partial(model.nearest, self._direction, count=count)]
        if model.snapshot.reranking:
            retrievers.append(partial(model.similarities.neighbours, self._history, count=count))
        return retrievers

    def multiply_odds(self, scores: Vector, log_factors: Vector) -> Vector:
        return scores + np.float32(_SCORE_PER_LOG_ODDS) * log_factors

    def scores(self, items: Indices) -> Vector:
        model = self._model
        cosines: Vector = np.vecdot(model.item_directions(items), self._direction)
        if not model.snapshot.reranking:
            return cosines

        weights = model.reranking.similarity_weights
        scores = np.float32(weights["factor cosine"]) * cosines
        similarities = model.similarities.to_history(self._history, items)
        for name, values in zip(SIMILARITIES, similarities, strict=True):
            scores += np.float32(weights.get(name, 0)) * values
        return scores
