"""Ranking metrics with binary relevance."""

import numpy as np

from braid.arrays import Array, Mask


def ndcg_of_ranks(ranks: Array, relevant_counts: Array, depth: int) -> Array:
    """Return each user's nDCG, given the ranks from 0 of all their relevant items, user by user."""
    discounts = np.append(1 / np.log2(np.arange(2, depth + 2)), 0)
    users = np.arange(len(relevant_counts)).repeat(relevant_counts)
    gains = np.bincount(users, discounts[np.minimum(ranks, depth)], len(relevant_counts))
    ideal_gains = discounts.cumsum()[np.clip(relevant_counts - 1, 0, depth)]
    ndcgs: Array = gains / ideal_gains
    return ndcgs


def ndcg(hits: Mask, relevant_count: int, depth: int) -> float:
    """Return the nDCG of one list, in which `hits` marks the relevant places."""
    ranks = np.full(relevant_count, depth)
    found = np.flatnonzero(hits)
    ranks[: len(found)] = found
    return float(ndcg_of_ranks(ranks, np.array([relevant_count]), depth)[0])


def recall(hits: Mask, relevant_count: int, depth: int) -> float:
    """Return the share of the relevant items that are in the first `depth` places of a list."""
    return int(hits[:depth].sum()) / relevant_count
