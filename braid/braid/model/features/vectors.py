"""How close the vector that the site gave the item is to those of the user's history."""

import numpy as np

from braid.arrays import Indices, Matrix
from braid.model.features.group import FeatureGroup
from braid.model.features.history import history_of
from braid.model.loaded_model import LoadedModel
from braid.model.user_state import UserState


def _history_vectors(model: LoadedModel, user: UserState) -> tuple[Matrix, Matrix]:
    """Return the history's vectors, and their mean directions by interest and recent interest."""
    history = history_of(model, user)
    vectors = model.items.tables["vector"].take(history.items)
    means = history.weights.T @ vectors
    return vectors, means / (np.linalg.norm(means, axis=1, keepdims=True) + np.float32(1e-12))


def _fill(model: LoadedModel, user: UserState, items: Indices, out: Matrix) -> None:
    if "vector" not in model.items.tables:
        out[:] = 0
        return

    history_vectors, means = user.derived(_history_vectors, model)
    vectors = model.items.tables["vector"].take(items).T
    cosines = np.maximum(history_vectors @ vectors, 0)
    out[:2] = means @ vectors
    out[2:4] = np.sqrt(history_of(model, user).weights.T @ np.square(np.square(cosines)))
    out[4] = cosines.max(0, initial=0)


_NAMES = (
    "vector",
    "recent vector",
    "vector neighbours",
    "recent vector neighbours",
    "closest vector",
)

FEATURES = FeatureGroup(
    _NAMES,
    _fill,
    increasing=_NAMES,
    default_weights={"vector": 0.5, "vector neighbours": 1.5},
    is_learnable=lambda reranking: "vector" in reranking.content.dense,
)
