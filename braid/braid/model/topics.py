"""The topics of a model whose items have a topic prior."""

import numpy as np

from braid.arrays import Vector
from braid.errors import InvalidError
from braid.model.features import ItemFeatures
from braid.model.papers.topics import Topics
from braid.model.scorer import Scorer, Taste

_WORDS = 10


def _prior(scorer: Scorer) -> Topics:
    prior = scorer.snapshot.ranker.items.prior
    if not isinstance(prior, Topics):
        raise InvalidError("model: it has no topics; train rctr, ctr, mr3++, mr3 or hft on text")
    return prior


def top_words(scorer: Scorer) -> list[list[str]]:
    return _prior(scorer).describe(_WORDS)


def item_shares(scorer: Scorer, item: int) -> Vector:
    prior, keys = _prior(scorer), np.array([item], np.int32)
    features = ItemFeatures(scorer.snapshot.encoding, scorer.state, keys)
    shares: Vector = prior.proportions(prior.bag.count(features))[0]
    return shares


def user_shares(scorer: Scorer, taste: Taste) -> Vector:
    liking = np.maximum(scorer.user_vector(taste, scorer.table)[: len(_prior(scorer))], 0) + 1e-12
    shares: Vector = liking / liking.sum()
    return shares
