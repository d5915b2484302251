"""A quick retraining of the default model, which continues from the last snapshot.

The settings and the rankers are kept. The factors and the sequence model are trained a little
further, and the counts are taken anew. The rating head changes slowly and is costly, so only its
changed rows are solved, until the events have changed by some share.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from braid.model.content_features import ContentFeatures
from braid.model.encoding import Encoding
from braid.model.head import Head
from braid.model.sequence import SequenceModel
from braid.model.snapshot import Snapshot
from braid_trainer.executor import Executor
from braid_trainer.models.contract import Fitted, Run
from braid_trainer.models.default import tables, temporal
from braid_trainer.models.default.factors import Vectors
from braid_trainer.models.default.memory import Memory
from braid_trainer.models.default.overview import Overview
from braid_trainer.models.default.plan import Plan, Rankers, Stages
from braid_trainer.models.default.rating.fit import fit_rating
from braid_trainer.models.default.rating.update import can_update, updated_rating
from braid_trainer.models.default.renumbering import old_columns, rows_or_zeros
from braid_trainer.training_set import TrainingSet

_SWEEPS = 1
_SWEEPS_AT_REFIT = 3
_MAX_CHANGE_BETWEEN_REFITS = 0.08
_NOTE = "This model continues from the last one, and keeps its settings and rankers."


def continue_from(
    start: Snapshot, memory: Memory, data: TrainingSet, overview: Overview, run: Run
) -> Fitted:
    """Return the model of `data`, given a snapshot of earlier data and its training's memory."""
    event_count = data.event_count
    change = abs(event_count - memory.events_at_refit) / memory.events_at_refit
    is_refit = change > _MAX_CHANGE_BETWEEN_REFITS
    if is_refit:
        memory = memory._replace(events_at_refit=event_count)

    sweeps = _SWEEPS_AT_REFIT if is_refit else _SWEEPS
    stages = _continue_ranking(start, memory, data, overview, sweeps, run.part(0, 0.8))

    rating: Head | None = None
    if start.rating and not is_refit and can_update(start, data):
        run.progress(0.8, "updating the rating head")
        rating = updated_rating(start, data)
    elif start.rating:
        rating = fit_rating(
            data,
            run.part(0.8, 1),
            iterations=memory.settings["rating_iterations"],
            factors=memory.settings["rating_factors"],
            seed=memory.settings["seed"],
        )

    snapshot = stages.snapshot(data, rating)
    return Fitted(snapshot, memory.settings, memory.gains, (_NOTE,), memory._asdict())


def _continue_ranking(
    start: Snapshot, memory: Memory, data: TrainingSet, overview: Overview, sweeps: int, run: Run
) -> Stages:
    assert start.ranking
    assert start.reranking
    parts = start.reranking.temporal
    timelines = temporal.timelines(data) if parts else None

    # With one seed, every continuation would draw the same examples.
    seed = memory.settings["seed"] + data.event_count
    sequence_model = None
    if timelines and parts and parts.sequence:
        earlier = _with_terms_of(data.encoding, parts.sequence, start.encoding)
        sequence_model = run.executor.start(
            partial(temporal.fit_sequence_model, data, timelines, seed, earlier)
        )

    old_users = start.encoding.user_rows(data.encoding.user_keys)
    plan = Plan(
        memory.hyperparameters,
        factors=memory.settings["factors"],
        sweeps=sweeps,
        seed=seed,
        content=_content_features(start, data, run.executor),
        start=Vectors(
            users=rows_or_zeros(start.ranking.users.vectors, old_users),
            items=rows_or_zeros(start.ranking.items.vectors, np.arange(data.item_count)),
        ),
    )
    stages = plan.fit(data, overview.matrices(data), run, None, timelines, sequence_model)
    return Rankers.of(start.reranking).put_in(stages)


def _with_terms_of(encoding: Encoding, model: SequenceModel, old: Encoding) -> SequenceModel:
    """Return the sequence model with its vectors of words and tags in the order of `encoding`."""
    word_vectors, tag_vectors = np.split(model.term_vectors, [len(old.words)])
    word_vectors = rows_or_zeros(word_vectors, old_columns(encoding.words, old.words))
    tag_vectors = rows_or_zeros(tag_vectors, old_columns(encoding.tags, old.tags))
    return replace(model, term_vectors=np.concatenate([word_vectors, tag_vectors]))


def _content_features(start: Snapshot, data: TrainingSet, executor: Executor) -> ContentFeatures:
    """Return the snapshot's content features if the catalogue is as it was, and else new ones."""
    assert start.reranking
    is_unchanged = (
        np.array_equal(start.fingerprints.item_content, data.fingerprints.item_content)
        and start.encoding.words.terms == data.encoding.words.terms
        and start.encoding.tags.terms == data.encoding.tags.terms
    )
    return start.reranking.content if is_unchanged else tables.content_features(data, executor)
