"""How similar the item is to the user's history, and to its most recent part."""

import numpy as np

from braid.arrays import Indices, Matrix
from braid.changes import UNDATED
from braid.model.features.group import FeatureGroup
from braid.model.loaded_model import LoadedModel
from braid.model.similarities import SIMILARITIES, History
from braid.model.user_state import UserState

MAX_HISTORY = 300
_RECENCY_HALF_LIFE = 5  # Recent interest halves with so many later items.
_RECENCY_BY_LATER_ITEMS = np.exp2(-np.arange(MAX_HISTORY) / _RECENCY_HALF_LIFE)


def history_of(model: LoadedModel, user: UserState) -> History:
    """Return the user's latest items, weighted by interest and by recent interest."""
    return user.derived(_weigh_history, model)


def _weigh_history(model: LoadedModel, user: UserState) -> History:
    _, items, interest = user.batch("interest")
    times = user.pairs["time"][user.pairs["item"].searchsorted(items)]
    if len(items) > MAX_HISTORY:
        latest = np.sort(np.lexsort((np.abs(interest), times))[-MAX_HISTORY:])
        items = items[latest]
        times = times[latest]
        interest = interest[latest]

    weights = np.zeros((len(items), 2), np.float32)
    weights[:, 0] = interest
    if user.last_time != UNDATED:
        later_items = len(times) - np.sort(times).searchsorted(times, "right")
        recency = _RECENCY_BY_LATER_ITEMS[later_items] * (times != UNDATED)
        weights[:, 1] = interest * recency

    weights /= np.sqrt(np.einsum("ij,ij->j", weights, weights)) + 1e-12
    return History(items, weights)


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
