"""The topics of a model whose items have a topic prior."""

import numpy as np

from braid.arrays import Vector
from braid.errors import InvalidError
from braid.model.loaded_model import LoadedModel
from braid.model.papers.topics import Topics
from braid.model.sources.registry import ITEM_SOURCES
from braid.model.sources.source import ItemBatch
from braid.model.user_state import UserState

_WORDS_PER_TOPIC = 10


def _prior(model: LoadedModel) -> Topics:
    prior = model.snapshot.main_head.items.prior
    if not isinstance(prior, Topics):
        raise InvalidError("model: it has no topics; train rctr, ctr, mr3++, mr3 or hft on text")
    return prior


def top_words(model: LoadedModel) -> list[list[str]]:
    """Return the leading words of each topic."""
    return _prior(model).describe(_WORDS_PER_TOPIC)


def item_shares(model: LoadedModel, item: int) -> Vector:
    """Return each topic's share of an item's text."""
    prior = _prior(model)
    keys = np.array([item], np.int32)
    batch = ItemBatch(ITEM_SOURCES, model.snapshot.encoding, model.state, keys)
    shares: Vector = prior.proportions(prior.bag.count(batch))[0]
    return shares


def user_shares(model: LoadedModel, user: UserState) -> Vector:
    """Return each topic's share of what a user likes."""
    topic_factors = model.user_vector(user)[: len(_prior(model))]
    liking = np.maximum(topic_factors, 0) + 1e-12
    shares: Vector = liking / liking.sum()
    return shares
