"""How the item's own co-occurring items relate to the user's history.

A popular history item has no room for a rare candidate among its neighbours, but the candidate has
room for it. And two items that share no user may still share their neighbours.
"""

from braid.arrays import Indices, Matrix
from braid.model.features.group import FeatureGroup
from braid.model.features.history import history_of
from braid.model.loaded_model import LoadedModel
from braid.model.user_state import UserState


def _fill(model: LoadedModel, user: UserState, items: Indices, out: Matrix) -> None:
    model.similarities.fill_neighbourhoods(history_of(model, user), items, out)


_NAMES = ("reverse cooccurrence", "closest cooccurrence", "second-order cooccurrence")

# The second order may lower a score, which sharpens the first.
FEATURES = FeatureGroup(_NAMES, _fill, increasing=_NAMES[:2], causes=dict.fromkeys(_NAMES, "taste"))
