"""Fitting the blend's network by softmax over shortlists, on held-out pairs.

No similarity can lower a score: a hidden unit either adds to the score and rises with every
similarity, or subtracts from it and falls with them.

A softmax leaves each user's level free, yet an audience compares users. So the logarithm of each
list's sum of odds is drawn to the mean, which makes a score about a log-probability.
"""

from typing import NamedTuple

import numpy as np

from braid.arrays import Array, Indices, Mask, Matrix, Vector
from braid.kernels.adam import adam_step
from braid.model.blend import INPUTS, PERSONAL, Reranker

# Near what served best on public sets thinned to one and four events a user.
_UNTRAINED = {
    "angle": 4.0,
    "text": 1.0,
    "tags": 0.8,
    "links": 1.3,
    "alike": 0.5,
    "cooccurrence": 1.2,
    "regression": 0.5,
    "likers": 0.7,
    "trend": 0.2,
    "quality": 0.7,
    "new": 1.0,
}
_LEAST_SHAPE, _MORE_LIKERS = 0.05, 0.5
_WELL_LINKED = 0.5  # of the items
_UNITS = 32
_STEPS = 1000
_RATE = 0.015
_DECAY = 3.0
_BATCH = 32
LEVELLING = 0.05
_RISING = [INPUTS.index(name) for name in PERSONAL]
_NEW = INPUTS.index("new")  # only ever an offset, so new and passed-over items rank alike


class Example(NamedTuple):
    """One shortlist."""

    inputs: Matrix
    wanted: Vector
    """Each item's weight in the loss: above 0 for those that the user went on to like."""
    whole: bool = True
    """Drawn from the whole catalogue."""


def _by_input(weights: dict[str, float]) -> Vector:
    return np.array([weights.get(name, 0) for name in INPUTS], np.float32)


def untrained(user_counts: Indices, linked: Mask) -> Reranker:
    """For data that is too thin to learn from, given each item's users and whether it has links.

    Links are made by people who know both items, so they stand in for the feedback that is missing.
    Without them likeness rests on words alone, and demand has to count for more. Under a gamma
    prior of shape k, a first user multiplies it by (1 + k) / k, of which the likers' input gives 2.
    """
    mean, excess = user_counts.mean(), user_counts.var() - user_counts.mean()
    shape = np.clip(mean**2 / excess, _LEAST_SHAPE, 1) if excess > 0 else 1
    first = float(np.log((1 + shape) / (2 * shape)))
    demand = _by_input({"likers": _MORE_LIKERS, "has feedback": first, "new": first / 2})
    linear = _by_input(_UNTRAINED) + np.float32(max(1 - linked.mean() / _WELL_LINKED, 0)) * demand
    return Reranker(linear, np.zeros((len(INPUTS), 0), np.float32), linear[:0], linear[:0])


def gradients(weights: Reranker, examples: list[Example]) -> list[Array]:
    """Of the summed cross-entropy and levelling, in the order of `Reranker`'s fields."""
    inputs = np.concatenate([example.inputs for example in examples])
    wanted = np.concatenate([example.wanted for example in examples])
    lengths = np.array([len(example.wanted) for example in examples])
    starts = lengths.cumsum() - lengths
    units = np.maximum(inputs @ weights.hidden + weights.bias, 0)
    scores = units @ weights.output + inputs @ weights.linear
    highest = np.maximum.reduceat(scores, starts)
    odds = np.exp(scores - highest.repeat(lengths))
    masses, sums = np.add.reduceat(wanted, starts), np.add.reduceat(odds, starts)
    levels, levelled = highest + np.log(sums), masses * [example.whole for example in examples]
    masses += LEVELLING * levelled * (levels - levels @ levelled / (levelled.sum() + 1e-12))
    errors = odds * (masses / sums).repeat(lengths) - wanted
    inner = (units > 0) * errors[:, None]
    hidden, bias = inputs.T @ inner * weights.output, errors @ (units > 0) * weights.output
    return [errors @ inputs, hidden, bias, errors @ units]


def fit_weights(examples: list[Example], seed: int) -> Reranker:
    """Adam on standardised inputs, pulled towards the untrained weights; the iterates averaged."""
    random = np.random.default_rng(seed)
    sample = np.concatenate([examples[at].inputs for at in random.permutation(len(examples))[:500]])
    centre, spread = sample.mean(0, dtype=np.float64).astype(np.float32), sample.std(0)
    varies = np.ptp(sample, axis=0) > 0
    # A rare input would be blown up; one that never varies keeps its untrained weight.
    scale = np.where(varies, 1 / np.maximum(spread, 0.05), 0).astype(np.float32)
    examples = [each._replace(inputs=(each.inputs - centre) * scale) for each in examples]
    prior = _by_input(_UNTRAINED)
    signs = np.resize(np.array([1, -1], np.float32), _UNITS)
    hidden = random.normal(0, 0.15, (len(INPUTS), _UNITS)).astype(np.float32)
    start = np.divide(prior, scale, out=np.zeros_like(prior), where=varies)
    values = [start.copy(), hidden, np.zeros(_UNITS, np.float32), signs * np.float32(0.1)]
    anchors = [start, 0, 0, 0]
    moments = [np.zeros((2, value.size), np.float32) for value in values]
    mean = [np.zeros_like(value) for value in values]
    decay = _DECAY / sum(float(each.wanted.sum()) for each in examples)
    for step in range(1, _STEPS + 1):
        batch = [examples[at] for at in random.integers(len(examples), size=_BATCH)]
        mass = sum(float(each.wanted.sum()) for each in batch)
        for at, gradient in enumerate(gradients(Reranker(*values), batch)):
            gradient = gradient / mass + decay * (values[at] - anchors[at])
            adam_step(values[at].reshape(-1), gradient.ravel(), moments[at], _RATE, step)
        values[0][_RISING] = np.maximum(values[0][_RISING], 0)
        values[1][_RISING] = signs * np.maximum(values[1][_RISING] * signs, 0)
        values[1][_NEW] = 0
        values[3] = signs * np.maximum(values[3] * signs, 0)
        for at, value in enumerate(values):
            mean[at] += (value - mean[at]) / max(step - _STEPS * 2 // 3, 1)
    linear, hidden = np.where(varies, mean[0] * scale, prior), mean[1] * scale[:, None]
    return Reranker(linear, hidden, mean[2] - centre @ hidden, mean[3])
