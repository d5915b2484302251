"""Trading relevance for variety, both in what the model sees and in the tags that people see."""

import numpy as np

from braid.arrays import CSRMatrix, Indices, Vector
from braid.kernels.variety import pick_varied
from braid.lists.context import Context
from braid.live.state import State

SPARE_ITEMS = 80
"""A varied list is picked from so many more items than it holds."""
_MAX_TAGS = 32  # of each item


def varied_order(
    context: Context, items: Indices, scores: Vector, diversity: float, n: int
) -> Indices:
    """Return the positions of `n` varied items. The items come best first, and the best stays."""
    if context.scorer:
        directions = context.scorer.model.item_directions(items)
    else:
        directions = np.empty((len(items), 0), np.float32)
    return pick_varied(scores, directions, _tag_rows(context.state, items), diversity, n)


def _tag_rows(state: State, items: Indices) -> CSRMatrix:
    """Return each item's tags as a row of length 1."""
    tags = [state.item(key).tags[:_MAX_TAGS] for key in items.tolist()]
    columns: dict[str, int] = {}
    indices = [columns.setdefault(tag, len(columns)) for own_tags in tags for tag in own_tags]

    lengths = np.array([0, *map(len, tags)])
    values = lengths.repeat(lengths).astype(np.float32) ** -0.5
    return CSRMatrix(lengths.cumsum(), np.array(indices, np.int32), values)
