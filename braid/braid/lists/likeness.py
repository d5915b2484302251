"""Which items are like an item."""

import numpy as np

from braid.arrays import Indices, Mask, Matrix, Vector
from braid.model.blend import SIMILARITIES
from braid.model.blending import History
from braid.model.scorer import Scorer, best

_SHORTLIST = 150  # the index favours long vectors, and likeness is an angle
_FACTORS = 0.45
_WEIGHTS = {"text": 0.25, "tags": 0.1, "links": 0.1, "cooccurrence": 0.1}
_MIX = np.array([_WEIGHTS.get(name, 0) for name in SIMILARITIES], np.float32)


def directions(scorer: Scorer, items: Indices) -> Matrix:
    """Vectors less what all items share, such as a constant that faces a bias, at length 1."""
    vectors, common = scorer.vectors(items), scorer.snapshot.common_direction
    vectors -= np.vecdot(vectors, common)[:, None] * common
    vectors /= np.sqrt(np.vecdot(vectors, vectors))[:, None] + np.float32(1e-12)
    return vectors


def similar(scorer: Scorer, item: int, allowed: Mask, n: int) -> tuple[Indices, Vector]:
    """The allowed items that are most like it, best first. Writes to `allowed`."""
    own = np.array([item], np.int32)
    direction = directions(scorer, own)[0]
    items = scorer.nearest(direction, allowed, n + _SHORTLIST)
    if not scorer.blender:
        return best(items, np.vecdot(directions(scorer, items), direction), n)
    history = History(own, np.array([[1, 0]], np.float32), direction[:0])
    items, sparse = scorer.blender.similarities(history, items, allowed, n + _SHORTLIST)
    angles = np.vecdot(directions(scorer, items), direction)
    return best(items, _FACTORS * angles + np.vecdot(sparse[:, :, 0], _MIX), n)
