"""Learning the rankers of dated data, and deciding whether the sequence model earns its place."""

import numpy as np

from braid.model.features import sequence
from braid.model.features.group import FeatureSet
from braid.model.ranker import Ranker
from braid_trainer.evaluation.metrics import ndcg
from braid_trainer.models.default.plan import Rankers, Stages
from braid_trainer.models.default.ranker_fit import Example, fit_ranker
from braid_trainer.models.default.replayed_examples import ReplayedExamples

MIN_EXAMPLES = 50
_MIN_FIRST_VISITS = 100
_COMPARISON_STEPS = 250
_NDCG_DEPTH = 20


def learn_rankers(
    examples: ReplayedExamples, trial: Stages, seed: int
) -> tuple[Rankers, dict[str, float]]:
    """Return the rankers, and the relative gain in nDCG that the sequence model gives, if any."""
    feature_set = trial.feature_set
    personal = examples.personal + examples.first_visits
    together = examples.together

    gains = {}
    if sequence.FEATURES in feature_set.groups:
        smaller_set = FeatureSet(g for g in feature_set.groups if g is not sequence.FEATURES)
        gains["sequence"] = _gain(examples.personal, feature_set, smaller_set, seed)
        if gains["sequence"] <= 0:
            personal = _narrowed(personal, feature_set, smaller_set)
            together = _narrowed(together, feature_set, smaller_set)
            feature_set = smaller_set

    if len(examples.personal) < MIN_EXAMPLES:
        return Rankers(trial.reranking.ranker.restricted_to(feature_set.names)), gains

    rankers = Rankers(
        personal=fit_ranker(personal, feature_set, seed),
        together=fit_ranker(together, feature_set, seed) if len(together) >= MIN_EXAMPLES else None,
        ranks_first_visits=len(examples.first_visits) >= _MIN_FIRST_VISITS,
    )
    return rankers, gains


def _gain(examples: list[Example], larger: FeatureSet, smaller: FeatureSet, seed: int) -> float:
    """Return what the larger set gains on the later examples, if both learn from the earlier."""
    if len(examples) < 2 * MIN_EXAMPLES:
        return 0

    def quality(feature_set: FeatureSet) -> float:
        narrowed = _narrowed(examples, larger, feature_set)
        middle = len(narrowed) // 2
        ranker = fit_ranker(narrowed[:middle], feature_set, seed, _COMPARISON_STEPS)
        return mean_ndcg(ranker, narrowed[middle:])

    return (quality(larger) + 1e-9) / (quality(smaller) + 1e-9) - 1


def mean_ndcg(ranker: Ranker, examples: list[Example]) -> float:
    """Return the mean nDCG of a ranker among the examples' candidates."""
    values = []
    for example in examples:
        scores = ranker.score(np.ascontiguousarray(example.features.T))
        hits = example.targets[(-scores).argsort()] > 0
        values.append(ndcg(hits, int(hits.sum()), _NDCG_DEPTH))
    return float(np.mean(values))


def _narrowed(examples: list[Example], larger: FeatureSet, smaller: FeatureSet) -> list[Example]:
    if smaller is larger:
        return examples
    columns = [larger.names.index(name) for name in smaller.names]
    return [example._replace(features=example.features[:, columns]) for example in examples]
