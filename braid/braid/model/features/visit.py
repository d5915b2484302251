"""The circumstances of the request. These are the same for every item, and modulate others."""

import math

import numpy as np

from braid.arrays import Indices, Matrix
from braid.model.features.group import FeatureGroup, is_dated
from braid.model.loaded_model import LoadedModel
from braid.model.user_state import UserState
from braid.times import DAY, MINUTE

_MAX_PAUSE = 1000 * DAY


def _log_pause(duration: int) -> float:
    return math.log1p(min(duration, _MAX_PAUSE) / (10 * MINUTE))


def _describe(model: LoadedModel, user: UserState) -> list[float]:
    """Return the features that only the user's own events decide."""
    timeline = model.timeline(user)
    times = timeline.times
    if not len(times):
        return [1, 0, 0, 0, 0, 0]

    step_start = timeline.step_start
    return [
        0,
        math.log1p(np.count_nonzero(times[1:] != times[:-1])),
        math.log(len(times) - step_start),
        math.log(len(times) - timeline.visit_start),
        _log_pause(int(times[step_start] - times[step_start - 1])) if step_start else 0,
        max(1 - len(user.pairs) / len(times), 0),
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
