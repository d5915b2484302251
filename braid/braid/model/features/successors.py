"""How often the item follows the user's latest items, or shares a visit or an order with them."""

from braid.arrays import Indices, Matrix
from braid.model.features.group import FeatureGroup, is_dated
from braid.model.loaded_model import LoadedModel
from braid.model.temporal import SUCCESSOR_TABLES
from braid.model.user_state import UserState


def _fill(model: LoadedModel, user: UserState, items: Indices, out: Matrix) -> None:
    model.successors.fill_roots(model.timeline(user), items, out)


_NAMES = (*SUCCESSOR_TABLES, *(f"recent {name}" for name in SUCCESSOR_TABLES))

FEATURES = FeatureGroup(
    _NAMES,
    _fill,
    increasing=_NAMES,
    default_weights={"transitions": 1.0, "recent same order": 1.0},
    is_learnable=is_dated,
)
