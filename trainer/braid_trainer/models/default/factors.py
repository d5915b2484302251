"""The ranking head's factors: implicit-feedback ALS on a stacked matrix.

Under the users' rows goes a row for each content feature (a word, a tag or a link neighbourhood),
so these pull items together as users do. Beside the items' columns goes a column for each trusted
user. A cold item, which has no feedback, is solved from its content rows alone, since having none
is no sign of dislike. An item with no entries at all, such as a retired one, has a vector of zeros
and takes no part in the fit.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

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

_CONJUGATE_GRADIENT_STEPS = 3
_FINAL_CONJUGATE_GRADIENT_STEPS = 8
_INDEXED_FACTORS = 128  # Candidates that are found by so many rank as well as those found by all.
_ITEM_SHRINKAGE = 2  # users


class Vectors(NamedTuple):
    """The vectors of an earlier fit, from which to continue. New users and items have zeros."""

    users: Matrix
    items: Matrix


def _implicit_term(source: SourceName, confidence: float, weight: float = 1) -> Term:
    """Return the term in which an entry of value v has the confidence 1 + `confidence` v."""
    return Term(source, (0, weight * confidence), (weight, weight * confidence))


def _feedback_terms(matrices: Matrices, hyperparameters: Hyperparameters) -> tuple[Term, Term]:
    """Return the users' term and the items' term, damped in a way that keeps their mean weight."""
    by_user, by_item = matrices.feedback
    user_damping = hyperparameters["user_damping"]
    item_damping = hyperparameters["item_damping"]
    user_weights = by_user.damped(user_damping)
    item_weights = by_item.damped(item_damping)

    total_weight = user_weights.repeat(by_user.lengths) @ item_weights[by_user.indices]
    scale = np.float32((len(by_user.indices) + 1) / (total_weight + 1))
    term = _implicit_term("interest", hyperparameters["confidence"])
    return (
        replace(term, column_weights=item_weights * scale, damping=user_damping),
        replace(term, column_weights=user_weights * scale, damping=item_damping),
    )


class _Factorisation:
    """The tables of one fit, and the half steps that improve them."""

    def __init__(
        self,
        matrices: Matrices,
        hyperparameters: Hyperparameters,
        factors: int,
        seed: int,
        executor: Executor,
    ) -> None:
        self.hyperparameters = hyperparameters
        self.executor = executor
        self.steps = _CONJUGATE_GRADIENT_STEPS
        self.stride = 1.0
        self.ridge: Matrix = hyperparameters["regularisation"] * np.eye(factors, dtype=np.float32)
        self.user_term, self.item_term = _feedback_terms(matrices, hyperparameters)
        # Features and trusted users are solved as if their source had weight 1: it cancels there.
        self.unweighted_term = _implicit_term("text", hyperparameters["content"])

        has_entries = matrices.has_feedback.copy()
        for matrix in matrices.content.values():
            has_entries |= matrix.rows.lengths > 0
        self.item_keys = np.flatnonzero(has_entries)
        self.item_rows = (has_entries.cumsum() - 1).astype(np.int32)

        self._prepare_content(matrices)
        self._prepare_items(matrices, seed)
        self._prepare_users(matrices)

    def _zero_vectors(self, matrix: CSRMatrix) -> Matrix:
        return np.zeros((matrix.height, len(self.ridge)), np.float32)

    def _entries_on_items(self, matrix: CSRMatrix, term: Term) -> Entries:
        """Return the entries of a matrix whose columns are item keys, for the items' table."""
        entries = Entries.of(matrix, term)
        if len(self.item_keys) == len(self.item_rows):
            return entries
        return entries._replace(indices=self.item_rows[entries.indices])

    def _prepare_content(self, matrices: Matrices) -> None:
        self.content_terms: dict[str, Term] = {}
        self.features: dict[str, Matrix] = {}
        self.feature_entries: dict[str, Entries] = {}

        confidence = self.hyperparameters["content"]
        for name, matrix in matrices.content.items():
            if weight := self.hyperparameters[name]:
                self.content_terms[name] = _implicit_term(CONTENT_SOURCES[name], confidence, weight)
                self.features[name] = self._zero_vectors(matrix.columns)
                entries = self._entries_on_items(matrix.columns, self.unweighted_term)
                self.feature_entries[name] = entries

    def _prepare_items(self, matrices: Matrices, seed: int) -> None:
        shape = (len(self.item_keys), len(self.ridge))
        self.items = np.random.default_rng(seed).standard_normal(shape, np.float32)
        self.items /= 10

        is_warm = matrices.has_feedback[self.item_keys]
        self.warm_items = np.flatnonzero(is_warm)
        self.cold_items = np.flatnonzero(~is_warm)
        self.warm_entries = self._item_entries(matrices, self.item_keys[is_warm])
        self.cold_entries = self._item_entries(matrices, self.item_keys[~is_warm])

    def _item_entries(self, matrices: Matrices, items: Array) -> Entries:
        """Return some items' entries in the features' tables, stacked on the users' table."""
        parts = [
            (Entries.of(matrices.content[name].rows.take(items), term), len(self.features[name]))
            for name, term in self.content_terms.items()
        ]
        feedback = Entries.of(matrices.feedback.columns.take(items), self.item_term)
        return Entries.joined([*parts, (feedback, 0)])

    def _prepare_users(self, matrices: Matrices) -> None:
        self.users = self._zero_vectors(matrices.feedback.rows)
        self.user_entries = self._entries_on_items(matrices.feedback.rows, self.user_term)
        self.trusted = self.users[:0].copy()
        self.trust_term: Term | None = None

        if matrices.trust and (weight := self.hyperparameters["trust"]):
            self.trust_term = _implicit_term("circle", self.hyperparameters["content"], weight)
            self.trusted = np.zeros_like(self.users)
            self.trusted_entries = Entries.of(matrices.trust.columns, self.unweighted_term)
            circles = Entries.of(matrices.trust.rows, self.trust_term)
            self.user_entries = Entries.joined([(self.user_entries, len(self.items)), (circles, 0)])

    def _gram(self, table: Matrix) -> Matrix:
        return als.gram(self.executor, table)

    def _shared_by_users(self) -> Matrix:
        """Return the matrix that all users' normal equations have in common."""
        trust_weight = np.float32(self.hyperparameters.get("trust", 0))
        shared = self.ridge + self._gram(self.items[self.warm_items])
        return shared + trust_weight * self._gram(self.trusted)

    def _content_gram(self) -> Matrix:
        total = np.zeros_like(self.ridge)
        for name, table in self.features.items():
            total += self.hyperparameters[name] * self._gram(table)
        return total

    def _solve(self, entries: Entries, table: Matrix, shared: Matrix, rows: Matrix) -> Matrix:
        """Improve `rows` in place, and return them."""
        return als.solve(
            self.executor, entries, table, shared, rows, None, self.steps, self.stride, out=rows
        )

    def continue_from(self, start: Vectors) -> None:
        """Take over users and items, and solve the other tables, which follow from those.

        So it does not matter how the earlier fit numbered its words and tags.
        """
        self.users[:] = start.users
        self.items = start.items[self.item_keys]

        self.steps = _FINAL_CONJUGATE_GRADIENT_STEPS
        self.solve_features()
        self._solve_trusted(self._gram(self.users))
        self.steps = _CONJUGATE_GRADIENT_STEPS

    def solve_users(self) -> None:
        table = np.concatenate([self.items, self.trusted]) if self.trust_term else self.items
        self._solve(self.user_entries, table, self._shared_by_users(), self.users)

    def solve_features(self) -> None:
        if not self.features:
            return

        shared = self.ridge + self._gram(self.items)
        for name, entries in self.feature_entries.items():
            self._solve(entries, self.items, shared, self.features[name])

    def solve_items(self) -> None:
        """Solve the items, and the trusted users whose columns lie beside theirs."""
        shared_by_cold = self.ridge + self._content_gram()
        user_gram = self._gram(self.users)
        stacked = np.concatenate([*self.features.values(), self.users])
        features, self.users = np.split(stacked, [len(stacked) - len(self.users)])  # one copy

        for items, entries, table, shared in (
            (self.warm_items, self.warm_entries, stacked, shared_by_cold + user_gram),
            (self.cold_items, self.cold_entries, features, shared_by_cold),
        ):
            if len(items):
                self.items[items] = self._solve(entries, table, shared, self.items[items])
        self._solve_trusted(user_gram)

    def _solve_trusted(self, user_gram: Matrix) -> None:
        if self.trust_term:
            shared = self.ridge + user_gram
            self._solve(self.trusted_entries, self.users, shared, self.trusted)

    def head(self) -> Head:
        """Return the head in the eigenbasis of the users' shared matrix, strongest factor first.

        There, solving a user needs no rotation, and the leading factors are enough to scan.
        """
        eigenvalues, eigenvectors = eigenbasis(self._shared_by_users())
        precision = eigenvalues[::-1].copy()
        basis = eigenvectors[:, ::-1].copy()

        def rotated(table: Matrix) -> Matrix:
            return als.rotate(self.executor, table, basis)

        user_vectors = rotated(self.users)
        if self.trust_term:
            trust_term = replace(self.trust_term, table=rotated(self.trusted))
        else:
            # Nothing was learned about trust, so a user leans towards those whom they trust.
            target = self.hyperparameters["confidence"] / 4
            trust_term = Term("trust", (0, 0), (target, 0), user_vectors, damping=0.5)
        users = Side(user_vectors, precision, (self.user_term, trust_term))

        content_terms = [
            replace(term, table=rotated(self.features[name]))
            for name, term in self.content_terms.items()
        ]
        item_vectors = np.zeros((len(self.item_rows), len(basis)), np.float32)
        item_vectors[self.item_keys] = rotated(self.items)
        items = Side(
            item_vectors,
            self.ridge.diagonal().copy(),
            (self.item_term, *content_terms),
            gram=basis.T @ self._content_gram() @ basis,
            feedback_gram=self._gram(user_vectors),
            shrinkage=_ITEM_SHRINKAGE,
        )
        return Head(users, items, indexed_factors=_INDEXED_FACTORS)


def fit_factors(
    matrices: Matrices,
    hyperparameters: Hyperparameters,
    factors: int,
    sweeps: int,
    seed: int,
    executor: Executor,
    progress: Callable[[float], None] = lambda fraction: None,
    start: Vectors | None = None,
) -> Head:
    """Return the ranking head after so many sweeps over the users, features and items."""
    fit = _Factorisation(matrices, hyperparameters, factors, seed, executor)
    if start:
        fit.continue_from(start)

    for sweep in range(sweeps):
        progress(sweep / sweeps)
        fit.stride = als.OVERSHOOT if sweep else 1
        fit.solve_users()
        fit.solve_features()

        if sweep + 1 == sweeps:
            # The last rows are solved closely, so that they equal what folding in would give.
            fit.steps = _FINAL_CONJUGATE_GRADIENT_STEPS
            fit.stride = 1
        fit.solve_items()

    fit.solve_users()
    return fit.head()
