"""How much items resemble one item: a weighted sum of their factors' cosine and similarities."""

import numpy as np

from braid.arrays import Indices, Matrix, Vector
from braid.kernels.item_rows import direction_cosines
from braid.model.loaded_model import LoadedModel
from braid.model.similarities import SIMILARITIES, History


class Resemblance:
    """Compares items with one item, whose key is the only entry of `item`."""

    def __init__(self, model: LoadedModel, item: Indices) -> None:
        self._model = model
        self.history = History.of_items(item)
        [self.direction] = model.item_directions(item)

        self.names = ["factor cosine"]
        """The name of each row of `parts`."""
        weights = [1.0]
        if reranking := model.snapshot.reranking:
            self.names += [*SIMILARITIES, *reranking.content.dense]
            weights = [reranking.similarity_weights.get(name, 0) for name in self.names]
        self._weights = np.array(weights, np.float32)[:, None]

    def scores(self, items: Indices) -> Vector:
        scores: Vector = self.parts(items).sum(0)
        return scores

    def parts(self, items: Indices) -> Matrix:
        """Return what each of `names` adds to the items' scores."""
        model = self._model
        snapshot = model.snapshot
        parts = np.empty((len(self.names), len(items)), np.float32)
        factors = model.items.tables[snapshot.main_head_name]
        direction_cosines(*factors, items, snapshot.common_direction, self.direction, parts[0])

        if snapshot.reranking:
            first_dense = 1 + len(SIMILARITIES)
            parts[1:first_dense] = model.similarities.to_history(self.history, items)
            for row, name in enumerate(snapshot.reranking.content.dense, first_dense):
                table = model.items.tables[name]
                cosines = np.vecdot(table.take(items), table.take(self.history.items))
                # Squaring silences the small cosines that any two vectors have by chance.
                parts[row] = np.maximum(cosines, 0) ** 2
        parts *= self._weights
        return parts
