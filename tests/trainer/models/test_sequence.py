from dataclasses import astuple

import numpy as np
import pytest

from braid.arrays import CSRMatrix
from braid_trainer.models.default.sequence import Sequences, fit_sequence

SECOND = 10**6
ITEMS = 40


def sequences_of(histories, types=None, times=None):
    items = np.concatenate([np.empty(0), *histories]).astype(np.int32)
    return Sequences(
        np.cumsum([0, *map(len, histories)]),
        items,
        np.zeros_like(items) if types is None else np.ravel(types).astype(np.int32),
        np.arange(len(items)) * SECOND if times is None else np.ravel(times),
    )


def no_content(items=ITEMS):
    return CSRMatrix.ones([np.empty(0, np.int32)] * items)


def logits(model, history, types=None, times=None):
    types = np.zeros(len(history), np.int32) if types is None else np.array(types)
    times = np.arange(len(history)) * SECOND if times is None else np.array(times)
    query = model.encode(model.item_vectors[history], types, times)
    return model.item_vectors @ query + model.item_bias


def walks(users, seed=0):
    """Simulated users who each go five steps along a ring of items."""
    firsts = np.random.default_rng(seed).integers(ITEMS, size=users)
    return list((firsts[:, None] + np.arange(5)) % ITEMS)


@pytest.fixture(scope="module")
def ring():
    return fit_sequence(sequences_of(walks(300)), no_content(), seed=0)


def test_a_planted_order_is_recovered(ring):
    predicted = [logits(ring, [item]).argmax() for item in range(ITEMS)]
    assert predicted == [(item + 1) % ITEMS for item in range(ITEMS)]


def test_the_same_data_and_seed_give_the_same_model(ring):
    again = fit_sequence(sequences_of(walks(300)), no_content(), seed=0)
    np.testing.assert_equal(astuple(again), astuple(ring))
