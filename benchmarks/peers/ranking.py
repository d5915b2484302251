"""The peers that rank items.

Each function here fits one peer with several settings in turn. For each it yields a description,
and a function that takes some users and returns a row of scores over all items for each.
"""

# Each scorer is used before its generator moves on, so it may refer to loop variables.
# ruff: noqa: B023

from collections.abc import Callable, Iterator

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from lightfm import LightFM
from scipy import linalg, sparse
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize

from benchmarks.cases import Case
from benchmarks.peers.content import item_features, minilm_embeddings
from braid.arrays import Array, Indices
from braid.times import SECOND

Trials = Iterator[tuple[str, Callable[[Indices], Array]]]

DAY = 86_400 * SECOND
EASE_MAX_ITEMS = 8000
"""EASE inverts a dense matrix, so it ranks only this many of the most popular items."""


def _same_for_all(scores: Array) -> Callable[[Indices], Array]:
    return lambda users: np.tile(scores, (len(users), 1))


def popular(case: Case) -> Trials:
    """Score an item by its number of users."""
    yield "", _same_for_all(case.seen.getnnz(0))


def trending(case: Case) -> Trials:
    """Score an item by its number of events, each of which decays with its age."""
    days_old = (case.train["time"].max() - case.train["time"]) / DAY
    for half_life in (1, 3, 7, 30):
        weights = 0.5 ** (days_old / half_life)
        scores = np.bincount(case.train["item"], weights, len(case.data.items))
        yield f"half-life {half_life} days", _same_for_all(scores)


def tfidf_content(case: Case) -> Trials:
    """Score an item by the cosine similarity of its content to the user's history."""
    for weight in (0.6, 1, 4):
        features = item_features(case, weight)
        yield (
            f"words weigh {weight}",
            lambda users: (case.seen[users] @ features).toarray() @ features.T,
        )


def minilm(case: Case) -> Trials:
    """Score an item by the cosine similarity of its text's embedding to the user's history."""
    plain = minilm_embeddings(case)
    centred = normalize(plain - plain.mean(axis=0))
    whitened = normalize(PCA(128, whiten=True, random_state=0).fit_transform(plain))
    for setting, vectors in {"plain": plain, "centred": centred, "whitened": whitened}.items():
        yield setting, lambda users: case.seen[users] @ vectors @ vectors.T


def rp3beta(case: Case) -> Trials:
    """Score an item by a random walk of three steps from the user, penalised by its popularity."""
    user_to_item = normalize(case.seen, "l1")
    item_to_user = normalize(case.seen.T, "l1")
    popularity = np.maximum(case.seen.getnnz(0), 1)

    for alpha, beta in ((1, 0), (1, 0.3), (0.6, 0.3), (0.6, 0.6)):
        second_step = item_to_user.power(alpha)
        third_step = user_to_item.power(alpha)

        def score(users: Indices) -> Array:
            return (case.seen[users] @ second_step @ third_step).toarray() / popularity**beta

        yield f"alpha {alpha}, beta {beta}", score


def ease(case: Case) -> Trials:
    """Score an item by a ridge regression on the other items that the user has."""
    top_items = np.argsort(-case.seen.getnnz(0))[:EASE_MAX_ITEMS]
    seen = case.seen[:, top_items]
    gram = (seen.T @ seen).toarray()

    for penalty in (50, 300):
        ridge = penalty * np.eye(len(top_items), dtype=np.float32)
        weights = linalg.inv(gram + ridge, assume_a="pos")
        # The diagonal is left as it is, since it only scores items that the user has already.
        weights = np.ascontiguousarray(weights / -weights.diagonal())

        def score(users: Indices) -> Array:
            scores = np.full((len(users), len(case.data.items)), -1, np.float32)
            scores[:, top_items] = seen[users] @ weights
            return scores

        yield f"penalty {penalty}", score


def implicit_als(case: Case) -> Trials:
    """Use implicit's ALS, with a confidence that grows with the log of an event's weight."""
    train = case.train
    amounts = np.log2(1 + train["weight"])
    amounts /= amounts.mean()
    confidence = sparse.csr_matrix((amounts, (train["user"], train["item"])), case.shape)

    for factors, penalty, alpha in ((64, 30, 3), (128, 100, 10), (192, 100, 30), (192, 100, 100)):
        model = AlternatingLeastSquares(factors, penalty, alpha, num_threads=1, random_state=0)
        model.fit(confidence, show_progress=False)
        yield (
            f"{factors} factors, penalty {penalty}, alpha {alpha}",
            lambda users: model.user_factors[users] @ model.item_factors.T,
        )


def lightfm_hybrid(case: Case) -> Trials:
    """Use LightFM with the items' content, and with their ids unless the tested items are cold."""
    features = item_features(case)
    if case.split != "cold":
        ids = sparse.eye(len(case.data.items))
        features = sparse.hstack([ids, features], "csr", np.float32)

    model = LightFM(32, loss="warp", random_state=0)
    for epochs in (5, 10, 15):
        model.fit_partial(case.seen, item_features=features, epochs=5)
        biases, items = model.get_item_representations(features)
        yield f"{epochs} epochs", lambda users: model.user_embeddings[users] @ items.T + biases
