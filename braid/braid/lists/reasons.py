"""Reasons: what raises an item's score, and which of the user's own items it is related to.

A cause's gain is what the score loses when the cause's features are given the values of an
ordinary item. The gain of the user's history is then shared among its related items.
"""

from typing import NamedTuple

import numpy as np

from braid.arrays import Indices, Vector
from braid.lists.retrievers import retrieve
from braid.lists.strategies import Strategy
from braid.lists.strategies.attributes import ByAttributes
from braid.lists.strategies.departure import Departure
from braid.lists.strategies.personal import Personal, Together
from braid.lists.strategies.similar import Similar
from braid.model.features.history import history_of
from braid.model.loaded_model import LoadedModel
from braid.model.scoring import LoadedRanker
from braid.model.temporal import SUCCESSOR_TABLES
from braid.model.timeline import Timeline
from braid.model.user_state import UserState

_MAX_REASONS = 3
_MIN_SHARE = 0.02
_ORDINARY_ITEM_COUNT = 32
_POOR_RATING = 0.6  # of the top of the scale, unless the site's mean is lower

_MAX_RELATED_ITEMS = 15
_ITEMS_PER_RELATED_ITEM = 4  # In a small catalogue, an item is related to a quarter of the others.
_SHARPNESS = 3
"""The shares of related items follow this power of their similarity, so that the closest leads."""

_SOURCES = {"factor cosine": "feedback", "cooccurrence": "feedback", "title": "text"}
_EVEN_USER_COUNT = 3
"""The factors of an item with so many users come half from feedback and half from content."""


class Reason(NamedTuple):
    item: int | None
    source: str
    share: float


def reasons(strategy: Strategy, items: Indices) -> list[list[Reason]]:
    """Return, for each item, the largest shares of all that raises its score."""
    if isinstance(strategy, Similar):
        return [[Reason(strategy.item, "similarity", 1.0)] for _ in items]
    if isinstance(strategy, ByAttributes):
        popular_shares = np.exp(-np.maximum(strategy.log_lifts(items), 0)).tolist()
        return [
            _largest([Reason(None, "popularity", share), Reason(None, "attributes", 1 - share)])
            for share in popular_shares
        ]
    if isinstance(strategy, Departure):
        for_history = _personal_reasons(strategy.of_history, items)
        for_visit = _personal_reasons(strategy.of_visit, items)
        choices = zip(for_history, for_visit, strategy.follows_visit(items), strict=True)
        return [visit if follows_visit else history for history, visit, follows_visit in choices]
    if isinstance(strategy, Personal) and strategy.user.is_known:
        return _personal_reasons(strategy, items)
    return [[Reason(None, "popularity", 1.0)] for _ in items]


def _largest(gains: list[Reason]) -> list[Reason]:
    """Return the largest of some gains, each as its share of them all."""
    total = sum(gain.share for gain in gains)
    if not total:
        return [Reason(None, "filler", 1.0)]

    largest = sorted(gains, key=lambda gain: -gain.share)[:_MAX_REASONS]
    return [
        gain._replace(share=gain.share / total)
        for gain in largest
        if gain.share >= _MIN_SHARE * total
    ]


def _personal_reasons(strategy: Personal, items: Indices) -> list[list[Reason]]:
    scorer = strategy.scorer
    model = scorer.model
    user = strategy.user
    is_cart = isinstance(strategy, Together)
    ranker = scorer.together_ranker if is_cart else scorer.ranker

    def gains_for(someone: UserState) -> dict[str, Vector]:
        if ranker:
            return _ranker_gains(model, ranker, someone, items)
        return _factor_gains(model, someone, items)

    gains = gains_for(user)
    if len(user.batch.trust.indices):
        without_trust = gains_for(model.user_with(None, user.events, user.is_active))["taste"]
        gains["trust"] = np.maximum(gains["taste"] - without_trust, 0)
        gains["taste"] -= gains["trust"]

    found = []
    for position, item in enumerate(items[:, None]):
        own_gains = {cause: float(values[position]) for cause, values in gains.items()}
        named = _named_items(model, user, item, is_cart) if own_gains["taste"] else []
        if named:
            taste = own_gains.pop("taste")
            named = [reason._replace(share=reason.share * taste) for reason in named]
        found.append(_largest([*named, *(Reason(None, *gain) for gain in own_gains.items())]))
    return found


