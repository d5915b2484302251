"""Learning the rankers of dated data, and deciding whether the sequence model earns its place."""

from functools import partial

import numpy as np

from braid.model.features import sequence
from braid.model.features.group import FeatureSet
from braid.model.ranker import Ranker
from braid_trainer.evaluation.metrics import ndcg_of_ranks
from braid_trainer.executor import Executor
from braid_trainer.models.default.plan import Rankers, Stages
from braid_trainer.models.default.ranker_fit import Example, fit_ranker
from braid_trainer.models.default.replayed_examples import ReplayedExamples

MIN_EXAMPLES = 50
_MIN_FIRST_VISITS = 100
_COMPARISON_STEPS = 250
_NDCG_DEPTH = 20


def learn_rankers(
    examples: ReplayedExamples, trial: Stages, seed: int, executor: Executor
) -> tuple[Rankers, dict[str, float]]:
    """Return the rankers, and the relative gain in nDCG that the sequence model gives, if any."""
    all_features = trial.feature_set
    kept = all_features
    gains = {}
    if sequence.FEATURES in all_features.groups:
        others = FeatureSet(group for group in kept.groups if group is not sequence.FEATURES)
        helps, gains["sequence"] = _compare(examples.personal, kept, others, seed, executor)
        kept = kept if helps else others

    if len(examples.personal) < MIN_EXAMPLES:
        return Rankers(trial.reranking.ranker.restricted_to(kept.names)), gains

    together = None
    if len(examples.together) >= MIN_EXAMPLES:
        carts = _narrowed(examples.together, all_features, kept)
        together = executor.start(partial(fit_ranker, carts, kept, seed))
    lists = _narrowed(examples.personal + examples.first_visits, all_features, kept)
    personal = fit_ranker(lists, kept, seed)

    ranks_first_visits = len(examples.first_visits) >= _MIN_FIRST_VISITS
    return Rankers(personal, together() if together else None, ranks_first_visits), gains


def _compare(
    examples: list[Example], larger: FeatureSet, smaller: FeatureSet, seed: int, executor: Executor
) -> tuple[bool, float]:
    """Return whether the larger set of features helps, and its relative gain in nDCG.

    A ranker learns from the earlier examples, and is scored on the later ones. The likelihood
    decides, as it is much less noisy than nDCG.
    """
    if len(examples) < 2 * MIN_EXAMPLES:
        return False, 0

    def quality(feature_set: FeatureSet) -> tuple[float, float]:
        narrowed = _narrowed(examples, larger, feature_set)
        middle = len(narrowed) // 2
        ranker = fit_ranker(narrowed[:middle], feature_set, seed, _COMPARISON_STEPS)
        return _evaluate(ranker, narrowed[middle:])

    await_smaller = executor.start(partial(quality, smaller))
    likelihood, ndcg_with = quality(larger)
    likelihood_without, ndcg_without = await_smaller()
    return likelihood > likelihood_without, (ndcg_with + 1e-9) / (ndcg_without + 1e-9) - 1


def _evaluate(ranker: Ranker, examples: list[Example]) -> tuple[float, float]:
    """Return a ranker's log-likelihood and mean nDCG among the examples' candidates."""
    likelihood = 0.0
    ranks = []
    for example in examples:
        scores = ranker.score(np.ascontiguousarray(example.features.T))
        scores -= scores.max()
        likelihood += float(example.targets @ (scores - np.log(np.exp(scores).sum())))
        ranks.append(np.flatnonzero(example.targets[(-scores).argsort()]))

    counts = np.array([len(each) for each in ranks])
    return likelihood, float(ndcg_of_ranks(np.concatenate(ranks), counts, _NDCG_DEPTH).mean())


def _narrowed(examples: list[Example], larger: FeatureSet, smaller: FeatureSet) -> list[Example]:
    if smaller is larger:
        return examples
    columns = [larger.names.index(name) for name in smaller.names]
    return [example._replace(features=example.features[:, columns]) for example in examples]
