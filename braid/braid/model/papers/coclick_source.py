"""Co-clicks as an item source: positive pointwise mutual information with other items."""

import numpy as np

from braid.arrays import CSRMatrix
from braid.model.papers.coclicks import ppmi
from braid.model.sources.source import ItemBatch, Source


def _coclicks(batch: ItemBatch) -> CSRMatrix:
    users, positions = np.unique(batch.pairs["user"], return_inverse=True)
    ones = np.ones(len(positions), np.float32)
    clickers = batch.by_item(positions, ones, ones > 0)

    pairs = batch.records.pairs_of_users(users)
    pairs = pairs[pairs["item"] < batch.encoding.item_count]
    owners = users.searchsorted(pairs["user"])
    histories = CSRMatrix.grouped(owners, pairs["item"], np.ones(len(pairs)), len(users))
    return ppmi(clickers, histories, batch.keys, batch.encoding.user_counts)


COCLICKS = Source("coclicks", _coclicks)
