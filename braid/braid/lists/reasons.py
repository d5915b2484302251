"""Reasons: which of a user's own items, through which source, make up an item's score."""

from typing import NamedTuple

import numpy as np

from braid.arrays import Array, Indices, Matrix
from braid.model.features.history import history_of
from braid.model.item_statistics import STATISTICS
from braid.model.loaded_model import LoadedModel
from braid.model.scoring import LoadedRanker, Scorer
from braid.model.similarities import SIMILARITIES
from braid.model.user_state import UserState

_MAX_REASONS = 3
_TINY = 1e-12
_EVEN_USER_COUNT = 3
"""The factors of an item with so many users come half from feedback and half from content."""

_SOURCES = ("text", "tags", "links", "feedback")
_FEEDBACK = _SOURCES.index("feedback")
_SOURCE_NAMES = {"title": "text", "cooccurrence": "feedback", "regression": "feedback"}
_SIMILARITY_SOURCES = np.array(
    [[_SOURCE_NAMES.get(name, name) == source for source in _SOURCES] for name in SIMILARITIES],
    np.float32,
)

# Each group of features is given ordinary values in turn, to see how much the score loses.
_POPULARITY_FEATURES = ("likers", "trend", "short trend")
_ABLATED_GROUPS = [
    ("factor product", "factor cosine"),
    *((name, f"recent {name}") for name in SIMILARITIES),
    _POPULARITY_FEATURES,
]


class Reason(NamedTuple):
    item: int | None
    source: str
    share: float


class _Contributions(NamedTuple):
    """What raises each listed item's score."""

    history: Indices
    of_history: Array
    """Its shape is (items, history, sources)."""
    of_trust: Array
    of_popularity: Array


def reasons(scorer: Scorer, user: UserState, items: Indices) -> list[list[Reason]]:
    """Return, for each item, the largest shares of all that raises its score."""
    if scorer.ranker:
        found = _through_ranker(scorer.model, scorer.ranker, user, items)
    else:
        found = _through_factors_alone(scorer, user, items)

    causes: list[tuple[int | None, str]] = [
        (item, source) for item in found.history.tolist() for source in _SOURCES
    ]
    causes += [(None, "trust"), (None, "popularity")]
    shares = np.column_stack(
        [found.of_history.reshape(len(items), -1), found.of_trust, found.of_popularity + _TINY]
    )
    shares /= shares.sum(1, keepdims=True)

    largest = np.argsort(-shares, axis=1, kind="stable")[:, :_MAX_REASONS]
    return [
        [
            Reason(causes[cause][0], causes[cause][1], float(row[cause]))
            for cause in chosen
            if row[cause] > 1e-6
        ]
        for row, chosen in zip(shares, largest.tolist(), strict=True)
    ]


def _factor_contributions(
    model: LoadedModel, user: UserState, items: Indices, history: Indices
) -> tuple[Matrix, Array]:
    """Return what each history item, and what trust, adds to each item's product with the user."""
    of_history = np.zeros((len(items), len(history)), np.float32)
    of_trust = np.zeros(len(items), np.float32)

    solver = model.user_solvers[model.snapshot.main_head_name]
    terms = solver.contributions(
        user.batch, user.row, model.user_vector(user), model.item_vectors, model.item_vectors(items)
    )
    for bound, contributions in terms:
        columns = bound.matrix.indices
        if bound.term.source in ("trust", "circle"):
            of_trust += contributions[:, columns != user.row].sum(1)
        else:
            positions = history.searchsorted(columns)
            is_in_history = history.take(positions, mode="clip") == columns
            of_history[:, positions[is_in_history]] += contributions[:, is_in_history]
    return np.maximum(of_history, 0), np.maximum(of_trust, 0)


def _through_factors_alone(scorer: Scorer, user: UserState, items: Indices) -> _Contributions:
    model = scorer.model
    history = user.pairs["item"].copy()
    of_history = np.zeros((len(items), len(history), len(_SOURCES)), np.float32)
    of_history[:, :, _FEEDBACK], of_trust = _factor_contributions(model, user, items, history)

    anonymous_scores = scorer.scores(model.user(None), items)
    return _Contributions(history, of_history, of_trust, anonymous_scores - anonymous_scores.min())


def _through_ranker(
    model: LoadedModel, ranker: LoadedRanker, user: UserState, items: Indices
) -> _Contributions:
    history = history_of(model, user)
    gains, is_popular = _ablation_gains(model, ranker, user, items)
    factor_gain = gains[0]
    similarity_gains = gains[1:-1].T

    # Share each similarity's gain among the history items: (items, history, similarities).
    similarities = model.similarities.to_each(history.items, items).transpose(2, 0, 1)
    similarities = np.maximum(similarities * history.weights.sum(1)[:, None], 0)
    similarities *= (similarity_gains / (similarities.sum(1) + _TINY))[:, None]

    of_history = similarities @ _SIMILARITY_SOURCES
    of_content = of_history[:, :, :_FEEDBACK]
    content_mix = of_content / (of_content.sum(2, keepdims=True) + _TINY)
    of_content += content_mix * similarities[:, :, SIMILARITIES.index("content neighbours"), None]

    of_factors, of_trust = _factor_contributions(model, user, items, history.items)
    scale = factor_gain / (of_factors.sum(1) + of_trust + _TINY)
    of_factors *= scale[:, None]

    user_counts = model.trained_user_counts(items)[:, None]
    feedback_share = user_counts / (user_counts + _EVEN_USER_COUNT)
    of_content += content_mix * (of_factors * (1 - feedback_share))[:, :, None]
    of_history[:, :, _FEEDBACK] += of_factors * feedback_share
    return _Contributions(history.items, of_history, of_trust * scale, gains[-1] * is_popular)


def _ablation_gains(
    model: LoadedModel, ranker: LoadedRanker, user: UserState, items: Indices
) -> tuple[Matrix, Array]:
    """Return what each group of features adds to each score, and which items are popular."""
    names = ranker.feature_set.names
    means = dict(zip(STATISTICS, model.reranking.statistics.means, strict=True))
    ordinary = np.array([[means.get(name, 0)] for name in names], np.float32)

    features = ranker.features(user, items)
    scores = ranker.network.score(features)
    gains = np.empty((len(_ABLATED_GROUPS), len(items)), np.float32)
    for row, group in enumerate(_ABLATED_GROUPS):
        ablated = np.where(np.isin(names, group)[:, None], ordinary, features)
        gains[row] = np.maximum(scores - ranker.network.score(ablated), 0)

    is_popular = (features > ordinary)[np.isin(names, _POPULARITY_FEATURES)].sum(0) > 0
    return gains, is_popular
