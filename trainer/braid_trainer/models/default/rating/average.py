"""The average of a chain's predictions, as one pair of vectors for each user and item.

The factors turn slowly as the chain runs, so the product of their overall means loses what each
sample knew. Means are therefore taken over short stretches, and the average of the stretches'
products is compressed by a singular value decomposition.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from braid.arrays import Array, Matrix, Vector
from braid_trainer.models.contract import Run
from braid_trainer.models.default.rating.chain import Chain
from braid_trainer.models.default.rating.regression import BIASES

_BURN_IN, _MOST_BURN_IN = 0.3, 40
_STRETCH, _MOST_STRETCHES = 12, 8

Stretches = list[Matrix]
"""One table's mean over each stretch of sweeps."""


class Samples(NamedTuple):
    users: Stretches
    items: Stretches
    user_effects: list[Stretches]
    item_effects: list[Stretches]
    newcomer_effects: list[Stretches]
    cutpoints: Vector
    noise: float
    doubt: float
    """The posterior variance of a usual score."""

    @classmethod
    def drawn(cls, chain: Chain, sweeps: int, run: Run) -> Self:
        priors = chain.users.prior, chain.items.prior, chain.newcomers

        def tables() -> list[Matrix]:
            effects = [table for prior in priors for table in prior.effects]
            return [
                table[:, : chain.width]
                for table in (chain.users.means, chain.items.means, *effects)
            ]

        burn_in = min(int(_BURN_IN * sweeps), _MOST_BURN_IN)
        count = int(np.clip((sweeps - burn_in) // _STRETCH, 1, _MOST_STRETCHES))
        stretch = np.arange(sweeps - burn_in) * count // (sweeps - burn_in)
        sums = [np.zeros((count, *table.shape), np.float32) for table in tables()]
        cutpoints, noises, probed = [], [], []
        for sweep in range(sweeps):
            run.progress(sweep / sweeps, "sampling the rating head")
            chain.sweep(sweep, run.executor)
            if sweep >= burn_in:
                for total, table in zip(sums, tables(), strict=True):
                    total[stretch[sweep - burn_in]] += table
                cutpoints.append(chain.cutpoints)
                noises.append(chain.noise)
                probed.append(chain.probed)
        for total in sums:
            total /= np.bincount(stretch)[:, None, None]
        users, items, *effects = map(list, sums)
        of_users, of_items, of_new = ([effects.pop(0) for _ in prior.groups] for prior in priors)
        noise, doubt = float(np.mean(noises)), float(np.var(probed, axis=0).mean())
        mean_cutpoints = np.mean(cutpoints, axis=0).astype(np.float32)
        return cls(users, items, of_users, of_items, of_new, mean_cutpoints, noise, doubt)


def _factors(stretches: Stretches) -> Matrix:
    return np.hstack([each[:, BIASES:] for each in stretches])


def _root(stretches: Stretches, counts: Array) -> Array:
    """A square root of the factors' second moments over the ratings."""
    weighted = _factors(stretches) * np.sqrt(counts / counts.sum(), dtype=np.float32)[:, None]
    values, vectors = np.linalg.eigh((weighted.T @ weighted).astype(np.float64))
    root: Array = vectors * np.sqrt(np.maximum(values, values[-1] * 1e-6 + 1e-12))
    return root


@dataclass(frozen=True)
class Compression:
    """Takes one side's tables from the stretches' axes to the published ones."""

    projection: Matrix
    stretches: int

    @classmethod
    def pair(
        cls, users: Stretches, items: Stretches, counts: tuple[Array, Array], rank: int
    ) -> tuple["Compression", "Compression"]:
        """For users and for items, who weigh as much as their `counts` of ratings."""
        user_root, item_root = _root(users, counts[0]), _root(items, counts[1])
        left, values, right = np.linalg.svd(user_root.T @ item_root)
        scale = (values[:rank] * len(users)) ** -0.5
        for_users = (item_root @ right[:rank].T * scale).astype(np.float32)
        for_items = (user_root @ left[:, :rank] * scale).astype(np.float32)
        return cls(for_users, len(users)), cls(for_items, len(users))

    def table(self, stretches: Stretches) -> Matrix:
        biases = np.mean([each[:, :BIASES] for each in stretches], axis=0)
        return np.hstack([biases, _factors(stretches) @ self.projection])

    def variances(self, variances: Vector) -> Vector:
        """Of a row's offset, given those on the chain's axes."""
        by_stretch = self.projection.reshape(self.stretches, -1, self.projection.shape[1])
        factors = variances[BIASES : BIASES + by_stretch.shape[1]] @ (by_stretch**2).sum(axis=0)
        return np.concatenate([variances[:BIASES], factors * self.stretches])
