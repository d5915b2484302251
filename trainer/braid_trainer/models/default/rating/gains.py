"""An estimate of how much each source helps the rating head, made without fitting it again."""

import numpy as np

from braid.arrays import Array, Indices, Matrix
from braid.model.head import Head, Side
from braid.model.priors.linear import Linear
from braid.model.sources import SourceName, SourceReader
from braid_trainer.evaluation.validation import Validation

_NAMES_IN_REPORT: dict[SourceName, str] = {
    "circle": "trust",
    "text": "text",
    "tags": "tags",
    "neighbourhood": "links",
    "review text": "reviews",
}
_MAX_RATINGS = 100_000


def rating_gains(head: Head, validation: Validation) -> dict[str, float]:
    """Return, for each source, the share by which it lowers the RMSE on the held-out ratings.

    `head` must have been fitted on `validation.train`. A source is left out by giving every row its
    average effect. Other sources do not take over, as they would in a new fit, so the gain is
    overstated where sources overlap.
    """
    train = validation.train
    ordinal = head.ordinal
    scale = train.encoding.scale
    held = validation.held[~np.isnan(validation.held["rating"])]
    if not (len(held) and ordinal and scale):
        return {}

    held = held[:: 1 + len(held) // _MAX_RATINGS]
    users = train.encoding.user_rows(held["user"])
    items = held["item"]
    true_ratings = held["rating"].clip(scale.low, scale.high)

    train_ratings = train.users("ratings")
    user_counts = train_ratings.lengths[users]
    item_counts = np.bincount(train_ratings.indices, minlength=train.item_count)[items]
    variances = head.users.score_variance(user_counts) + head.items.score_variance(item_counts)

    def rmse(user_vectors: Matrix, item_vectors: Matrix) -> float:
        predictions = ordinal.expected(np.vecdot(user_vectors, item_vectors), variances)
        return float(np.sqrt(np.mean((predictions - true_ratings) ** 2)))

    user_vectors = head.users.vectors[users]
    item_vectors = head.items.vectors[items]
    user_effects = _source_effects(head.users, train.users, users, user_counts, item_vectors)
    item_effects = _source_effects(head.items, train.items, items, item_counts, user_vectors)

    rmse_without = {}
    for name, effect in user_effects.items():
        rmse_without[name] = rmse(user_vectors - effect, item_vectors)
    for name, effect in item_effects.items():
        rmse_without[name] = rmse(user_vectors, item_vectors - effect)

    full_rmse = rmse(user_vectors, item_vectors)
    return {name: 1 - full_rmse / error if error else 0.0 for name, error in rmse_without.items()}


def _source_effects(
    side: Side, features: SourceReader, rows: Indices, rating_counts: Array, other_vectors: Matrix
) -> dict[str, Matrix]:
    """Return what each source adds to the vectors of `rows`, beyond its average effect."""
    if not isinstance(side.prior, Linear):
        return {}

    # The more ratings a row has, the less of it its prior decides.
    rating_precision = rating_counts[:, None] * np.mean(other_vectors**2, axis=0)
    prior_share = side.precision / (side.precision + rating_precision)

    effects = {}
    for reading, table in zip(side.prior.readings, side.prior.tables, strict=True):
        if reading.source in _NAMES_IN_REPORT:
            effect = Linear((reading,), (table,)).mean(features)[rows]
            effects[_NAMES_IN_REPORT[reading.source]] = prior_share * (effect - effect.mean(axis=0))
    return effects
