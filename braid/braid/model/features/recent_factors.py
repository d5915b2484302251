"""How close the item's factors are to those of the user's very latest items."""

from braid.arrays import Indices, Matrix, Vector
from braid.kernels.item_rows import products_and_cosines, weighted_direction
from braid.kernels.timeline import step_weights
from braid.model.features.group import FeatureGroup
from braid.model.loaded_model import LoadedModel
from braid.model.user_state import UserState

_MAX_STEPS = 10
_MAX_EVENTS = 50


def has_distinct_times(user: UserState) -> bool:
    """Return whether any of the user's items is later than another."""
    return user.first_time < user.last_time


def recent_direction(model: LoadedModel, user: UserState) -> Vector:
    """Return the mean direction of the user's latest items, in which the last weigh most."""
    return user.derived(_direction, model)


def _direction(model: LoadedModel, user: UserState) -> Vector:
    timeline = model.timeline(user)
    weights = step_weights(timeline.times[-_MAX_EVENTS:], _MAX_STEPS)[:, 1].copy()
    items = timeline.items[len(timeline.items) - len(weights) :]
    return weighted_direction(*model.items.tables["ranking"], items, weights)


def _fill(model: LoadedModel, user: UserState, items: Indices, out: Matrix) -> None:
    if not has_distinct_times(user):
        out[:] = 0
    else:
        direction = recent_direction(model, user)
        products_and_cosines(*model.items.tables["ranking"], items, direction, out)


_NAMES = ("recent factor product", "recent factor cosine")

FEATURES = FeatureGroup(
    _NAMES, _fill, increasing=_NAMES, default_weights={"recent factor cosine": 2.0}
)
