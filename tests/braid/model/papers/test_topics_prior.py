from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse, special

from braid.arrays import CSRMatrix
from braid.model.papers.bag import Bag
from braid.model.papers.topics import Topics

BAG = Bag(
    ("oven", "comet", "baking"),
    ("words", "tags"),
    (np.array([-1, 0, 1], np.int32), np.array([2], np.int32)),
)
TABLE = np.array([[0.6, 1e-9], [1e-9, 1], [0.4, 1e-9]], np.float32)
TOPICS = Topics(BAG, TABLE, smoothing=1.0)


def features(source):
    rows = {"words": [[9, 2, 1], [5, 0, 0], [0, 0, 0]], "tags": [[0.3], [0], [1]]}[source]
    return CSRMatrix.of(sparse.csr_array(rows))


def test_a_bag_counts_its_own_words_and_each_tag_once():
    assert BAG.count(features).csr(3).toarray().tolist() == [[2, 1, 1], [0, 0, 0], [0, 0, 1]]


def test_proportions_are_smoothed_counts_where_each_word_has_one_topic():
    expected = np.array([[4 / 6, 2 / 6], [1 / 2, 1 / 2], [2 / 3, 1 / 3]])
    assert TOPICS.mean(features) == pytest.approx(expected)


def test_a_sharpened_mean_gives_the_proportions_back_through_softmax():
    means = replace(TOPICS, sharpness=3.0, padding=2).mean(features)
    assert special.softmax(3 * means[:, :2], axis=1) == pytest.approx(TOPICS.mean(features))
    assert means[:, :2].sum(axis=1) == pytest.approx(0, abs=1e-6)
    assert means[:, 2:].tolist() == [[0, 0]] * 3


def test_a_topic_is_described_only_by_its_own_terms():
    assert TOPICS.describe(2) == [["oven", "baking"], ["comet"]]
