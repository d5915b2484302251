"""Implicit-feedback ALS: the time to reach the loss of implicit's 15 default sweeps.

Both sides start from the same vectors, use the same cores, and take whichever number of
conjugate-gradient steps gets them there soonest.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice, repeat
from typing import Any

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

# Confidence and regularisation, near those at which implicit ranks best on each set.
SETS = {"citeulike-t": (100, 100), "epinions": (30, 100), "movielens-small": (3, 30)}
SWEEPS, MOST_SWEEPS, STEPS = 15, 40, (1, 2, 3)

Sweeps = Iterator[tuple[Matrix, Matrix]]


def _after(method: Callable[[int], Sweeps], steps: int, sweeps: int) -> tuple[Matrix, Matrix]:
    return next(islice(method(steps), sweeps - 1, None))


class Problem:
    def __init__(self, name: str, factors: int, executor: Executor, cores: int) -> None:
        self.confidence, self.ridge = SETS[name]
        self.seen: Any = load_case(name).seen
        self.executor, self.cores = executor, cores
        random = np.random.default_rng(0)
        self.start = [0.01 * random.random((n, factors), np.float32) for n in self.seen.shape]

    def by_implicit(self, steps: int) -> Sweeps:
        """The calls that its `fit` makes."""
        users, items = (table.copy() for table in self.start)
        by_user = self.confidence * self.seen
        by_item = by_user.T.tocsr()
        solve = partial(implicit_kernels.least_squares_cg, num_threads=self.cores, cg_steps=steps)
        while True:
            solve(by_user, users, items, self.ridge)
            solve(by_item, items, users, self.ridge)
            yield users, items

    def by_braid(self, steps: int) -> Sweeps:
        users, items = self.start
        term = Term("interest", (0, self.confidence - 1), (0, self.confidence))
        by_user, by_item = (
            Entries.of(CSRMatrix.of(rows), term) for rows in (self.seen, self.seen.T)
        )
        ridge = self.ridge * np.eye(users.shape[1], dtype=np.float32)

        def solve(entries: Entries, rows: Matrix, table: Matrix, stride: float) -> Matrix:
            shared = ridge + als.gram(self.executor, table)
            return als.solve(self.executor, entries, table, shared, rows, None, steps, stride)

        for stride in chain([1.0], repeat(als.OVERSHOOT)):
            users = solve(by_user, users, items, stride)
            items = solve(by_item, items, users, stride)
            yield users, items

    def loss(self, users: Matrix, items: Matrix) -> float:
        """As implicit computes it."""
        by_user = self.confidence * self.seen
        return float(implicit_kernels.calculate_loss(by_user, users, items, self.ridge, self.cores))

    def seconds(self, method: Callable[[int], Sweeps], goal: float) -> tuple[float, str]:
        """The median time at the best number of steps, and that setting."""
        found = []
        for steps in STEPS:
            losses = (self.loss(*tables) for tables in islice(method(steps), MOST_SWEEPS))
            if sweeps := next((at for at, loss in enumerate(losses, 1) if loss <= goal), 0):
                seconds = median_seconds(partial(_after, method, steps, sweeps))
                found.append((seconds, f"{sweeps} sweeps of {steps} steps"))
        return min(found, default=(float("inf"), f"not reached in {MOST_SWEEPS} sweeps"))


def _row(name: str, factors: int) -> results.Row:
    cores = Settings().threads
    with threads(cores) as executor:
        problem = Problem(name, factors, executor, cores)
        # A hair above, since the sum's order differs between runs.
        goal = problem.loss(*_after(problem.by_implicit, 3, SWEEPS)) * (1 + 1e-6)
        ours, how = problem.seconds(problem.by_braid, goal)
        theirs, their_way = problem.seconds(problem.by_implicit, goal)
    work = f"ALS to equal loss, `{name}`, {factors} factors"
    return results.Row(
        work, f"{ours:.2f} s ({how})", f"implicit: {theirs:.2f} s ({their_way})", theirs / ours
    )


def main(sets: list[str] = list(SETS), factors: list[int] = [64, 128]) -> None:  # noqa: B006
    """ALS against implicit, to equal loss."""
    results.report("als", (_row(name, size) for name in sets for size in factors))
