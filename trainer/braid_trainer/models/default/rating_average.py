"""The average of a chain's predictions, as one pair of vectors for each user and item.

The factors turn slowly as the chain runs, so the product of their overall means loses what each
sample knew. Means are therefore taken over short stretches, and the average of the stretches'
products is compressed by a singular value decomposition.
"""

from dataclasses import dataclass

import numpy as np

from braid.arrays import Array, Matrix, Vector
from braid_trainer.models.default.rating_regression import BIASES

Stretches = list[Matrix]
"""One table's mean over each stretch of sweeps."""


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
