"""What MR3 derives from the trust network before any fitting: the paper's W, S and C."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.stats import rankdata

from braid.arrays import Array, CSRMatrix, Vector
from braid.kernels.papers.bilinear import edge_dot_products

_PAGERANK_DAMPING = 0.85
_PAGERANK_STEPS = 50


def pagerank(trust: CSRMatrix) -> Array:
    """Return each user's PageRank. Users who trust nobody pass theirs on to everyone."""
    user_count = trust.height
    incoming = trust.csr(user_count).T.astype(np.float64)
    out_degrees = np.maximum(trust.lengths, 1)

    ranks = np.full(user_count, 1 / user_count)
    for _ in range(_PAGERANK_STEPS):
        ranks = _PAGERANK_DAMPING * (incoming @ (ranks / out_degrees))
        ranks += (1 - ranks.sum()) / user_count
    return ranks


def reputations(trust: CSRMatrix) -> Vector:
    """Return W, which is 1 / (1 + log of each user's position by PageRank). Ties are averaged."""
    positions = rankdata(-pagerank(trust))
    weights: Vector = 1 / (1 + np.log(positions, dtype=np.float32))
    return weights


def trust_values(out_degrees: Array | float, in_degrees: Array) -> Vector:
    """Return C (Eq. 10) for links, given the truster's out-degree and the trustee's in-degree."""
    values: Vector = np.sqrt(in_degrees / (out_degrees + in_degrees), dtype=np.float32)
    return values


@dataclass(frozen=True)
class Social:
    """The targets and the weights of the social term."""

    similarities: CSRMatrix
    """S (Eq. 4): the cosine of two users' ratings, on each trust link where both have some."""
    link_weights: Vector
    """C for each of those links, or 1 in a model without trust values."""
    new_link_weights: Vector
    """The weight of a new link to each user, from a user who trusts a typical number of others."""

    @classmethod
    def of(
        cls, trust: CSRMatrix, ratings: CSRMatrix, item_count: int, with_trust_values: bool
    ) -> Self:
        norms = np.sqrt(np.bincount(ratings.owners, ratings.values**2, ratings.height))
        links = trust.where(norms[trust.owners] * norms[trust.indices] > 0)
        dot_products = edge_dot_products(links, ratings, item_count)
        cosines = dot_products / norms[links.owners] / norms[links.indices]
        similarities = links._replace(values=cosines.astype(np.float32))
        if not with_trust_values:
            return cls(similarities, np.ones_like(links.values), np.ones(trust.height, np.float32))

        out_degrees = trust.lengths
        in_degrees = np.bincount(trust.indices, minlength=trust.height)
        typical_out_degree = float(np.median(out_degrees[out_degrees > 0]))
        return cls(
            similarities,
            link_weights=trust_values(out_degrees[links.owners], in_degrees[links.indices]),
            new_link_weights=trust_values(typical_out_degree, in_degrees + 1),
        )
