"""Lists by users' votes alone: what is trending, and what is popular."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from braid.arrays import Indices, Vector
from braid.lists.strategies import Retriever
from braid.live.tally import Tally
from braid.model.features.dislikes import PENALTY_WEIGHT, Penalties

_PRIOR_VOTES = 1e-4  # It lets an item without votes rise, and one with votes sink below it.


@dataclass(slots=True)
class Popular:
    """The list for a user who has yet to show what they want."""

    name: ClassVar[str] = "popular"
    retrieves_in_order: ClassVar[bool] = True

    tally: Tally
    penalties: Penalties
    """For the neighbours of what the user has disliked."""

    def retrievers(self, length: int) -> list[Retriever]:
        return [lambda eligible: self.tally.top(eligible, length + len(self.penalties.items))]

    def scores(self, items: Indices) -> Vector:
        scores = self.tally.scores(items)
        if len(self.penalties.items):
            kept_share = np.exp(np.float32(PENALTY_WEIGHT) * self.penalties.of(items))
            scores = np.minimum(scores, scores * kept_share)
        return scores

    def multiply_odds(self, scores: Vector, log_factors: Vector) -> Vector:
        votes = (np.maximum(scores, 0) + _PRIOR_VOTES) * np.exp(log_factors)
        return np.where(log_factors == 0, scores, np.minimum(scores, 0) + votes - _PRIOR_VOTES)


class Trending(Popular):
    name: ClassVar[str] = "trending"
