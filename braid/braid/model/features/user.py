"""What kind of user is asking. These are the same for every item, so they only modulate others."""

from math import log1p

import numpy as np

from braid.arrays import Indices, Matrix
from braid.changes import UNDATED
from braid.model.features.group import FeatureGroup
from braid.model.features.history import history_of
from braid.model.item_statistics import STATISTICS
from braid.model.loaded_model import LoadedModel
from braid.model.user_state import UserState

_AVERAGED = ("likers", "trend", "age")
_AVERAGED_COLUMNS = [STATISTICS.index(name) for name in _AVERAGED]


def _describe(model: LoadedModel, user: UserState) -> Matrix:
    """Return the features as one column."""
    items = history_of(model, user).items
    totals = model.items.tables["statistics"].take(items).sum(0).tolist()
    means = [totals[column] / max(len(items), 1) for column in _AVERAGED_COLUMNS]

    clock = model.reranking.statistics.clock
    absence = 0.0
    if user.last_time != UNDATED and not model.reranking.temporal:  # That has live features for it.
        absence = max(clock.present - user.last_time, 0) / clock.period

    return np.array([log1p(len(user.pairs)), *means, log1p(absence)], np.float32)[:, None]


def _fill(model: LoadedModel, user: UserState, items: Indices, out: Matrix) -> None:
    out[:] = user.derived(_describe, model)


_NAMES = ("history length", *(f"history's mean {name}" for name in _AVERAGED), "absence")

FEATURES = FeatureGroup(_NAMES, _fill)
