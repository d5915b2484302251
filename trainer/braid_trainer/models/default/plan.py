"""A plan for fitting the default model's ranking, which validation and the final fit share."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from braid.arrays import Mask
from braid.model.content_features import ContentFeatures
from braid.model.features.group import FeatureSet
from braid.model.head import Head
from braid.model.ranker import Ranker
from braid.model.sequence import SequenceModel
from braid.model.snapshot import Reranking, Snapshot
from braid_trainer.models.contract import Run
from braid_trainer.models.default import tables, temporal
from braid_trainer.models.default.factors import Vectors, fit_factors
from braid_trainer.models.default.matrices import Matrices
from braid_trainer.models.default.ranker_fit import untrained_ranker
from braid_trainer.models.default.segments import fit_segments
from braid_trainer.models.default.sequence.sequences import Sequences
from braid_trainer.models.search import Hyperparameters
from braid_trainer.training_set import TrainingSet


class Stages(NamedTuple):
    """The two stages of a fitted ranking."""

    head: Head
    reranking: Reranking

    @property
    def feature_set(self) -> FeatureSet:
        return FeatureSet.learnable(self.reranking)

    def snapshot(self, data: TrainingSet, rating: Head | None = None) -> Snapshot:
        return data.snapshot(self.head, rating, self.reranking)


class Rankers(NamedTuple):
    """What is learned from validation data, and then serves with the model of all the data."""

    personal: Ranker
    together: Ranker | None = None
    ranks_first_visits: bool = False

    @classmethod
    def of(cls, reranking: Reranking) -> "Rankers":
        """Return the rankers of a snapshot."""
        parts = reranking.temporal
        if parts is None:
            return cls(reranking.ranker)
        return cls(reranking.ranker, parts.together_ranker, parts.ranks_first_visits)

    @property
    def reads_sequence_model(self) -> bool:
        return "sequence logit" in self.personal.features

    def put_in(self, stages: Stages) -> Stages:
        """Return the stages with these rankers, and without a sequence model that they ignore."""
        parts = stages.reranking.temporal
        if parts:
            parts = replace(
                parts,
                together_ranker=self.together or parts.together_ranker,
                ranks_first_visits=self.ranks_first_visits,
            )
            if not self.reads_sequence_model:
                parts = replace(parts, sequence=None, sequence_index=None)
        return Stages(stages.head, replace(stages.reranking, ranker=self.personal, temporal=parts))


@dataclass(frozen=True)
class Plan:
    """All that a fit needs besides its data."""

    hyperparameters: Hyperparameters
    factors: int
    sweeps: int
    seed: int
    content: ContentFeatures
    start: Vectors | None = None

    def fit(
        self,
        data: TrainingSet,
        matrices: Matrices,
        run: Run,
        withheld: Mask | None = None,
        timelines: Sequences | None = None,
        sequence_model: Callable[[], SequenceModel] | None = None,
    ) -> Stages:
        """Return the factors and all the tables, with an untrained ranker.

        Dated data has `timelines`. `sequence_model` waits for one that is fitted meanwhile.
        """
        head = fit_factors(
            matrices,
            self.hyperparameters,
            self.factors,
            self.sweeps,
            self.seed,
            run.executor,
            lambda fraction: run.progress(fraction, "fitting the ranking head"),
            self.start,
        )
        run.progress(1, "finding neighbours")
        statistics = tables.item_statistics(data, head, withheld)
        collaborative = tables.collaborative_neighbours(data, run.executor)

        parts = None
        if timelines:
            parts = temporal.temporal_tables(data, timelines, statistics.clock, run.executor)
            if sequence_model:
                run.progress(1, "fitting the sequence model")
                model = sequence_model()
                index = temporal.sequence_index(model, data.encoding.retired)
                parts = replace(parts, sequence=model, sequence_index=index)

        no_ranker = Ranker.of_weights({})
        reranking = Reranking(
            no_ranker,
            self.content,
            collaborative,
            statistics,
            tables.SIMILARITY_WEIGHTS,
            parts,
            fit_segments(data),
            tables.item_structure(matrices.feedback, collaborative, head),
        )
        is_present = data.content.present
        ranker = untrained_ranker(
            FeatureSet.learnable(reranking),
            data.encoding.user_counts[is_present],
            data.content.links.lengths[is_present] > 0,
        )
        return Stages(head, replace(reranking, ranker=ranker))
