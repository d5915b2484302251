"""The ranking head's factors: implicit-feedback ALS on a stacked matrix.

Under the users' rows goes a row for each word, tag and link neighbourhood, so these pull items
together as users do; beside the items' columns goes a column for each trusted user. An item without
feedback is solved from its content rows alone, since having none is no sign of dislike.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from braid.arrays import Mask, Matrix, Rows
from braid.entries import Entries
from braid.kernels.least_squares import eigenbasis
from braid.snapshot.head import Head, Side, Term
from braid.snapshot.sources import Source
from braid_trainer import als
from braid_trainer.executor import Executor
from braid_trainer.training_set import TrainingSet

SOURCES: dict[str, Source] = {
    "text": "text",
    "tags": "tags",
    "links": "neighbourhood",
    "reviews": "review text",
    "trust": "circle",
}
_FINAL_STEPS = 12
_FADE = 0

Recipe = Mapping[str, float]
"""The settings `confidence`, `regularisation` and `content`, and each source's weight."""


class Link(NamedTuple):
    """A sparse matrix that ties a side's rows to the rows of a table, and its transpose."""

    rows: Rows
    columns: Rows

    @classmethod
    def of(cls, rows: Rows, width: int) -> Self:
        return cls(rows, Rows.of(rows.csr(width).T))

    @classmethod
    def shared(cls, rows: Rows) -> "Link":
        """Without the columns that only one row has: they tie nothing together."""
        counts = np.bincount(rows.indices)
        kept = rows.where(counts[rows.indices] > 1) if rows.height > _SMALL else rows
        return cls.of(kept, kept.indices.max(initial=-1) + 1)


_SMALL = 2000  # in so small a catalogue, a word of one item may be all that a new one shares


@dataclass(frozen=True)
class Stack:
    """The matrices of one training set, which every recipe uses."""

    feedback: Link
    """Users by items."""
    content: dict[str, Link]
    """Items by features."""
    trust: Link | None
    warm: Mask

    @classmethod
    def of(cls, data: TrainingSet) -> Self:
        feedback = Link.of(data.users("interest"), data.item_count)
        content = {name: data.items(source) for name, source in SOURCES.items() if name != "trust"}
        if not len(data.content.links.indices):
            del content["links"]
        links = {name: Link.shared(rows) for name, rows in content.items() if len(rows.indices)}
        trust = Link.of(data.users("circle"), data.user_count) if len(data.trust.indices) else None
        links = {name: link for name, link in links.items() if len(link.rows.indices)}
        return cls(feedback, links, trust, feedback.columns.lengths > 0)

    @property
    def size(self) -> int:
        links = [self.feedback, self.trust, *self.content.values()]
        return sum(len(link.rows.indices) for link in links if link)

    @property
    def sources(self) -> list[str]:
        return [*self.content, *(["trust"] if self.trust else [])]


def _term(source: Source, confidence: float, weight: float = 1) -> Term:
    return Term(source, (0, weight * confidence), (weight, weight * confidence))


