"""Fitting the ranker's network, with a softmax loss over each example's candidates.

An increasing feature, such as a similarity, can never lower a score. Each hidden unit either adds
to the score and rises with all such features, or subtracts from it and falls with them.

A softmax leaves each user's level of scores free, yet an audience compares users. So the loss also
draws each list's log-sum-exp to the mean, which makes a score about a log-probability.
"""

from itertools import compress
from typing import NamedTuple

import numpy as np

from braid.arrays import Array, Indices, Mask, Matrix, Vector
from braid.kernels.adam import adam_step
from braid.model.features.group import FeatureSet
from braid.model.ranker import Ranker

LEVELLING_WEIGHT = 0.05
_HIDDEN_UNITS = 32
_MIN_STEPS = 600
_MAX_STEPS = 1000
_EXAMPLES_PER_STEP = 4
_LEARNING_RATE = 0.015
_WEIGHT_DECAY = 3.0
_BATCH_SIZE = 32
_STANDARDISING_EXAMPLES = 500
_MIN_DEVIATION = 0.05  # A rare feature would otherwise be scaled up without bound.
_LINEAR_ONLY = ("new",)  # It is a mere offset, so that new items rank among themselves like others.

_MIN_GAMMA_SHAPE = 0.05
_EXTRA_POPULARITY_WEIGHT = 0.5
_WELL_LINKED_SHARE = 0.5


class Example(NamedTuple):
    """One user's candidates."""

    features: Matrix
    """It has a row for each candidate."""
    targets: Vector
    """Each candidate's weight in the loss, which is above 0 if the user went on to like it."""
    is_whole_catalogue: bool = True


class Weights(NamedTuple):
    """The parameters of a `Ranker`."""

    linear: Array
    hidden: Array
    bias: Array
    output: Array


def _default_weights(feature_set: FeatureSet) -> dict[str, float]:
    return {
        name: group.default_weights.get(name, 0)
        for group in feature_set.groups
        for name in group.names
    }


def untrained_ranker(feature_set: FeatureSet, user_counts: Indices, is_linked: Mask) -> Ranker:
    """Return the linear ranker for data that is too thin to learn one from.

    Links are made by people who know both items, so they stand in for the missing feedback. Without
    them, similarity rests on words alone, and popularity has to count for more. Under a gamma prior
    of shape k, an item's first user multiplies its popularity by (1 + k) / k, of which the feature
    "likers" already gives 2.
    """
    mean = user_counts.mean()
    overdispersion = user_counts.var() - mean
    shape = np.clip(mean**2 / overdispersion, _MIN_GAMMA_SHAPE, 1) if overdispersion > 0 else 1
    first_user = float(np.log((1 + shape) / (2 * shape)))
    lack_of_links = max(1 - float(is_linked.mean()) / _WELL_LINKED_SHARE, 0)

    weights = _default_weights(feature_set)
    weights["likers"] += lack_of_links * _EXTRA_POPULARITY_WEIGHT
    weights["has feedback"] += lack_of_links * first_user
    weights["new"] += lack_of_links * first_user / 2
    return Ranker.of_weights(weights)


def gradients(weights: Weights, examples: list[Example]) -> Weights:
    """Return the gradient of the examples' summed cross-entropy and levelling penalty."""
    features = np.concatenate([example.features for example in examples])
    targets = np.concatenate([example.targets for example in examples])
    lengths = np.array([len(example.targets) for example in examples])
    starts = lengths.cumsum() - lengths

    units = weights.hidden.T @ features.T  # With a row for each unit, NumPy's loops are long.
    units += weights.bias[:, None]
    np.maximum(units, 0, out=units)
    scores = weights.output @ units + features @ weights.linear
    highest = np.maximum.reduceat(scores, starts)
    odds = np.exp(scores - highest.repeat(lengths))
    total_odds = np.add.reduceat(odds, starts)

    masses = np.add.reduceat(targets, starts)
    levels = highest + np.log(total_odds)
    level_weights = masses * [example.is_whole_catalogue for example in examples]
    mean_level = levels @ level_weights / (level_weights.sum() + 1e-12)
    masses += LEVELLING_WEIGHT * level_weights * (levels - mean_level)

    errors = odds * (masses / total_odds).repeat(lengths) - targets
    unit_errors = (units > 0) * errors
    return Weights(
        linear=errors @ features,
        hidden=(unit_errors @ features).T * weights.output,
        bias=unit_errors.sum(1) * weights.output,
        output=units @ errors,
    )


