"""How many users have chosen the item lately, at several time scales and up to this moment."""

from braid.arrays import Indices, Matrix
from braid.kernels.votes import log_votes
from braid.live.trends import HALF_LIVES
from braid.model.features.group import FeatureGroup, is_dated
from braid.model.loaded_model import LoadedModel
from braid.model.user_state import UserState


def _fill(model: LoadedModel, user: UserState, items: Indices, out: Matrix) -> None:
    log_votes(*model.trends.decayed(), items, out)


_TRENDS = tuple(f"votes of {half_life}" for half_life in HALF_LIVES)

FEATURES = FeatureGroup(
    (*_TRENDS, "votes"),
    _fill,
    default_weights={"votes of 36h": 0.1, "votes of 9d": 0.15, "votes of 54d": 0.15, "votes": 0.3},
    causes=dict.fromkeys((*_TRENDS, "votes"), "popularity"),
    is_learnable=is_dated,
)
