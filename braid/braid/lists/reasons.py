"""Which of a user's own items, through which source, make up a score."""

from typing import NamedTuple

import numpy as np

from braid.arrays import Array, Indices, Matrix
from braid.model.blend import INPUTS, SIMILARITIES
from braid.model.scorer import Scorer, Taste

_MOST = 3
_EVEN_AT = 3  # users
_SOURCES = ("text", "tags", "links", "feedback")
_FEEDBACK = _SOURCES.index("feedback")
_THROUGH = {"title": "text", "cooccurrence": "feedback", "regression": "feedback"}
_SOURCE_OF = np.array(
    [[_THROUGH.get(name, name) == source for source in _SOURCES] for name in SIMILARITIES], "f4"
)
# Each of these groups of inputs is made ordinary in turn, to see what the score loses.
_GROUPS = [
    ("factors", "angle"),
    *((name, f"recent {name}") for name in SIMILARITIES),
    ("likers", "trend", "short trend"),
]
_REPLACED = np.array([[name in group for name in INPUTS] for group in [(), *_GROUPS]])[:, None]


class Reason(NamedTuple):
    item: int | None
    source: str
    share: float


class _Parts(NamedTuple):
    """What raises each listed item's score."""

    history: Indices
    own: Array
    """(items, history, sources)"""
    trust: Array
    popularity: Array


def because(scorer: Scorer, taste: Taste, items: Indices) -> list[list[Reason]]:
    """The largest shares of all that raises each item's score."""
    history, own, trust, popularity = (_blended if scorer.blender else _plain)(scorer, taste, items)
    parts = np.column_stack([own.reshape(len(items), -1), trust, popularity + 1e-12])
    parts /= parts.sum(1, keepdims=True)
    keys, width = history.tolist(), own.shape[1] * len(_SOURCES)

    def reason(part: int, share: float) -> Reason:
        if part >= width:
            return Reason(None, ("trust", "popularity")[part - width], share)
        place, source = divmod(part, len(_SOURCES))
        return Reason(keys[place], _SOURCES[source], share)

    largest = np.argsort(-parts, axis=1, kind="stable")[:, :_MOST]
    shares = np.take_along_axis(parts, largest, 1).tolist()
    return [
        [reason(part, share) for part, share in zip(*row, strict=True) if share > 1e-6]
        for row in zip(largest.tolist(), shares, strict=True)
    ]


def _through_factors(
    scorer: Scorer, taste: Taste, items: Indices, history: Indices
) -> tuple[Matrix, Array]:
    """What each history item, and what trust, adds to each item's product with the user."""
    own, trust = np.zeros((len(items), len(history)), np.float32), np.zeros(len(items), np.float32)
    user, features = scorer.user_vector(taste, scorer.table), taste.features
    solver, vectors = scorer.solvers[scorer.table], scorer.vectors(items)
    for tie, shares in solver.shares(features, features.row, user, scorer.vectors, vectors):
        if tie.term.source in ("trust", "circle"):
            trust += shares[:, tie.rows.indices != features.row].sum(1)
        else:
            places = history.searchsorted(tie.rows.indices)
            kept = history.take(places, mode="clip") == tie.rows.indices
            own[:, places[kept]] += shares[:, kept]
    return np.maximum(own, 0), np.maximum(trust, 0)


def _plain(scorer: Scorer, taste: Taste, items: Indices) -> _Parts:
    history = taste.features.pairs["item"].copy()
    own = np.zeros((len(items), len(history), len(_SOURCES)), np.float32)
    own[:, :, _FEEDBACK], trust = _through_factors(scorer, taste, items, history)
    # What a stranger is given above the least that the list holds.
    stranger = scorer.scores(scorer.taste(None, scorer.state.events_of_items(items[:0])), items)
    return _Parts(history, own, trust, stranger - stranger.min())


def _blended(scorer: Scorer, taste: Taste, items: Indices) -> _Parts:
    assert scorer.blender
    history, inputs = scorer.history(taste), scorer.inputs(taste, items)
    blend = scorer.blender.blend
    variants = np.where(_REPLACED, blend.ordinary, inputs).reshape(-1, len(INPUTS))
    scores = blend.weights.score(variants).reshape(len(_REPLACED), -1)
    gains = np.maximum(scores[0] - scores[1:], 0)

    each = scorer.blender.each(history, items) * history.weights.sum(1)[:, None]
    each = np.maximum(each, 0)
    each *= (gains[1:-1].T / (each.sum(1) + 1e-12))[:, None]
    own = each @ _SOURCE_OF
    content, alike = own[:, :, :_FEEDBACK], each[:, :, SIMILARITIES.index("alike")]
    mixture = content / (content.sum(2, keepdims=True) + 1e-12)
    content += mixture * alike[:, :, None]

    factors, trust = _through_factors(scorer, taste, items, history.items)
    scale = gains[0] / (factors.sum(1) + trust + 1e-12)
    factors *= scale[:, None]
    # The fewer users an item has, the more its factors come from its content.
    users = scorer.users_at_cut(items)[:, None]
    content += mixture * (factors * _EVEN_AT / (users + _EVEN_AT))[:, :, None]
    own[:, :, _FEEDBACK] += factors * users / (users + _EVEN_AT)
    popular = (inputs > blend.ordinary)[:, _REPLACED[-1, 0]].any(1)
    return _Parts(history.items, own, trust * scale, gains[-1] * popular)
