"""The list of items that are like a given item."""

from functools import cached_property, partial
from typing import ClassVar

import numpy as np

from braid.arrays import Indices, Mask, Vector, top_n
from braid.lists.strategies import Retriever
from braid.model.loaded_model import LoadedModel
from braid.model.resemblance import Resemblance
from braid.model.sources.registry import ITEM_SOURCES
from braid.model.sources.source import ItemBatch

_SPARE_CANDIDATES = 150  # The index favours long vectors, whereas similarity is a cosine.
_MAX_SCANNED_ITEMS = 20_000
_MAX_RELATED_ITEMS = 2_000
_SCORE_PER_LOG_ODDS = 0.15  # It is about the slope of a probability at 0.2 and at 0.8.


class Similar:
    name: ClassVar[str] = "similar"
    retrieves_in_order: ClassVar[bool] = False

    def __init__(self, model: LoadedModel, item: Indices) -> None:
        self._model = model
        self.item = int(item[0])
        self.resemblance = Resemblance(model, item)
        self._history = self.resemblance.history
        self._direction = self.resemblance.direction

        self._is_placed = bool(self._direction.any()) and self._is_tied_to_trained_items()
        if not self._is_placed:
            self._direction[:] = 0

    @cached_property
    def only_related(self) -> Mask | None:
        """If the factors cannot place the item, the few items that share anything with it."""
        if self._is_placed:
            return None

        related = np.zeros(self._model.state.item_count, np.bool_)
        for retriever in self.retrievers(_MAX_RELATED_ITEMS):
            found = retriever(self.others())
            related[found] = self.scores(found) > 0
        return related

    def retrievers(self, length: int) -> list[Retriever]:
        model = self._model
        count = length + _SPARE_CANDIDATES
        retrievers: list[Retriever] = [partial(model.nearest, self._direction, count=count)]
        if model.snapshot.reranking:
            retrievers.append(partial(model.similarities.neighbours, self._history, count=count))
            if not self._is_placed or model.items.content.slots.rows[self.item] >= 0:
                retrievers.append(partial(self._with_new_content, count=count))
        return retrievers

    def multiply_odds(self, scores: Vector, log_factors: Vector) -> Vector:
        return scores + np.float32(_SCORE_PER_LOG_ODDS) * log_factors

    def scores(self, items: Indices) -> Vector:
        return self.resemblance.scores(items)

    def others(self) -> Mask:
        """Return the mask of all the other items."""
        others = np.ones(self._model.state.item_count, np.bool_)
        others[self.item] = False
        return others

    def _is_tied_to_trained_items(self) -> bool:
        """Return whether the item's factors rest on anything that other items have too."""
        model = self._model
        if model.trained_user_counts(self._history.items)[0]:
            return True

        batch = ItemBatch(ITEM_SOURCES, model.snapshot.encoding, model.state, self._history.items)
        if len(batch("touched").indices):
            return True
        if model.snapshot.reranking:
            return len(model.similarities.neighbours(self._history, self.others(), 1)) > 0
        return any(len(batch(source).indices) for source in ("words", "tag counts", "links"))

    def _with_new_content(self, eligible: Mask, count: int) -> Indices:
        """Retrieve among the new and the edited items, which no table of neighbours holds."""
        items = np.flatnonzero(eligible & (self._model.items.content.slots.rows >= 0))
        latest = items[-_MAX_SCANNED_ITEMS:].astype(np.int32)
        shared = self._model.similarities.to_history(self._history, latest).sum(0)
        return top_n(latest[shared > 0], shared[shared > 0], count)[0]
