"""How similar the item is to the user's history, and to its most recent part."""

import numpy as np

from braid.arrays import Indices, Matrix
from braid.kernels.pairs import history_weights
from braid.model.features.group import FeatureGroup
from braid.model.loaded_model import LoadedModel
from braid.model.similarities import SIMILARITIES, History
from braid.model.user_state import UserState

MAX_HISTORY = 300
_RECENCY_HALF_LIFE = 5.0  # Recent interest halves with so many later items.


def history_of(model: LoadedModel, user: UserState) -> History:
    """Return the user's latest items, weighted by interest and by recent interest."""
    return user.derived(_weigh_history, model)


def _weigh_history(model: LoadedModel, user: UserState) -> History:
    _, items, interest = user.batch("interest")
    times = user.pairs["time"].copy()
    if len(items) < len(times):
        times = times[user.pairs["item"].searchsorted(items)]
    if len(items) > MAX_HISTORY:
        latest = np.sort(np.lexsort((np.abs(interest), times))[-MAX_HISTORY:])
        items = items[latest]
        times = times[latest]
        interest = interest[latest]

    return History(items, history_weights(interest, times, _RECENCY_HALF_LIFE))


def _fill(model: LoadedModel, user: UserState, items: Indices, out: Matrix) -> None:
    model.similarities.fill_roots(history_of(model, user), items, out)


_NAMES = (*SIMILARITIES, *(f"recent {name}" for name in SIMILARITIES))

FEATURES = FeatureGroup(
    _NAMES,
    _fill,
    increasing=_NAMES,
    default_weights={
        "text": 1.0,
        "tags": 0.8,
        "links": 1.3,
        "content neighbours": 0.5,
        "cooccurrence": 1.2,
        "regression": 0.5,
        "recent content neighbours": 0.3,
        "recent cooccurrence": 0.6,
    },
)
