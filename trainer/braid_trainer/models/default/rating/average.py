"""The average of a chain's predictions, expressed as one vector for each user and each item.

The factors rotate slowly as the chain runs, so the product of their overall means would lose what
each sample knew. Means are therefore taken over short windows of sweeps. The average of the
windows' products is then compressed by a singular value decomposition.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from braid.arrays import Array, Matrix, Vector
from braid_trainer.models.contract import Run
from braid_trainer.models.default.rating.chain import Chain
from braid_trainer.models.default.rating.regression import BIAS_AXES

_BURN_IN_SHARE = 0.3
_MAX_BURN_IN_SWEEPS = 40
_SWEEPS_PER_WINDOW = 12
_MAX_WINDOWS = 8

WindowMeans = list[Matrix]
"""One table's mean over each window of sweeps."""


class Posterior(NamedTuple):
    """What is kept of a chain's samples after its burn-in."""

    users: WindowMeans
    items: WindowMeans
    user_effects: list[WindowMeans]
    item_effects: list[WindowMeans]
    new_item_effects: list[WindowMeans]
    """Each of these three has an entry for each group of features in one of the chain's priors."""
    cutpoints: Vector
    noise_variance: float
    score_variance: float
    """The posterior variance of a typical score."""


def run_chain(chain: Chain, sweeps: int, run: Run) -> Posterior:
    """Advance a new chain by `sweeps`, and return a summary of its samples."""
    burn_in = min(int(_BURN_IN_SHARE * sweeps), _MAX_BURN_IN_SWEEPS)
    sample_count = sweeps - burn_in
    window_count = int(np.clip(sample_count // _SWEEPS_PER_WINDOW, 1, _MAX_WINDOWS))
    window_of_sample = np.arange(sample_count) * window_count // sample_count

    totals = [np.zeros((window_count, *table.shape), np.float32) for table in _tables(chain)]
    cutpoints = []
    noise_variances = []
    probe_scores = []
    for sweep in range(sweeps):
        run.progress(sweep / sweeps, "sampling the rating head")
        chain.sweep(sweep, run.executor)
        if sweep < burn_in:
            continue

        for total, table in zip(totals, _tables(chain), strict=True):
            total[window_of_sample[sweep - burn_in]] += table
        cutpoints.append(chain.cutpoints)
        noise_variances.append(chain.noise_variance)
        probe_scores.append(chain.probe_scores)

    for total in totals:
        total /= np.bincount(window_of_sample)[:, None, None]

    means = (list(total) for total in totals)  # They come in the order of `_tables`.
    return Posterior(
        users=next(means),
        items=next(means),
        user_effects=[next(means) for _ in chain.users.prior.groups],
        item_effects=[next(means) for _ in chain.items.prior.groups],
        new_item_effects=[next(means) for _ in chain.new_item_prior.groups],
        cutpoints=np.mean(cutpoints, axis=0).astype(np.float32),
        noise_variance=float(np.mean(noise_variances)),
        score_variance=float(np.var(probe_scores, axis=0).mean()),
    )


def _tables(chain: Chain) -> list[Matrix]:
    """Return the chain's current tables that are averaged, without their padding."""
    tables = [
        chain.users.conditional_means,
        chain.items.conditional_means,
        *chain.users.prior.effects,
        *chain.items.prior.effects,
        *chain.new_item_prior.effects,
    ]
    return [table[:, : chain.width] for table in tables]


@dataclass(frozen=True)
class Compression:
    """A projection of one side's factors, from all the windows' axes to the published ones."""

    projection: Matrix
    window_count: int

    @classmethod
    def pair(
        cls,
        users: WindowMeans,
        items: WindowMeans,
        user_weights: Array,
        item_weights: Array,
        rank: int,
    ) -> tuple[Self, Self]:
        """Return the users' and the items' compression that best keep the average product.

        The error in a product counts as much as its user's weight times its item's.
        """
        window_count = len(users)
        user_root = _second_moment_root(users, user_weights)
        item_root = _second_moment_root(items, item_weights)
        left, singular_values, right = np.linalg.svd(user_root.T @ item_root)

        scale = (singular_values[:rank] * window_count) ** -0.5
        user_projection = (item_root @ right[:rank].T * scale).astype(np.float32)
        item_projection = (user_root @ left[:, :rank] * scale).astype(np.float32)
        return cls(user_projection, window_count), cls(item_projection, window_count)

    def table(self, windows: WindowMeans) -> Matrix:
        """Return a table on the published axes: its mean biases, then its projected factors."""
        biases = np.mean([window[:, :BIAS_AXES] for window in windows], axis=0)
        return np.hstack([biases, _stacked_factors(windows) @ self.projection])

    def variances(self, chain_variances: Vector) -> Vector:
        """Return the variances of a row's offset on the published axes, given the chain's."""
        by_window = self.projection.reshape(self.window_count, -1, self.projection.shape[1])
        factor_variances = chain_variances[BIAS_AXES : BIAS_AXES + by_window.shape[1]]
        projected = factor_variances @ (by_window**2).sum(axis=0)
        return np.concatenate([chain_variances[:BIAS_AXES], projected * self.window_count])


def _stacked_factors(windows: WindowMeans) -> Matrix:
    """Return the factors of all the windows side by side, without the biases."""
    return np.hstack([window[:, BIAS_AXES:] for window in windows])


def _second_moment_root(windows: WindowMeans, weights: Array) -> Array:
    """Return a square root of the stacked factors' weighted matrix of second moments."""
    root_weights = np.sqrt(weights / weights.sum(), dtype=np.float32)
    weighted = _stacked_factors(windows) * root_weights[:, None]
    values, vectors = np.linalg.eigh((weighted.T @ weighted).astype(np.float64))

    floor = values[-1] * 1e-6 + 1e-12  # Rounding can leave an eigenvalue at or below zero.
    root: Array = vectors * np.sqrt(np.maximum(values, floor))
    return root
