"""Whether, how often and how lately the user has had this very item."""

from typing import NamedTuple

import numpy as np

from braid.arrays import Array, Indices, Matrix, distinct
from braid.kernels.timeline import repeat_features, summarise_repeats
from braid.model.features.group import FeatureGroup
from braid.model.loaded_model import LoadedModel
from braid.model.snapshot import Reranking
from braid.model.user_state import UserState


class Repeats(NamedTuple):
    """A summary of a timeline, with a row for each of its items."""

    items: Indices
    rows: Array
    step_count: int
    most_frequent: Indices
    """The same items, from those that the user has had most often lately."""


def repeats_of(model: LoadedModel, user: UserState) -> Repeats:
    """Return the summary of the user's timeline."""
    return user.derived(_summarise, model)


def _summarise(model: LoadedModel, user: UserState) -> Repeats:
    timeline = model.timeline(user)
    items = distinct(timeline.items)
    strengths = model.state.strengths[timeline.event_types]
    rows, step_count = summarise_repeats(items, timeline.items, strengths, timeline.times)
    long_term_frequency = rows[:, -1]
    return Repeats(items, rows, step_count, items[np.argsort(-long_term_frequency, kind="stable")])


def _fill(model: LoadedModel, user: UserState, items: Indices, out: Matrix) -> None:
    own_items, rows, step_count, _ = repeats_of(model, user)
    moment = model.moment(user)
    repeat_features(own_items, rows, step_count, moment, model.temporal.repeat_rates, items, out)


def _has_repeats(reranking: Reranking) -> bool:
    return reranking.temporal is not None and reranking.temporal.has_repeats


_NAMES = (
    "repeat rate",
    "had",
    "had: repeat rate",
    "had: times",
    "had: share of steps",
    "had: in the last step",
    "had: steps ago",
    "had: hours ago",
    "had: strength",
    "had: intervals overdue",
    "had: short-term frequency",
    "had: medium-term frequency",
    "had: long-term frequency",
)

FEATURES = FeatureGroup(
    _NAMES,
    _fill,
    default_weights={"had: long-term frequency": 1.0},
    causes={name: "repeat" for name in _NAMES if name.startswith("had")},
    is_learnable=_has_repeats,
)
