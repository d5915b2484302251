"""Implicit-feedback ALS: the time to reach the loss that implicit has after its default 15 sweeps.

Both libraries start from the same vectors and use the same cores. Each takes whichever number of
conjugate-gradient steps gets it there soonest.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from implicit.cpu import _als as implicit_kernels

from benchmarks import results
from benchmarks.cases import load_case
from benchmarks.timing import median_seconds
from braid.arrays import CSRMatrix, Matrix
from braid.model.entries import Entries
from braid.model.head import Term
from braid.settings import Settings
from braid_trainer import als
from braid_trainer.executor import Executor, threads


class Weights(NamedTuple):
    confidence: float
    regularisation: float


WEIGHTS = {
    "citeulike-t": Weights(100, 100),
    "epinions": Weights(30, 100),
    "movielens-small": Weights(3, 30),
}
"""These are near the values at which implicit ranks best on each data set."""
DATA_SETS = list(WEIGHTS)
FACTORS = [64, 128]

IMPLICIT_SWEEPS = 15
IMPLICIT_STEPS = 3
MAX_SWEEPS = 40
STEP_CHOICES = (1, 2, 3)

Vectors = tuple[Matrix, Matrix]
"""The users' vectors and the items'."""
Solver = Callable[[int], Iterator[Vectors]]
"""Takes a number of conjugate-gradient steps, and yields the vectors after each sweep."""


def _solve(solver: Solver, steps: int, sweeps: int) -> Vectors:
    return next(islice(solver(steps), sweeps - 1, None))


class Problem:
    """One data set's objective and starting vectors, with a solver from each library."""

    def __init__(self, name: str, factors: int, executor: Executor, cores: int) -> None:
        self.confidence, self.regularisation = WEIGHTS[name]
        self.seen: Any = load_case(name).seen
        self.executor = executor
        self.cores = cores

        random = np.random.default_rng(0)
        user_count, item_count = self.seen.shape
        self.first_users = 0.01 * random.random((user_count, factors), np.float32)
        self.first_items = 0.01 * random.random((item_count, factors), np.float32)

    def by_implicit(self, steps: int) -> Iterator[Vectors]:
        """Make the same calls as implicit's `fit` does."""
        users = self.first_users.copy()
        items = self.first_items.copy()
        by_user = self.confidence * self.seen
        by_item = by_user.T.tocsr()
        solve = partial(implicit_kernels.least_squares_cg, num_threads=self.cores, cg_steps=steps)
        while True:
            solve(by_user, users, items, self.regularisation)
            solve(by_item, items, users, self.regularisation)
            yield users, items

    def by_braid(self, steps: int) -> Iterator[Vectors]:
        """Solve as the default model does, which over-relaxes every sweep after the first."""
        users = self.first_users
        items = self.first_items
        term = Term("interest", (0, self.confidence - 1), (0, self.confidence))
        by_user = Entries.of(CSRMatrix.of(self.seen), term)
        by_item = Entries.of(CSRMatrix.of(self.seen.T), term)
        ridge = self.regularisation * np.eye(users.shape[1], dtype=np.float32)

        def solve(entries: Entries, rows: Matrix, others: Matrix, relaxation: float) -> Matrix:
            shared = ridge + als.gram(self.executor, others)
            return als.solve(self.executor, entries, others, shared, rows, None, steps, relaxation)

        relaxation = 1.0
        while True:
            users = solve(by_user, users, items, relaxation)
            items = solve(by_item, items, users, relaxation)
            yield users, items
            relaxation = als.OVERSHOOT

    def loss(self, users: Matrix, items: Matrix) -> float:
        """Return the loss as implicit computes it."""
        by_user = self.confidence * self.seen
        return float(
            implicit_kernels.calculate_loss(by_user, users, items, self.regularisation, self.cores)
        )

    def time_to_reach(self, target_loss: float, solver: Solver) -> tuple[float, str]:
        """Return the median seconds at the best number of steps, and a description of that run."""
        timings = []
        for steps in STEP_CHOICES:
            for sweeps, vectors in enumerate(islice(solver(steps), MAX_SWEEPS), 1):
                if self.loss(*vectors) <= target_loss:
                    seconds = median_seconds(partial(_solve, solver, steps, sweeps))
                    timings.append((seconds, f"{sweeps} sweeps of {steps} steps"))
                    break
        return min(timings, default=(float("inf"), f"not reached in {MAX_SWEEPS} sweeps"))


def _compare(name: str, factors: int) -> results.Row:
    cores = Settings().threads
    with threads(cores) as executor:
        problem = Problem(name, factors, executor, cores)
        default_loss = problem.loss(*_solve(problem.by_implicit, IMPLICIT_STEPS, IMPLICIT_SWEEPS))
        # The order of the loss's sum differs between runs, so the target is a hair above it.
        target_loss = default_loss * (1 + 1e-6)
        braid_seconds, braid_run = problem.time_to_reach(target_loss, problem.by_braid)
        peer_seconds, peer_run = problem.time_to_reach(target_loss, problem.by_implicit)

    return results.Row(
        work=f"ALS to equal loss, `{name}`, {factors} factors",
        braid=f"{braid_seconds:.2f} s ({braid_run})",
        against=f"implicit: {peer_seconds:.2f} s ({peer_run})",
        ratio=peer_seconds / braid_seconds,
    )


def main(sets: list[str] = DATA_SETS, factors: list[int] = FACTORS) -> None:
    """Time ALS against implicit, to an equal loss."""
    results.report("als", (_compare(name, size) for name in sets for size in factors))
