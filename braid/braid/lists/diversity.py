"""Trading relevance for variety, in what the model sees and in the tags that people see."""

import numpy as np

from braid.arrays import CSRMatrix, Indices, Vector
from braid.kernels.variety import pick_varied
from braid.lists.likeness import directions
from braid.live.state import State
from braid.model.scorer import Scorer

SPARE = 90  # further items to choose from
_TAGS = 32  # of each item


def varied(
    state: State, scorer: Scorer | None, items: Indices, scores: Vector, diversity: float, n: int
) -> tuple[Indices, Vector]:
    """`n` of the items, which come best first. The best one stays first."""
    vectors = directions(scorer, items) if scorer else np.empty((len(items), 0), np.float32)
    picks = pick_varied(scores, vectors, _tags(state, items), diversity, n)
    return items[picks], scores[picks]


def _tags(state: State, items: Indices) -> CSRMatrix:
    tags = [state.item(key).tags[:_TAGS] for key in items.tolist()]
    columns: dict[str, int] = {}
    indices = [columns.setdefault(tag, len(columns)) for own in tags for tag in own]
    lengths = np.array([0, *map(len, tags)])
    values = lengths.repeat(lengths).astype(np.float32) ** -0.5
    return CSRMatrix(lengths.cumsum(), np.array(indices, np.int32), values)
