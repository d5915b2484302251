"""Learning what users of the same attributes like, and which attributes say anything at all."""

from collections import defaultdict

import numpy as np

from braid.arrays import Array, CSRMatrix
from braid.model.segments import Segments, lifts
from braid.model.sources.attributes import attribute_of
from braid_trainer.training_set import TrainingSet

_PRIOR_USERS = (2, 8, 32, 128, 512, 2048, 8192)
_MIN_STANDARD_ERRORS = 3
_MAX_JUDGED_MEMBERSHIPS = 20_000
_FAVOURITE_COUNT = 500


def fit_segments(data: TrainingSet) -> Segments | None:
    """Return the segments' tables, or None if no attribute says anything about taste."""
    parameters = data.encoding.parameters.get("attributes")
    if not parameters:
        return None

    interest = data.users("interest")
    likings = interest.where(interest.values > 0)
    likings = likings._replace(values=np.ones_like(likings.values))
    names = parameters["segments"].terms
    members = data.users("attributes").transposed(len(names))

    likers = members.csr(data.user_count) @ likings.csr(data.item_count)
    likers.sort_indices()
    all_likers = np.bincount(likings.indices, minlength=data.item_count).astype(np.float32)
    counts = CSRMatrix.of(likers)

    by_attribute = defaultdict(list)
    for segment, name in enumerate(names):
        by_attribute[attribute_of(name)].append(segment)

    prior_users = np.zeros(len(names), np.float32)
    for segments in map(np.array, by_attribute.values()):
        prior_users[segments] = _best_prior(
            members.take(segments), counts.take(segments), likings, all_likers
        )
    prior_users[counts.lengths == 0] = 0
    if not prior_users.any():
        return None

    shares = _row_sums(counts) / len(likings.indices)
    counts = counts.where(prior_users[counts.owners] > 0)
    return Segments(counts, all_likers, shares.astype(np.float32), prior_users, _favourites(counts))


def _row_sums(matrix: CSRMatrix) -> Array:
    return np.bincount(matrix.owners, matrix.values, matrix.height)


def _best_prior(
    members: CSRMatrix, counts: CSRMatrix, likings: CSRMatrix, all_likers: Array
) -> float:
    """Return the prior under which one attribute best foretells each user from all the others.

    It is 0 if none does clearly better than ignoring the attribute.
    """
    totals = _row_sums(counts)
    own_counts = likings.lengths[members.indices]
    usable = np.flatnonzero((own_counts > 0) & (own_counts < totals[members.owners]))
    judged = np.random.default_rng(0).permutation(usable)[:_MAX_JUDGED_MEMBERSHIPS]
    if len(judged) < 2:
        return 0

    # These have an entry for each liking of each judged member, who is left out of the counts.
    liked = likings.take(members.indices[judged])
    owners = liked.owners
    segments = members.owners[judged][owners]
    own_counts = own_counts[judged][owners]
    in_segment = counts.csr(len(all_likers))[segments, liked.indices] - 1
    in_all = all_likers[liked.indices] - 1
    shares = (totals[segments] - own_counts) / (len(likings.indices) - own_counts)

    def gains(prior_users: int) -> Array:
        log_lifts = np.log(lifts(in_segment, in_all, shares, prior_users))
        return np.bincount(owners, log_lifts / own_counts)

    best = max(_PRIOR_USERS, key=lambda prior_users: gains(prior_users).mean())
    best_gains = gains(best)
    standard_error = best_gains.std() / np.sqrt(len(best_gains))
    return best if best_gains.mean() > _MIN_STANDARD_ERRORS * standard_error + 1e-6 else 0


def _favourites(counts: CSRMatrix) -> CSRMatrix:
    largest = counts.largest(_FAVOURITE_COUNT)
    order = np.lexsort((-largest.values, largest.owners))
    return CSRMatrix(largest.indptr, largest.indices[order], largest.values[order])
