"""Fitting the sequence model, from nothing or from an earlier fit."""

from dataclasses import replace
from itertools import chain, count, islice
from math import ceil

import numpy as np

from braid.arrays import Array, CSRMatrix, Mask
from braid.model.sequence import Encoder, SequenceModel, content_sums, normalized, weigh_content
from braid_trainer.models.default.sequence.batches import epoch_batches, inclusion_probabilities
from braid_trainer.models.default.sequence.hyperparameters import (
    MAX_EVENTS,
    Hyperparameters,
    choose_hyperparameters,
)
from braid_trainer.models.default.sequence.network import initial_encoder
from braid_trainer.models.default.sequence.objective import Objective, Parameters
from braid_trainer.models.default.sequence.optimizer import Optimizer
from braid_trainer.models.default.sequence.sequences import Sequences

WARM_UP_STEPS = 20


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
    With `start`, a model of the same items and columns, or of the first of them, training is a
    short continuation. The caller holds BLAS to one thread.
    """
    rng = np.random.default_rng(seed)
    sequences = sequences.latest(MAX_EVENTS)
    sequences = sequences.where((sequences.lengths > 1).repeat(sequences.lengths))
    settings = settings or choose_hyperparameters(sequences)
    content = weigh_content(content)
    width = max(content_width or 0, int(content.indices.max(initial=-1)) + 1)
    counts = np.bincount(sequences.items, minlength=content.height)
    if len(counts) > content.height:
        raise ValueError("The content needs a row for each item that has events.")

    trained = counts > 0
    parameters = _initial_parameters(counts, width, settings, rng)
    if start is not None:
        parameters = _restore(parameters, start, content)
        trained[: len(start.trained_items)] |= start.trained_items
        settings = replace(settings, epochs=settings.epochs / 5, scale=start.scale, cooldown=1.0)
    types = int(sequences.event_types.max(initial=-1)) + 1
    parameters = parameters._replace(encoder=_with_types(parameters.encoder, types))

    if sequences.transitions:
        _train(parameters, sequences, content, counts, settings, rng)
    return _model(parameters, content, counts, trained, settings)


def _initial_parameters(
    counts: Array, width: int, settings: Hyperparameters, rng: np.random.Generator
) -> Parameters:
    """Return random vectors for the items that have events, and zeros for the others."""
    own_vectors = rng.standard_normal((len(counts), settings.dimensions), np.float32)
    own_vectors *= settings.initial_size
    own_vectors[counts == 0] = 0
    item_bias = (settings.bias_start * np.log(np.maximum(counts, 1))).astype(np.float32)
    term_vectors = rng.standard_normal((width, settings.dimensions), np.float32)
    term_vectors *= settings.initial_size
    return Parameters(own_vectors, item_bias, term_vectors, initial_encoder(settings, rng))


def _restore(initial: Parameters, start: SequenceModel, content: CSRMatrix) -> Parameters:
    """Return the initial parameters, overwritten with copies of all that `start` has learned."""
    initial.term_vectors[: len(start.term_vectors)] = start.term_vectors
    known = np.flatnonzero(start.trained_items)
    sums = start.item_vectors[known] * start.item_norms[known, None]
    initial.own_vectors[known] = sums - content_sums(content.take(known), initial.term_vectors)
    initial.item_bias[:] = start.new_item_bias
    initial.item_bias[known] = start.item_bias[known]
    return initial._replace(encoder=Encoder(*map(np.copy, start.encoder.arrays)))


def _with_types(encoder: Encoder, types: int) -> Encoder:
    """Return the encoder with vectors for at least that many event types."""
    missing = max(types - len(encoder.type_vectors), 0)
    return replace(encoder, type_vectors=np.pad(encoder.type_vectors, ((0, missing), (0, 0))))


def _train(
    parameters: Parameters,
    sequences: Sequences,
    content: CSRMatrix,
    counts: Array,
    settings: Hyperparameters,
    rng: np.random.Generator,
) -> None:
    """Run the epochs, changing the parameters in place."""
    inclusion = inclusion_probabilities(counts, settings)
    objective = Objective(content, inclusion, settings, rng)
    optimizer = Optimizer(parameters, settings)
    commonest_type = np.bincount(sequences.event_types).argmax()

    steps = ceil(settings.epochs * ceil(sequences.transitions / settings.batch_size))
    epochs = (epoch_batches(sequences, inclusion, settings, rng) for _ in count())
    for step, batch in enumerate(islice(chain.from_iterable(epochs), steps)):
        gradient = objective.gradient(parameters, batch)
        # The commonest type keeps a vector of zeros, which is what an unknown type gets.
        gradient.values.encoder.type_vectors[commonest_type] = 0
        pace = min((step + 1) / WARM_UP_STEPS, 1, (1 - step / steps) / settings.cooldown)
        optimizer.step(gradient, pace)


def _model(
    parameters: Parameters,
    content: CSRMatrix,
    counts: Array,
    trained: Mask,
    settings: Hyperparameters,
) -> SequenceModel:
    """Return the finished model, in which a new item has the bias of the rarest tenth."""
    sums = content_sums(content, parameters.term_vectors)
    sums += parameters.own_vectors
    vectors, norms = normalized(sums, 1.0)

    new_item_bias = 0.0
    if trained.any():
        rare = trained & (counts <= np.quantile(counts[trained], 0.1))
        new_item_bias = float(parameters.item_bias[rare].mean())
    return SequenceModel(
        item_vectors=vectors,
        item_bias=np.where(trained, parameters.item_bias, np.float32(new_item_bias)),
        item_norms=norms,
        trained_items=trained,
        new_item_bias=new_item_bias,
        term_vectors=parameters.term_vectors,
        encoder=parameters.encoder,
        scale=settings.scale,
        max_history=settings.max_history,
    )
