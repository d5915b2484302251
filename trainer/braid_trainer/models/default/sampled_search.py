"""Tuning on a sample of users, where all the data would allow too few trials."""

from dataclasses import replace

import numpy as np

from braid_trainer.models.contract import Run
from braid_trainer.models.default import tuning
from braid_trainer.models.default.trials import Fold, trial_scores
from braid_trainer.models.search import Hyperparameters

_MAX_PAIRS = 5_000_000
"""With more pairs, trials run on a sample."""
_SAMPLE_PAIRS = 2_500_000


def for_trials(folds: list[Fold]) -> list[Fold]:
    """Return the folds, or for large data one that holds a random share of the users."""
    if not folds or folds[0].validation.train.pair_count <= _MAX_PAIRS:
        return folds

    validation = folds[0].validation
    share = _SAMPLE_PAIRS / validation.train.pair_count
    is_kept = np.random.default_rng(folds[0].seed).random(validation.train.user_count) < share
    train = validation.train.with_users(is_kept)
    held = validation.held[np.isin(validation.held["user"], train.encoding.user_keys)]
    return [replace(folds[0], validation=replace(validation, train=train, held=held))]


def search(
    folds: list[Fold], start: Hyperparameters, free: list[str], is_brief: bool, run: Run
) -> tuple[Hyperparameters, dict[str, float]]:
    """Return what `tuning.search` does, but for large data from a sample of its users.

    In a sample each item has fewer users, which may favour other settings. So the sample's choice
    is kept only if it also beats the starting point on all the data. A brief search needs no such
    check: on so much data it only turns down the sources that do not help.
    """
    samples = for_trials(folds)
    tuned, gains = tuning.search(samples, start, free, is_brief, run)
    if samples is folds or is_brief or tuned == start:
        return tuned, gains

    start_score, tuned_score = trial_scores([start, tuned], folds[:1], run.executor).sum(axis=1)
    return (tuned if tuned_score > start_score else start), gains