class _Fit:
    """The tables of one fit, and the half steps that improve them."""

    def __init__(self, stack: Stack, recipe: Recipe, size: int, seed: int, on: Executor) -> None:
        self.stack, self.recipe, self.on = stack, recipe, on
        self.ridge = recipe["regularisation"] * np.eye(size, dtype=np.float32)
        self.weights = {name: recipe[name] for name in stack.sources}
        self.content = {name: link for name, link in stack.content.items() if self.weights[name]}
        self.trusting = stack.trust if self.weights.get("trust") else None
        self.liking = _term("interest", recipe["confidence"])
        self.terms = {
            name: _term(SOURCES[name], recipe["content"], weight)
            for name, weight in self.weights.items()
        }

        def zeros(rows: Rows) -> Matrix:
            return np.zeros((rows.height, size), np.float32)

        shape = (len(stack.warm), size)
        self.items = np.random.default_rng(seed).standard_normal(shape, np.float32) * np.float32(0.1)
        self.users = zeros(stack.feedback.rows)
        self.trusted = zeros(self.trusting.columns) if self.trusting else self.users[:0]
        self.features = {name: zeros(link.columns) for name, link in self.content.items()}

        user_parts = [(Entries.of(stack.feedback.rows, self.liking), len(self.items))]
        if self.trusting:
            user_parts.append((Entries.of(self.trusting.rows, self.terms["trust"]), 0))
        self.user_entries = Entries.joined(user_parts)
        self.groups = [np.flatnonzero(stack.warm), np.flatnonzero(~stack.warm)]
        self.item_entries = [self._item_entries(keys) for keys in self.groups]
        self.columns = {
            name: Entries.of(link.columns, _term(SOURCES[name], recipe["content"]))
            for name, link in [*self.content.items(), ("trust", self.trusting)]
            if link
        }

    def _item_entries(self, keys: np.ndarray, feedback: bool = True) -> Entries:
        parts = [
            (Entries.of(link.rows.take(keys), self.terms[name]), link.columns.height)
            for name, link in self.content.items()
        ]
        if feedback:
            parts.append((Entries.of(self.stack.feedback.columns.take(keys), self.liking), 0))
        return Entries.joined(parts, len(keys))

    def user_shared(self) -> Matrix:
        shared = self.ridge + als.gram(self.on, self.items[self.groups[0]])
        return shared + self.weights.get("trust", 0) * als.gram(self.on, self.trusted)

    def content_gram(self) -> Matrix:
        grams = (self.weights[n] * als.gram(self.on, table) for n, table in self.features.items())
        return sum(grams, np.zeros_like(self.ridge))

    def solve_users(self, steps: int) -> None:
        table = np.concatenate([self.items, self.trusted])
        shared = self.user_shared()
        self.users = als.solve(self.on, self.user_entries, table, shared, self.users, steps=steps)

    def solve_features(self, steps: int) -> None:
        if self.content:
            shared = self.ridge + als.gram(self.on, self.items)
            for name, start in self.features.items():
                entries = self.columns[name]
                self.features[name] = als.solve(self.on, entries, self.items, shared, start, None, steps)

    def solve_items(self, steps: int) -> None:
        by_content = self.ridge + self.content_gram()
        by_users = als.gram(self.on, self.users)
        table = np.concatenate([*self.features.values(), self.users])
        shared = (by_content + by_users, by_content)
        for keys, entries, matrix in zip(self.groups, self.item_entries, shared, strict=True):
            if len(keys):
                self.items[keys] = als.solve(self.on, entries, table, matrix, self.items[keys], None, steps)
        if self.trusting:
            entries, matrix = self.columns["trust"], self.ridge + by_users
            self.trusted = als.solve(self.on, entries, self.users, matrix, self.trusted, None, steps)

    def head(self) -> Head:
        """In the eigenbasis of the users' shared matrix, where solving a user rotates nothing."""
        precision, basis = eigenbasis(self.user_shared())

        def turned(table: Matrix) -> Matrix:
            return als.rotate(self.on, table, basis)

        users = turned(self.users)
        if self.trusting:
            trust = replace(self.terms["trust"], table=turned(self.trusted))
        else:  # nothing was learned of trust, so lean towards those whom a user trusts
            trust = Term("trust", (0, 0), (self.recipe["confidence"] / 4, 0), users)
        content = [replace(self.terms[n], table=turned(t)) for n, t in self.features.items()]
        return Head(
            Side(users, precision, (self.liking, trust)),
            Side(
                turned(self.items),
                self.ridge.diagonal().copy(),
                (self.liking, *content),
                gram=basis.T @ self.content_gram() @ basis,
                feedback_gram=als.gram(self.on, users),
                fade=_FADE,
            ),
        )


def fit_factors(
    stack: Stack,
    recipe: Recipe,
    factors: int,
    sweeps: int,
    seed: int,
    executor: Executor,
    progress: Callable[[float], None] = lambda fraction: None,
) -> Head:
    fit = _Fit(stack, recipe, factors, seed, executor)
    for sweep in range(sweeps):
        progress(sweep / sweeps)
        fit.solve_users(2)
        fit.solve_features(2)
        fit.solve_items(2 if sweep + 1 < sweeps else _FINAL_STEPS)
    fit.solve_users(_FINAL_STEPS)
    return fit.head()
