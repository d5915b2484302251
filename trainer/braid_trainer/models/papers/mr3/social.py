"""What the trust network gives before any fitting: W, S and C in the paper."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.stats import rankdata

from braid.arrays import Array, CSRMatrix, Vector
from braid.kernels.papers.bilinear import overlaps

_DAMPING, _PAGERANK_STEPS = 0.85, 50


def pagerank(trust: CSRMatrix) -> Array:
    """Those who trust nobody pass their rank on to everyone."""
    size, incoming = trust.height, trust.csr(trust.height).T.astype(np.float64)
    ranks = np.full(size, 1 / size)
    for _ in range(_PAGERANK_STEPS):
        ranks = _DAMPING * (incoming @ (ranks / np.maximum(trust.lengths, 1)))
        ranks += (1 - ranks.sum()) / size
    return ranks


def reputations(trust: CSRMatrix) -> Vector:
    """W: 1 / (1 + log of the user's place by PageRank). Equals share a place."""
    weights: Vector = 1 / (1 + np.log(rankdata(-pagerank(trust)), dtype=np.float32))
    return weights


def trust_values(out_degrees: Array | float, in_degrees: Array) -> Vector:
    """C (Eq. 10), from the truster's out-degree and the trusted user's in-degree."""
    values: Vector = np.sqrt(in_degrees / (out_degrees + in_degrees), dtype=np.float32)
    return values


@dataclass(frozen=True)
class Social:
    similarities: CSRMatrix
    """S (Eq. 4), on the links whose ends both have ratings: elsewhere it is 0 / 0."""
    strengths: Vector
    """C, or 1, for each of those links."""
    for_newcomers: Vector
    """The strength of a link to each user from a user who trusts as many as is usual."""

    @classmethod
    def of(cls, trust: CSRMatrix, ratings: CSRMatrix, item_count: int, valued: bool) -> Self:
        norms = np.sqrt(np.bincount(ratings.owners, ratings.values**2, ratings.height))
        links = trust.where(norms[trust.owners] * norms[trust.indices] > 0)
        cosines = overlaps(links, ratings, item_count) / norms[links.owners] / norms[links.indices]
        links = links._replace(values=cosines.astype(np.float32))
        if not valued:
            return cls(links, np.ones_like(links.values), np.ones(trust.height, np.float32))
        outs, ins = trust.lengths, np.bincount(trust.indices, minlength=trust.height)
        strengths = trust_values(outs[links.owners], ins[links.indices])
        return cls(links, strengths, trust_values(float(np.median(outs[outs > 0])), ins + 1))
