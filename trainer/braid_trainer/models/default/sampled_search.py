"""Searching for settings on a sample of users, where all the data would allow too few trials."""

from dataclasses import replace

import numpy as np

from braid.arrays import BothWays, CSRMatrix, isin_sorted
from braid_trainer.models.contract import Run
from braid_trainer.models.default import tuning
from braid_trainer.models.default.trials import Fold, trial_scores
from braid_trainer.models.search import Hyperparameters

_MAX_ENTRIES = 15_000_000
"""With more entries of feedback, the search runs on a sample."""
_SAMPLE_ENTRIES = 2_500_000


def search(
    folds: list[Fold], start: Hyperparameters, free: list[str], is_brief: bool, run: Run
) -> tuple[Hyperparameters, dict[str, float]]:
    """Return what `tuning.search` does, but for large data from a sample of its users.

    In a sample each item has fewer users, which may favour other settings. So the sample's choice
    is kept only if it also beats the starting point on all the data.
    """
    first = folds[0]
    entry_count = len(first.matrices.feedback.rows.indices)
    if entry_count <= _MAX_ENTRIES:
        return tuning.search(folds, start, free, is_brief, run)

    sample = _sample_of_users(first, _SAMPLE_ENTRIES / entry_count)
    tuned, gains = tuning.search([sample], start, free, is_brief, run)
    if tuned == start:
        return start, gains

    start_score, tuned_score = trial_scores([start, tuned], [first], run.executor).sum(axis=1)
    return (tuned if tuned_score > start_score else start), gains


def _sample_of_users(fold: Fold, share: float) -> Fold:
    """Return a fold that holds a random share of the users. It is fit only for trials."""
    validation = fold.validation
    train = validation.train
    is_kept = np.random.default_rng(fold.seed).random(train.user_count) < share
    kept_rows = np.flatnonzero(is_kept)
    kept_keys = train.encoding.user_keys[is_kept]

    feedback = BothWays.of(fold.matrices.feedback.rows.take(kept_rows), train.item_count)
    trust = None
    if fold.matrices.trust:
        circles = fold.matrices.trust.rows.csr(train.user_count)[kept_rows][:, kept_rows]
        trust = BothWays.of(CSRMatrix.of(circles), len(kept_rows))
    has_feedback = feedback.columns.lengths > 0
    matrices = replace(fold.matrices, feedback=feedback, trust=trust, has_feedback=has_feedback)

    train = replace(
        train,
        encoding=replace(train.encoding, user_keys=kept_keys),
        pairs=train.pairs[isin_sorted(train.pairs["user"], kept_keys)],
    )
    held = validation.held[isin_sorted(validation.held["user"], kept_keys)]
    return Fold(replace(validation, train=train, held=held), matrices, fold.seed)
