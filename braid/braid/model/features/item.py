"""The item's statistics, which are the same for every user."""

from braid.arrays import Indices, Matrix
from braid.kernels.item_rows import gather_rows
from braid.model.features.group import FeatureGroup
from braid.model.item_statistics import STATISTICS
from braid.model.loaded_model import LoadedModel
from braid.model.user_state import UserState


def _fill(model: LoadedModel, user: UserState, items: Indices, out: Matrix) -> None:
    gather_rows(*model.items.tables["statistics"], items, out.T)


FEATURES = FeatureGroup(
    STATISTICS,
    _fill,
    default_weights={"likers": 0.7, "trend": 0.2, "quality": 0.7, "new": 1.0},
    causes=dict.fromkeys(("likers", "trend", "short trend"), "popularity"),
)
