import numpy as np
import pytest
from scipy import sparse

from braid.arrays import CSRMatrix
from braid.model.papers import coclicks


def ppmi(clicked, items=None):
    """Return the dense rows of some or all items, given a dense matrix of users by items."""
    item_count = clicked.shape[1]
    items = np.array(range(item_count) if items is None else items, np.int32)
    users = CSRMatrix.of(sparse.csr_array(clicked.T[items]))
    histories = CSRMatrix.of(sparse.csr_array(clicked))
    click_counts = clicked.sum(axis=0).astype(np.int32)
    return coclicks.ppmi(users, histories, items, click_counts).csr(item_count).toarray()


def oracle(clicked):
    """Return the probability of each second click given the first, and its positive PMI."""
    together = clicked.T @ (clicked / np.maximum(clicked.sum(axis=1, keepdims=True) - 1, 1))
    np.fill_diagonal(together, 0)
    probability = together / together.sum(axis=1, keepdims=True)
    return probability, np.log(np.maximum(probability * clicked.sum() / clicked.sum(axis=0), 1))


@pytest.fixture
def clicked():
    return (np.random.default_rng(0).random((60, 30)) < 0.15).astype(float)


def test_two_separate_pairs_have_a_pmi_of_log_four():
    clicked = np.array([[1.0, 1, 0, 0], [0, 0, 1, 1]])
    assert ppmi(clicked) == pytest.approx(np.log(4) * np.eye(4)[[1, 0, 3, 2]])


def test_values_are_those_of_the_definition(clicked):
    assert ppmi(clicked) == pytest.approx(oracle(clicked)[1], abs=1e-5)


def test_an_item_keeps_the_contexts_that_add_most_to_its_mutual_information(clicked, monkeypatch):
    monkeypatch.setattr(coclicks, "MAX_CONTEXTS", 3)
    probability, pmi = oracle(clicked)
    kept = np.sort(probability * ppmi(clicked))
    assert not kept[:, :-3].any()
    assert kept[:, -3:] == pytest.approx(np.sort(probability * pmi)[:, -3:], abs=1e-5)


def test_a_row_depends_on_neither_the_batch_nor_the_order_of_users(monkeypatch):
    monkeypatch.setattr(coclicks, "MAX_CONTEXTS", 2)
    monkeypatch.setattr(coclicks, "MAX_HISTORY_SAMPLE", 4)
    clicked = (np.random.default_rng(1).random((8, 30)) < 0.3).astype(float)  # It has many ties.
    assert np.array_equal(ppmi(clicked[::-1], [7, 19]), ppmi(clicked)[[7, 19]])


def test_a_bot_that_clicks_everything_relates_nothing():
    pairs = np.repeat(np.eye(150), 2, axis=1).repeat(3, axis=0)
    with_bot = np.vstack([pairs, np.ones(300)])
    assert np.array_equal(ppmi(with_bot) > 0, ppmi(pairs) > 0)
