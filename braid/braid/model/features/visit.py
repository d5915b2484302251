"""The circumstances of the request. These are the same for every item, and modulate others."""

import math

import numpy as np

from braid.arrays import Indices, Matrix
from braid.model.features.group import FeatureGroup, is_dated
from braid.model.loaded_model import LoadedModel
from braid.model.temporal import VISIT_GAP
from braid.model.user_state import UserState
from braid.times import DAY, MINUTE

_MAX_PAUSE = 1000 * DAY


def _log_pause(duration: int) -> float:
    return math.log1p(min(duration, _MAX_PAUSE) / (10 * MINUTE))


def _describe(model: LoadedModel, user: UserState) -> list[float]:
    """Return the features that only the user's own events decide."""
    timeline = model.timeline(user)
    gaps = timeline.times[1:] - timeline.times[:-1]
    step_ends = np.flatnonzero(gaps).tolist()
    visit_ends = np.flatnonzero(gaps > VISIT_GAP).tolist()

    return [
        len(timeline.items) == 0,
        math.log1p(len(step_ends)),
        math.log1p(len(gaps) - (step_ends[-1] + 1 if step_ends else 0)),
        math.log1p(len(gaps) - (visit_ends[-1] + 1 if visit_ends else 0)),
        _log_pause(int(gaps[step_ends[-1]])) if step_ends else 0,
        max(1 - len(user.pairs) / max(len(timeline.items), 1), 0),
    ]


def _fill(model: LoadedModel, user: UserState, items: Indices, out: Matrix) -> None:
    pause = _log_pause(model.moment(user) - user.last_time) if len(user.pairs) else 0
    out[:] = np.array([pause, *user.derived(_describe, model)], np.float32)[:, None]


FEATURES = FeatureGroup(
    (
        "pause since the last event",
        "no timeline",
        "steps",
        "events in the last step",
        "events in the last visit",
        "pause before the last step",
        "share of repeats",
    ),
    _fill,
    is_learnable=is_dated,
)
