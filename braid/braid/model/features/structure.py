"""Where the item and the user lie in the graph of feedback.

A similarity says less in a tight cluster, or of an item that is many others' neighbour. These
features let the ranker allow for that, as a graph filter does by its normalisation.
"""

import numpy as np

from braid.arrays import Indices, Matrix
from braid.model.features.group import FeatureGroup
from braid.model.loaded_model import LoadedModel
from braid.model.user_state import UserState

ITEM_STRUCTURE = (
    "neighbours' closeness",
    "hubness",
    "neighbours' likers",
    "likers' history length",
    "item vector length",
)
"""The columns of `Reranking.structure`."""


def _vector_length(model: LoadedModel, user: UserState) -> float:
    return float(np.log(np.linalg.norm(model.user_vector(user)) + 0.01))


def _fill(model: LoadedModel, user: UserState, items: Indices, out: Matrix) -> None:
    table = model.reranking.structure
    assert table is not None
    out[:-1] = table.take(items, axis=0, mode="clip").T
    out[-1] = user.derived(_vector_length, model)


FEATURES = FeatureGroup(
    (*ITEM_STRUCTURE, "user vector length"),
    _fill,
    is_learnable=lambda reranking: reranking.structure is not None,
)
