"""How well the user's and the item's factors match within bands of them.

The factors are in order of strength. The strong ones hold broad tastes and the weak ones fine
distinctions, so with these features the ranker learns a filter over that spectrum.
"""

from braid.arrays import Indices, Matrix
from braid.kernels.factor_features import BAND_ENDS, compare_in_bands
from braid.model.features.group import FeatureGroup, is_undated
from braid.model.loaded_model import LoadedModel
from braid.model.user_state import UserState


def _fill(model: LoadedModel, user: UserState, items: Indices, out: Matrix) -> None:
    compare_in_bands(*model.items.tables["ranking"], items, model.user_vector(user), out)


_NAMES = (*(f"product of {count} factors" for count in BAND_ENDS), "cosine of the weak factors")

FEATURES = FeatureGroup(
    _NAMES, _fill, causes=dict.fromkeys(_NAMES, "taste"), is_learnable=is_undated
)
