"""The list for a user whose present visit departs from their earlier taste.

A long history outweighs a few clicks in any one score, yet those clicks say what the user wants
now. So the visit is ranked as if it were a visitor of its own, with extra weight on what is plainly
like its items, and gets a share of the top places.
"""

import numpy as np

from braid.arrays import Indices, Mask, Matrix, Vector
from braid.lists.retrievers import retrieve
from braid.lists.strategies import Retriever
from braid.lists.strategies.personal import Personal
from braid.model.features.recent_factors import has_distinct_times
from braid.model.loaded_model import LoadedModel
from braid.model.resemblance import Resemblance
from braid.model.scoring import Scorer
from braid.model.temporal import VISIT_GAP
from braid.model.user_state import UserState

_VISIT_LENGTHS = range(2, 9)  # A longer visit steers the list by itself.
_MIN_EARLIER_ITEMS = 5
_MAX_EARLIER_ITEMS = 50
_MIN_SIMILARITY_GAP = 0.03
_LOG_ODDS_PER_SIMILARITY = 40
_VISIT_PLACES = 4  # of the first ten
_HISTORY_PLACES = 10 - _VISIT_PLACES


class _Visit(Personal):
    """Ranks for a visitor, and favours the items that they would see as related to their own."""

    def scores(self, items: Indices) -> Vector:
        similarity = _similarities(self.scorer.model, self.user.liked, items).mean(0)
        scores: Vector = super().scores(items) + _LOG_ODDS_PER_SIMILARITY * similarity
        return scores


class Departure(Personal):
    """Each item has the higher of its two scores: for the whole history, and for the visit."""

    def __init__(self, scorer: Scorer, user: UserState, visitor: UserState) -> None:
        super().__init__(scorer, user)
        self.of_history = Personal(scorer, user)
        self.of_visit = _Visit(scorer, visitor)

        unseen = np.ones(scorer.model.state.item_count, np.bool_)
        unseen[user.pairs["item"]] = False

        def score_after(places: int, strategy: Personal) -> np.float32:
            scores = np.sort(strategy.scores(retrieve(strategy, unseen, places)))[::-1]
            return np.float32(scores[places - 1 : places + 1].mean() if len(scores) > places else 0)

        history_bar = score_after(_HISTORY_PLACES, self.of_history)
        self._offset = history_bar - score_after(_VISIT_PLACES, self.of_visit)

    def retrievers(self, length: int) -> list[Retriever]:
        return [*self.of_history.retrievers(length), *self.of_visit.retrievers(length // 2)]

    def scores(self, items: Indices) -> Vector:
        scores: Vector = np.maximum(self.of_history.scores(items), self._visit_scores(items))
        return scores

    def follows_visit(self, items: Indices) -> Mask:
        """Return which items have their score from the visit."""
        return self._visit_scores(items) > self.of_history.scores(items)

    def _visit_scores(self, items: Indices) -> Vector:
        return self.of_visit.scores(items) + self._offset


def departing_visitor(model: LoadedModel, user: UserState) -> UserState | None:
    """Return the user as known from their present visit alone, if it departs from the past."""
    if not has_distinct_times(user) or model.moment(user) - user.last_time > VISIT_GAP:
        return None
    return user.derived(_visitor_if_departing, model)


def _visitor_if_departing(model: LoadedModel, user: UserState) -> UserState | None:
    """A visit departs if its items are clearly more like each other than like the earlier ones."""
    if len(user.liked) < _MIN_EARLIER_ITEMS:
        return None
    timeline = model.timeline(user)
    items, _, times = timeline
    start = timeline.visit_start
    if start < _MIN_EARLIER_ITEMS or user.last_time - times[-1] > VISIT_GAP:
        return None
    visited = np.unique(items[start:])
    if len(visited) not in _VISIT_LENGTHS:
        return None

    earlier = items[:start][-_MAX_EARLIER_ITEMS:]
    similarities = _similarities(model, visited, np.concatenate([visited, earlier]))
    among_visited = similarities[:, : len(visited)]
    within_visit = (among_visited.sum() - among_visited.trace()) / (
        among_visited.size - len(visited)
    )
    to_earlier = similarities[:, len(visited) :].mean()
    if within_visit - to_earlier < _MIN_SIMILARITY_GAP:
        return None
    return model.user_with(None, user.events[user.events["time"] >= times[start]], is_active=True)


def _similarities(model: LoadedModel, visited: Indices, items: Indices) -> Matrix:
    """Return each visited item's similarity to each of `items`, as in a list of similar items."""
    return np.array([Resemblance(model, item).scores(items) for item in visited[:, None]])
