"""Fitting the sequence model, from nothing or from an earlier fit."""

from dataclasses import replace
from math import sqrt

import numpy as np

from braid import present, times
from braid.arrays import CSRMatrix, take_or_zero
from braid.kernels.sequence import gap_buckets
from braid.model.sequence import SequenceModel, weigh_content
from braid_trainer.models.default.sequence.batches import epoch_batches
from braid_trainer.models.default.sequence.hyperparameters import (
    Hyperparameters,
    choose_hyperparameters,
)
from braid_trainer.models.default.sequence.objective import Objective
from braid_trainer.models.default.sequence.optimizer import Optimizer
from braid_trainer.models.default.sequence.parameters import (
    Parameters,
    initial_parameters,
    restored_parameters,
)
from braid_trainer.models.default.sequence.sequences import Sequences

WARM_UP_STEPS = 20
CONTINUATION_SHARE = 0.22
"""A continuation's share of the epochs of a whole fit."""
REHEARSED_PER_NEW_EVENT = 10
"""A continuation reads about so many old events for each new one, so as not to forget them."""
CONTINUATION_PACE = 0.3
"""What a continuation multiplies the learning rates by."""
MAX_REPEATS = 3
CONTEXT_EVENTS = 10
"""When a new event is repeated, this many earlier ones go with it."""
RARE_QUANTILE = 0.1


def fit_sequence(
    sequences: Sequences,
    content: CSRMatrix,
    seed: int,
    start: SequenceModel | None = None,
    *,
    content_width: int | None = None,
    settings: Hyperparameters | None = None,
) -> SequenceModel:
    """Return a model of which item comes next. The same arguments give the same model.

    `content` has a row for each item, and `content_width` columns; by default, as many as it uses.
    With `start`, training is a short continuation that dwells on the events that are later than
    any that `start` saw, and on those of new items. Items and columns may have been added, but not
    renumbered. `settings` is for tests and benchmarks. The caller holds BLAS to one thread.
    """
    if sequences.items.max(initial=-1) >= content.height:
        raise ValueError("The content needs a row for each item that has events.")

    sequences = sequences.where((sequences.lengths > 1).repeat(sequences.lengths))
    settings = settings or choose_hyperparameters(sequences)
    content = weigh_content(content)
    terms = max(content_width or 0, int(content.indices.max(initial=-1)) + 1)

    training = sequences
    if start is not None:
        terms = max(terms, len(start.term_vectors))
        training, settings = _continuation(start, sequences, settings, seed)

    members = []
    for member, rng in enumerate(np.random.default_rng(seed).spawn(settings.members)):
        if start is None:
            parameters = initial_parameters(sequences, content.height, terms, settings, rng)
        else:
            parameters = restored_parameters(
                start, member, sequences, content, terms, settings, rng
            )
        if training.transitions:
            _train(parameters, training, content, settings, rng)
        members.append(parameters)
    return _ensemble(members, sequences, content, settings, start)


def _continuation(
    start: SequenceModel, sequences: Sequences, settings: Hyperparameters, seed: int
) -> tuple[Sequences, Hyperparameters]:
    """Return the new events with a sample of the histories, and the settings to continue with.

    The work follows the number of new events. Many continuations that each read all the old events
    again would overfit them.
    """
    is_new = sequences.times > start.latest_time
    is_new |= ~take_or_zero(start.trained_items, sequences.items)
    recent = sequences.around(is_new, CONTEXT_EVENTS)
    rehearsed_share = REHEARSED_PER_NEW_EVENT * is_new.sum() / max(len(is_new), 1)
    is_rehearsed = np.random.default_rng(seed).random(len(sequences.lengths)) < rehearsed_share
    rehearsed = sequences.where(is_rehearsed.repeat(sequences.lengths))

    repeats = min(MAX_REPEATS, len(sequences.items) // max(len(recent.items), 1))
    training = Sequences.stacked([rehearsed, *[recent] * repeats])
    share_of_all = min(sequences.transitions / max(training.transitions, 1), 1)
    return training, replace(
        settings,
        epochs=CONTINUATION_SHARE * settings.epochs * share_of_all,
        members=len(start.encoders),
        dimensions=start.item_vectors.shape[1] // len(start.encoders),
        scale=start.scale,
        max_history=start.max_history,
        encoder_rate=settings.encoder_rate * CONTINUATION_PACE,
        table_rate=settings.table_rate * CONTINUATION_PACE,
    )


def _train(
    parameters: Parameters,
    sequences: Sequences,
    content: CSRMatrix,
    settings: Hyperparameters,
    rng: np.random.Generator,
) -> None:
    """Train one member in place. The learning rates fall to 0 over the second half."""
    objective = Objective(content, settings, rng)
    optimizer = Optimizer(parameters, settings)
    commonest_type = np.bincount(sequences.event_types).argmax()
    commonest_gap = _commonest_gap(sequences)

    examples = settings.epochs * sequences.transitions
    remaining = examples
    while remaining > 0:
        vectors, _ = parameters.item_vectors(content)
        for batch in epoch_batches(sequences, vectors, settings, rng):
            gradient = objective.gradient(parameters, batch)
            # These keep vectors of zeros, so that a type or gap that never occurs acts like them.
            gradient.values.encoder.type_vectors[commonest_type] = 0
            gradient.values.encoder.gap_vectors[commonest_gap] = 0

            warm_up = (optimizer.steps + 1) / WARM_UP_STEPS
            optimizer.step(gradient, pace=min(warm_up, 1.0, 2 * remaining / examples))
            remaining -= len(batch.inputs)
            if remaining <= 0:
                break


def _commonest_gap(sequences: Sequences) -> int:
    """Return the bucket that holds the most gaps between a user's events."""
    starts = np.diff(sequences.users, prepend=-1) != 0
    gaps = np.empty(len(starts), np.int32)
    gap_buckets(sequences.times, starts, gaps)
    return int(np.bincount(gaps[~starts]).argmax())


def _ensemble(
    members: list[Parameters],
    sequences: Sequences,
    content: CSRMatrix,
    settings: Hyperparameters,
    start: SequenceModel | None,
) -> SequenceModel:
    """Return the finished model, in which a new item has the mean bias of the rarest items."""
    counts = np.bincount(sequences.items, minlength=content.height)
    trained = counts > 0
    if start is not None:
        trained[: len(start.trained_items)] |= start.trained_items

    bias = np.mean([member.item_bias for member in members], axis=0)
    new_item_bias = 0.0
    if trained.any():
        rare = trained & (counts <= np.quantile(counts[trained], RARE_QUANTILE))
        new_item_bias = float(bias[rare].mean())
    bias[~trained] = new_item_bias

    vectors, norms = zip(*(member.item_vectors(content) for member in members), strict=True)
    return SequenceModel(
        item_vectors=np.hstack(vectors) / sqrt(len(members)),
        item_bias=bias,
        new_item_bias=new_item_bias,
        term_vectors=np.hstack([member.term_vectors for member in members]),
        encoders=tuple(member.encoder for member in members),
        scale=settings.scale,
        max_history=settings.max_history,
        trained_items=trained,
        item_norms=np.stack(norms, axis=1),
        latest_time=present.latest_time(sequences.users, sequences.times, times.now()),
    )
