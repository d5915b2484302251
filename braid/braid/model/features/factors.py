"""How well the user's and the item's factors match."""

from braid.arrays import Indices, Matrix
from braid.kernels.item_rows import products_and_cosines
from braid.model.features.group import FeatureGroup
from braid.model.loaded_model import LoadedModel
from braid.model.user_state import UserState


def _fill(model: LoadedModel, user: UserState, items: Indices, out: Matrix) -> None:
    products_and_cosines(*model.items.tables["ranking"], items, model.user_vector(user), out)


_NAMES = ("factor product", "factor cosine")

FEATURES = FeatureGroup(_NAMES, _fill, increasing=_NAMES, default_weights={"factor cosine": 4.0})
