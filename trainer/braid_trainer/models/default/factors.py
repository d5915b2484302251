"""The ranking head's factors: implicit-feedback ALS on a stacked matrix.

Under the users' rows goes a row for each word, tag and link neighbourhood, so these pull items
together as users do; beside the items' columns goes a column for each trusted user. An item without
feedback is solved from its content rows alone, since having none is no sign of dislike.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from braid.arrays import Array, CSRMatrix, Matrix
from braid.kernels.least_squares import eigenbasis
from braid.model.entries import Entries
from braid.model.head import Head, Side, Term
from braid.model.sources import SourceName
from braid_trainer import als
from braid_trainer.executor import Executor
from braid_trainer.models.default.matrices import CONTENT_SOURCES, Matrices
from braid_trainer.models.search import Hyperparameters

_STEPS, _LAST_STEPS = 3, 8
_SCANNED = 128  # the blend ranks as well from a shortlist by these as by all
_SHRINKAGE = 2


def _term(source: SourceName, confidence: float, weight: float = 1) -> Term:
    return Term(source, (0, weight * confidence), (weight, weight * confidence))


def _liking(matrices: Matrices, hyperparameters: Hyperparameters) -> tuple[Term, Term]:
    """The users' and the items' term. Damping keeps the mean confidence as it is."""
    by_user, by_item = matrices.feedback
    keen, popular = hyperparameters["user_damping"], hyperparameters["item_damping"]
    users, items = by_user.damped(keen), by_item.damped(popular)
    total = users.repeat(by_user.lengths) @ items[by_user.indices]
    level = np.float32((len(by_user.indices) + 1) / (total + 1))
    term = _term("interest", hyperparameters["confidence"])
    return (
        replace(term, column_weights=items * level, damping=keen),
        replace(term, column_weights=users * level, damping=popular),
    )


class _Fit:
    """The tables of one fit, and the half steps that improve them."""

    def __init__(
        self,
        matrices: Matrices,
        hyperparameters: Hyperparameters,
        size: int,
        seed: int,
        on: Executor,
    ) -> None:
        self.hyperparameters, self.on, self.steps, self.stride = hyperparameters, on, _STEPS, 1.0
        self.ridge: Matrix = hyperparameters["regularisation"] * np.eye(size, dtype=np.float32)
        content = {name: ties for name, ties in matrices.content.items() if hyperparameters[name]}
        self.terms = {
            n: _term(CONTENT_SOURCES[n], hyperparameters["content"], hyperparameters[n])
            for n in content
        }
        self.user_liking, self.item_liking = _liking(matrices, hyperparameters)
        self.warm, self.cold = (
            np.flatnonzero(matrices.has_feedback),
            np.flatnonzero(~matrices.has_feedback),
        )

        def zeros(rows: CSRMatrix) -> Matrix:
            return np.zeros((rows.height, size), np.float32)

        def item_entries(keys: Array) -> Entries:
            parts = [(ties, self.terms[name]) for name, ties in content.items()]
            taken = [(Entries.of(t.rows.take(keys), term), t.columns.height) for t, term in parts]
            liked = Entries.of(matrices.feedback.columns.take(keys), self.item_liking)
            return Entries.joined([*taken, (liked, 0)])

        # Words and trusted users are solved as if their source had weight 1: it cancels there.
        plain = _term("text", hyperparameters["content"])
        random = np.random.default_rng(seed)
        self.items = random.standard_normal((len(matrices.has_feedback), size), np.float32)
        self.items /= 10
        self.warm_entries, self.cold_entries = item_entries(self.warm), item_entries(self.cold)
        self.features = {name: zeros(ties.columns) for name, ties in content.items()}
        self.feature_entries = {n: Entries.of(ties.columns, plain) for n, ties in content.items()}
        self.users = zeros(matrices.feedback.rows)
        self.user_entries = Entries.of(matrices.feedback.rows, self.user_liking)
        self.trusted, self.trusting = self.users[:0], None
        if matrices.trust and hyperparameters["trust"]:
            self.trusting = _term("circle", hyperparameters["content"], hyperparameters["trust"])
            self.trusted, self.trusted_entries = (
                self.users,
                Entries.of(matrices.trust.columns, plain),
            )
            circles = Entries.of(matrices.trust.rows, self.trusting)
            self.user_entries = Entries.joined([(self.user_entries, len(self.items)), (circles, 0)])

    def _user_shared(self) -> Matrix:
        shared = self.ridge + als.gram(self.on, self.items[self.warm])
        return shared + np.float32(self.hyperparameters.get("trust", 0)) * als.gram(
            self.on, self.trusted
        )

    def _content_gram(self) -> Matrix:
        grams = (
            self.hyperparameters[n] * als.gram(self.on, table) for n, table in self.features.items()
        )
        return sum(grams, np.zeros_like(self.ridge))

    def _solve(self, entries: Entries, table: Matrix, shared: Matrix, start: Matrix) -> Matrix:
        return als.solve(self.on, entries, table, shared, start, None, self.steps, self.stride)

    def solve_users(self) -> None:
        table = np.concatenate([self.items, self.trusted])
        self.users = self._solve(self.user_entries, table, self._user_shared(), self.users)

    def solve_features(self) -> None:
        shared = self.ridge + als.gram(self.on, self.items) if self.features else self.ridge
        for name, entries in self.feature_entries.items():
            self.features[name] = self._solve(entries, self.items, shared, self.features[name])

    def solve_items(self) -> None:
        by_content, by_users = self.ridge + self._content_gram(), als.gram(self.on, self.users)
        table = np.concatenate([*self.features.values(), self.users])
        for keys, entries, shared, rows in (
            (self.warm, self.warm_entries, by_content + by_users, table),
            (self.cold, self.cold_entries, by_content, table[: len(table) - len(self.users)]),
        ):
            if len(keys):
                self.items[keys] = self._solve(entries, rows, shared, self.items[keys])
        if self.trusting:
            shared = self.ridge + by_users
            self.trusted = self._solve(self.trusted_entries, self.users, shared, self.trusted)

    def head(self) -> Head:
        """In the eigenbasis of the users' shared matrix, strongest first.

        There, solving a user rotates nothing, and the leading dimensions are enough to scan.
        """
        precision, basis = (part[..., ::-1].copy() for part in eigenbasis(self._user_shared()))

        def turned(table: Matrix) -> Matrix:
            return als.rotate(self.on, table, basis)

        users = turned(self.users)
        if self.trusting:
            trust = replace(self.trusting, table=turned(self.trusted))
        else:  # nothing was learned of trust, so lean towards those whom a user trusts
            trust = Term(
                "trust", (0, 0), (self.hyperparameters["confidence"] / 4, 0), users, damping=0.5
            )
        content = [replace(self.terms[n], table=turned(t)) for n, t in self.features.items()]
        items = Side(
            turned(self.items),
            self.ridge.diagonal().copy(),
            (self.item_liking, *content),
            gram=basis.T @ self._content_gram() @ basis,
            feedback_gram=als.gram(self.on, users),
            shrinkage=_SHRINKAGE,
        )
        return Head(
            Side(users, precision, (self.user_liking, trust)), items, indexed_factors=_SCANNED
        )


def fit_factors(
    matrices: Matrices,
    hyperparameters: Hyperparameters,
    factors: int,
    sweeps: int,
    seed: int,
    executor: Executor,
    progress: Callable[[float], None] = lambda fraction: None,
) -> Head:
    fit = _Fit(matrices, hyperparameters, factors, seed, executor)
    for sweep in range(sweeps):
        progress(sweep / sweeps)
        fit.stride = als.OVERSHOOT if sweep else 1
        fit.solve_users()
        fit.solve_features()
        if sweep + 1 == sweeps:  # so that a trained row is what solving it live would give
            fit.steps, fit.stride = _LAST_STEPS, 1
        fit.solve_items()
    fit.solve_users()
    return fit.head()
