"""How good a list is. `hits` marks its relevant places; `wanted` counts the relevant items."""

import numpy as np

from braid.arrays import Mask


def ndcg(hits: Mask, wanted: int, depth: int) -> float:
    discounts = 1 / np.log2(np.arange(2, depth + 2))
    return float(discounts[np.flatnonzero(hits[:depth])].sum() / discounts[:wanted].sum())


def recall(hits: Mask, wanted: int, depth: int) -> float:
    return int(hits[:depth].sum()) / wanted
