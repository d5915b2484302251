"""How close the item's factors are to those of the history's items.

A user's vector blends all their tastes. These features tell an item that is very close to one of
the user's from one that is somewhat close to all. Each may lower a score, to sharpen another.
"""

from braid.arrays import Indices, Matrix
from braid.kernels.factor_features import compare_with_history
from braid.model.features.group import FeatureGroup, is_undated
from braid.model.features.history import history_of
from braid.model.loaded_model import LoadedModel
from braid.model.user_state import UserState


def _fill(model: LoadedModel, user: UserState, items: Indices, out: Matrix) -> None:
    strengths = model.snapshot.main_head.users.precision
    table = model.items.tables["ranking"]
    compare_with_history(*table, items, *history_of(model, user), strengths, out)


_NAMES = ("closest factors", "factor neighbours", "mean factors", "whitened mean factors")

FEATURES = FeatureGroup(
    _NAMES, _fill, causes=dict.fromkeys(_NAMES, "taste"), is_learnable=is_undated
)
