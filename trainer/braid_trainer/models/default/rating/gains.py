"""How much each source helps the rating head, without fitting it again."""

import numpy as np

from braid.arrays import Array, Indices, Matrix
from braid.model.head import Head, Side
from braid.model.priors.linear import Linear
from braid.model.sources import Features, Source
from braid_trainer.evaluation.validation import Validation

_NAMES: dict[Source, str] = {
    "circle": "trust",
    "text": "text",
    "tags": "tags",
    "neighbourhood": "links",
    "review text": "reviews",
}
_MOST_PAIRS = 100_000


def rating_gains(trial: Head, validation: Validation) -> dict[str, float]:
    """By source, the relative fall in RMSE on held ratings, of a head fitted without those.

    A source is left out by giving every row its average effect. Other sources do not take over as
    they would in a new fit, so this errs high where sources overlap.
    """
    data, held = validation.train, validation.held[~np.isnan(validation.held["rating"])]
    held, ordinal, scale = held[:: 1 + len(held) // _MOST_PAIRS], trial.ordinal, data.encoding.scale
    if not (len(held) and ordinal and scale):
        return {}
    users, items = data.encoding.user_rows(held["user"]), held["item"]
    ratings = data.users("ratings")
    user_counts = ratings.lengths[users]
    item_counts = np.bincount(ratings.indices, minlength=data.item_count)[items]
    variances = trial.users.score_variance(user_counts) + trial.items.score_variance(item_counts)
    truth = held["rating"].clip(scale.low, scale.high)

    def error(left: Matrix, right: Matrix) -> float:
        misses = ordinal.expected(np.vecdot(left, right), variances) - truth
        return float(np.sqrt(np.mean(misses**2)))

    left, right = trial.users.vectors[users], trial.items.vectors[items]
    errors = {
        name: error(left - effect, right)
        for name, effect in _effects(trial.users, data.users, users, user_counts, right).items()
    } | {
        name: error(left, right - effect)
        for name, effect in _effects(trial.items, data.items, items, item_counts, left).items()
    }
    whole = error(left, right)
    return {name: 1 - whole / without if without else 0.0 for name, without in errors.items()}


def _effects(
    side: Side, features: Features, rows: Indices, counts: Array, others: Matrix
) -> dict[str, Matrix]:
    """What each source adds to these rows. A prior counts less, the more ratings a row has."""
    if not isinstance(side.prior, Linear):
        return {}
    kept = side.precision / (side.precision + counts[:, None] * np.mean(others**2, axis=0))
    effects = {}
    for reading, table in zip(side.prior.readings, side.prior.tables, strict=True):
        if reading.source in _NAMES:
            effect = Linear((reading,), (table,)).mean(features)[rows]
            effects[_NAMES[reading.source]] = kept * (effect - effect.mean(axis=0))
    return effects