def fit_ranker(
    examples: list[Example], feature_set: FeatureSet, seed: int, steps: int | None = None
) -> Ranker:
    """Return the ranker that Adam finds from the default weights, on standardised features."""
    steps = steps or min(max(len(examples) // _EXAMPLES_PER_STEP, _MIN_STEPS), _MAX_STEPS)
    random = np.random.default_rng(seed)
    sampled = random.permutation(len(examples))[:_STANDARDISING_EXAMPLES]
    sample = np.concatenate([examples[position].features for position in sampled])
    fixed = [name for group in feature_set.groups if group.is_fixed for name in group.names]
    varies = (np.ptp(sample, axis=0) > 0) & ~np.isin(feature_set.names, fixed)

    centre = sample[:, varies].mean(0, dtype=np.float64).astype(np.float32)
    scale = 1 / np.maximum(sample[:, varies].std(0), np.float32(_MIN_DEVIATION))
    standardised = [
        example._replace(
            features=np.ascontiguousarray((example.features[:, varies] - centre) * scale)
        )
        for example in examples
    ]

    linear = np.array(list(_default_weights(feature_set).values()), np.float32)
    increasing = [name for group in feature_set.groups for name in group.increasing]
    names = list(compress(feature_set.names, varies))
    weights = _descend(standardised, linear[varies] / scale, names, increasing, steps, random)

    # A feature that is fixed, or never varies, keeps its default weight.
    linear[varies] = weights.linear * scale
    hidden = np.zeros((len(linear), _HIDDEN_UNITS), np.float32)
    hidden[varies] = weights.hidden * scale[:, None]
    bias = weights.bias - centre @ hidden[varies]
    return Ranker(feature_set.names, linear, hidden, bias, weights.output)


def _descend(
    examples: list[Example],
    start: Vector,
    names: list[str],
    increasing: list[str],
    steps: int,
    random: np.random.Generator,
) -> Weights:
    """Return the mean of the last third of the iterates of projected Adam."""
    is_increasing = np.isin(names, increasing)
    is_linear_only = np.isin(names, _LINEAR_ONLY)
    signs = np.resize(np.array([1, -1], np.float32), _HIDDEN_UNITS)

    weights = Weights(
        linear=start.copy(),
        hidden=random.normal(0, 0.15, (len(names), _HIDDEN_UNITS)).astype(np.float32),
        bias=np.zeros(_HIDDEN_UNITS, np.float32),
        output=signs * np.float32(0.1),
    )
    anchors = (start, 0, 0, 0)  # Weight decay draws the weights to these.
    moments = [np.zeros((2, values.size), np.float32) for values in weights]
    means = Weights(*map(np.zeros_like, weights))
    decay = _WEIGHT_DECAY / _mass(examples)

    for step in range(1, steps + 1):
        batch = [examples[at] for at in random.integers(len(examples), size=_BATCH_SIZE)]
        mass = _mass(batch)
        batch_gradients = gradients(weights, batch)
        for values, gradient, anchor, moment in zip(
            weights, batch_gradients, anchors, moments, strict=True
        ):
            total = gradient / mass + decay * (values - anchor)
            adam_step(values.reshape(-1), total.ravel(), moment, _LEARNING_RATE, step)

        weights.linear[is_increasing] = np.maximum(weights.linear[is_increasing], 0)
        weights.hidden[is_increasing] = signs * np.maximum(weights.hidden[is_increasing] * signs, 0)
        weights.hidden[is_linear_only] = 0
        weights.output[:] = signs * np.maximum(weights.output * signs, 0)

        for mean, values in zip(means, weights, strict=True):
            mean += (values - mean) / max(step - steps * 2 // 3, 1)
    return means


def _mass(examples: list[Example]) -> float:
    return sum(float(example.targets.sum()) for example in examples)
