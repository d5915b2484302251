"""Whether the item lies in the neighbourhood of something that the user disliked.

Dislikes are kept out of the factors, where one would turn the user's whole taste around.
"""

from typing import NamedTuple

import numpy as np

from braid.arrays import NO_INDICES, Indices, Matrix, Vector
from braid.kernels.timeline import look_up
from braid.model.features.group import FeatureGroup
from braid.model.features.history import history_of
from braid.model.loaded_model import LoadedModel
from braid.model.user_state import UserState

PENALTY_WEIGHT = -12.0
"""The log-odds that the closest neighbour of a dislike loses."""
_MAX_DISLIKES = 50


class Penalties(NamedTuple):
    items: Indices
    values: Vector
    """From 0 to 1."""

    def of(self, items: Indices) -> Vector:
        values = np.empty(len(items), np.float32)
        look_up(self.items, self.values, items, values)
        return values


NO_PENALTIES = Penalties(NO_INDICES, np.empty(0, np.float32))


def penalties_of(model: LoadedModel, user: UserState) -> Penalties:
    """Return the items that are closer to one of the user's latest dislikes than to any liking."""
    return user.derived(_find_penalties, model)


def _find_penalties(model: LoadedModel, user: UserState) -> Penalties:
    if len(user.liked) == len(user.pairs):
        return NO_PENALTIES

    aversion = model.snapshot.encoding.interest.aversion(user.pairs)
    disliked = np.flatnonzero(aversion)
    disliked = disliked[user.pairs["time"][disliked].argsort(kind="stable")[-_MAX_DISLIKES:]]
    items, values = model.similarities.dislike_penalties(
        user.pairs["item"][disliked], aversion[disliked], history_of(model, user).items
    )
    order = np.flatnonzero(values)
    order = order[items[order].argsort()]
    return Penalties(items[order], values[order])


def _fill(model: LoadedModel, user: UserState, items: Indices, out: Matrix) -> None:
    look_up(*penalties_of(model, user), items, out[0])


FEATURES = FeatureGroup(
    ("near a dislike",), _fill, default_weights={"near a dislike": PENALTY_WEIGHT}, is_fixed=True
)