def _ordinary_items(model: LoadedModel) -> Indices:
    """Return a fixed sample of the items that have feedback, or of all if few have."""
    items = np.flatnonzero(model.snapshot.in_matrix)
    if len(items) < _ORDINARY_ITEM_COUNT:
        items = np.arange(len(model.snapshot.in_matrix))
    return items[:: max(len(items) // _ORDINARY_ITEM_COUNT, 1)].astype(np.int32)


def _ranker_gains(
    model: LoadedModel, ranker: LoadedRanker, user: UserState, items: Indices
) -> dict[str, Vector]:
    """Return what each cause adds to each item's score."""
    features = ranker.features(user, items)
    ordinary = np.median(ranker.features(user, _ordinary_items(model)), axis=1, keepdims=True)
    scores = ranker.network.score(features)
    causes = np.array(ranker.feature_set.causes)

    gains = {}
    for cause in sorted({"taste", *ranker.feature_set.causes} - {""}):
        is_ablated = (causes == cause)[:, None]
        if cause == "popularity":  # Being less liked than usual is no popularity, if it helps.
            is_ablated = is_ablated & (features > ordinary)
        ablated = np.where(is_ablated, ordinary, features)
        gains[cause] = np.maximum(scores - ranker.network.score(ablated), 0)
    return gains


def _factor_gains(model: LoadedModel, user: UserState, items: Indices) -> dict[str, Vector]:
    """Return the same for a model without a ranker, where a stranger's scores are popularity."""
    ordinary = _ordinary_items(model)

    def above_ordinary(someone: UserState) -> Vector:
        usual = np.median(model.factor_scores(someone, ordinary))
        return model.factor_scores(someone, items) - usual

    popularity = above_ordinary(model.user(None))
    taste = above_ordinary(user) - popularity
    return {"taste": np.maximum(taste, 0), "popularity": np.maximum(popularity, 0)}


def _nameable(model: LoadedModel, user: UserState) -> tuple[Indices, Vector]:
    """Return the items of the history that the user liked and that still exist, with weights."""
    items, weights = history_of(model, user)
    is_nameable = weights[:, 0] > 0
    if scale := model.snapshot.encoding.scale:
        ratings = user.pairs["rating"][user.pairs["item"].searchsorted(items)]
        is_nameable &= ~(ratings < min(scale.mean, _POOR_RATING * scale.high))

    records = map(model.state.item, items.tolist())
    is_nameable &= np.array([record.presence == "present" for record in records], np.bool_)
    return items[is_nameable], weights[is_nameable].sum(1)


def _named_items(model: LoadedModel, user: UserState, item: Indices, is_cart: bool) -> list[Reason]:
    """Return the user's items that are related to a listed one, with shares that sum to 1."""
    history, weights = user.derived(_nameable, model)
    similar = Similar(model, item)
    parts = similar.resemblance.parts(history)
    closeness = parts.sum(0)

    in_orders = np.zeros(len(history), np.float32)
    if is_cart:  # What goes with an item need not resemble it.
        in_orders = _shared_orders(model, history, item)
        closeness = np.maximum(closeness, 0) + in_orders
    else:
        closeness[closeness < _least_related_score(model, similar)] = 0
    closeness[history == item] = 0

    shares = weights * np.maximum(closeness, 0) ** _SHARPNESS
    best = [at for at in np.argsort(-shares, kind="stable")[:_MAX_REASONS] if shares[at] > 0]
    named = []
    for at in best:
        fewest_users = model.trained_user_counts(np.append(item, history[at])).min()
        own_parts = dict(zip(similar.resemblance.names, parts[:, at].tolist(), strict=True))
        source = "feedback" if in_orders[at] else _main_source(own_parts, fewest_users)
        named.append(Reason(int(history[at]), source, float(shares[at] / shares[best].sum())))
    return named


def _least_related_score(model: LoadedModel, similar: Similar) -> float:
    """Return the score of the last item that is still among the most similar ones."""
    count = min(_MAX_RELATED_ITEMS, model.state.item_count // _ITEMS_PER_RELATED_ITEM + 1)
    scores = np.sort(similar.scores(retrieve(similar, similar.others(), count)))
    return float(scores[-count:][0]) - 1e-6 if len(scores) else np.inf


def _shared_orders(model: LoadedModel, cart: Indices, item: Indices) -> Vector:
    """Return how much each of a cart's items is chosen together with a listed one."""
    shared = np.zeros(len(cart), np.float32)
    reranking = model.snapshot.reranking
    if reranking and reranking.temporal:
        values = np.empty((2 * len(SUCCESSOR_TABLES), 1), np.float32)
        for position, own in enumerate(cart[:, None]):
            alone = Timeline(own, np.zeros(1, np.int32), np.zeros(1, np.int64))
            model.successors.fill_roots(alone, item, values)
            shared[position] = max(values.max(), 0)
    return shared


def _main_source(parts: dict[str, float], user_count: int) -> str:
    """Return the source that makes most of a similarity between items of so many users."""
    totals = dict.fromkeys((_SOURCES.get(name, name) for name in parts), 0.0)
    for name, value in parts.items():
        if name == "factor cosine":
            value *= user_count / (user_count + _EVEN_USER_COUNT) / 2
        totals[_SOURCES.get(name, name)] += value
    return max(totals, key=totals.__getitem__)
