import numpy as np
import pytest

from braid_trainer.models.search import Margin, SearchRange, Trial, coordinate_search

TRIPLING = SearchRange(steps=(3,))


def search(loss, start, coordinates, **limits):
    """Return the hyperparameters that the search finds, and every candidate that it tried."""
    tried = []

    def evaluate(candidates):
        tried.extend(candidates)
        return [Trial(each, np.array([-loss(**each)])) for each in candidates]

    best = coordinate_search(start, coordinates, evaluate, Margin(), **limits)
    return best.hyperparameters, tried


def log_distance(value, target):
    return abs(np.log(value / target))


def test_coarse_and_then_fine_steps_reach_the_minimum():
    def loss(weight, share):
        return log_distance(weight, 13.5) + abs(share - 0.3)

    coordinates = [
        {"weight": SearchRange(steps=(3, 1.5))},
        {"share": SearchRange(steps=(0.4, 0.1), additive=True)},
    ]
    found, _ = search(loss, {"weight": 1, "share": 0.8}, coordinates)
    assert found == pytest.approx({"weight": 13.5, "share": 0.3})


def test_a_joint_coordinate_follows_a_ridge_that_single_ones_cannot():
    def loss(a, b):
        return 5 * log_distance(a, b) + log_distance(a, 9)

    start = {"a": 1, "b": 1}
    assert search(loss, start, [{"a": TRIPLING}, {"b": TRIPLING}])[0] == start
    assert search(loss, start, [{"a": TRIPLING, "b": TRIPLING}])[0] == {"a": 9, "b": 9}


def test_the_search_keeps_to_its_range_and_its_limits():
    def loss(a):
        return -a

    start = {"a": 1}
    assert search(loss, start, [{"a": SearchRange(steps=(3,), high=5)}])[0] == {"a": 5}
    assert search(loss, start, [{"a": TRIPLING}], max_steps=2)[0] == {"a": 9}

    _, tried = search(loss, start, [{"a": TRIPLING}], max_trials=4)
    assert len(tried) == 1 + 4


def test_a_gain_counts_only_beyond_both_margins():
    baseline = Trial({}, np.ones(4))
    steady = Trial({}, np.full(4, 1.1))
    noisy = Trial({}, np.array([2.4, 0, 1, 1]))

    assert Margin(standard_errors=1).is_better(steady, baseline)
    assert not Margin(standard_errors=1).is_better(noisy, baseline)
    assert Margin(relative_gain=0.09).is_better(noisy, baseline)
    assert not Margin(standard_errors=1, relative_gain=0.11).is_better(steady, baseline)
