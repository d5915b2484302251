"""Peers that rank. Each yields its settings in turn, with a function from users to scores."""

# Each function is used before its generator moves on, so it may refer to loop variables.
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

Trials = Iterator[tuple[str, Callable[[Indices], Array]]]

DAY = 86_400 * 10**6


def _same_for_all(scores: Array) -> Callable[[Indices], Array]:
    return lambda users: np.tile(scores, (len(users), 1))


def popular(case: Case) -> Trials:
    yield "", _same_for_all(case.seen.getnnz(0))


def trending(case: Case) -> Trials:
    days_old = (case.train["time"].max() - case.train["time"]) / DAY
    for half_life in (1, 3, 7, 30):
        scores = np.bincount(case.train["item"], 0.5 ** (days_old / half_life), case.shape[1])
        yield f"half-life {half_life} days", _same_for_all(scores)


def tfidf_content(case: Case) -> Trials:
    for weight in (0.6, 1, 4):
        features = item_features(case, weight)
        yield (
            f"words weigh {weight}",
            lambda users: (case.seen[users] @ features).toarray() @ features.T,
        )


def minilm(case: Case) -> Trials:
    plain = minilm_embeddings(case)
    centred = normalize(plain - plain.mean(axis=0))
    whitened = normalize(PCA(128, whiten=True, random_state=0).fit_transform(plain))
    for setting, vectors in {"plain": plain, "centred": centred, "whitened": whitened}.items():
        yield setting, lambda users: case.seen[users] @ vectors @ vectors.T


def rp3beta(case: Case) -> Trials:
    to_items, to_users = normalize(case.seen, "l1"), normalize(case.seen.T, "l1")
    popularity = np.maximum(case.seen.getnnz(0), 1)
    for alpha, beta in ((1, 0), (1, 0.3), (0.6, 0.3), (0.6, 0.6)):
        back, forth = to_users.power(alpha), to_items.power(alpha)
        yield (
            f"alpha {alpha}, beta {beta}",
            lambda users: (case.seen[users] @ back @ forth).toarray() / popularity**beta,
        )


def ease(case: Case) -> Trials:
    """Over the 8,000 most popular items, since it inverts a dense matrix."""
    top = np.argsort(-case.seen.getnnz(0))[:8000]
    seen = case.seen[:, top]
    gram = (seen.T @ seen).toarray()
    for penalty in (50, 300):
        weights = linalg.inv(gram + penalty * np.eye(len(top), dtype=np.float32), assume_a="pos")
        weights = np.ascontiguousarray(weights / -weights.diagonal())

        def score(users: Indices) -> Array:
            scores = np.full((len(users), case.shape[1]), -1, np.float32)
            scores[:, top] = seen[users] @ weights
            return scores

        yield f"penalty {penalty}", score


def implicit_als(case: Case) -> Trials:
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
    features = item_features(case)
    if case.split != "cold":
        features = sparse.hstack([sparse.eye(case.shape[1]), features], "csr", np.float32)
    model = LightFM(32, loss="warp", random_state=0)
    for epochs in (5, 10, 15):
        model.fit_partial(case.seen, item_features=features, epochs=5)
        biases, items = model.get_item_representations(features)
        yield f"{epochs} epochs", lambda users: model.user_embeddings[users] @ items.T + biases
