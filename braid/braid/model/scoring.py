"""Scoring items for a user: by the ranker on their features, or by the factors if there is none."""

from braid.arrays import Indices, Matrix, Vector
from braid.model.features.group import FeatureSet
from braid.model.loaded_model import LoadedModel
from braid.model.ranker import Ranker
from braid.model.user_state import UserState


class LoadedRanker:
    """A ranker, together with the code that computes the features that it names."""

    def __init__(self, ranker: Ranker, model: LoadedModel) -> None:
        self._model = model
        self.feature_set = FeatureSet.covering(ranker.features)
        self.network = ranker.reading(self.feature_set.names)

    def features(self, user: UserState, items: Indices) -> Matrix:
        return self.feature_set.compute(self._model, user, items)

    def scores(self, user: UserState, items: Indices) -> Vector:
        return self.network.score(self.features(user, items))


class Scorer:
    """A loaded model and its ranker, if it has one."""

    def __init__(self, model: LoadedModel) -> None:
        self.model = model
        reranking = model.snapshot.reranking
        self.ranker = LoadedRanker(reranking.ranker, model) if reranking else None
        self.together_ranker = self.ranker
        if reranking and reranking.temporal:
            self.together_ranker = LoadedRanker(reranking.temporal.together_ranker, model)

    def scores(self, user: UserState, items: Indices) -> Vector:
        """Return the scores by which the user's list is ordered."""
        if self.ranker:
            return self.ranker.scores(user, items)
        return self.model.factor_scores(user, items)
