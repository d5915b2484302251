"""The list for a user whose present visit departs from their earlier taste.

A long history outweighs a few clicks in any one score, yet those clicks say what the user wants
now. So the visit is ranked as if it were a visitor of its own, with extra weight on what is plainly
like its items, and gets a share of the top places. If its items share a tag that the user's earlier
ones seldom have, that is the visit's theme, and its places go to items with that tag.
"""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from braid.arrays import Indices, Mask, Matrix, Vector, take_or_zero
from braid.lists.conditions import Condition
from braid.lists.masks import ConditionMasks
from braid.lists.retrievers import retrieve
from braid.lists.strategies import Retriever
from braid.lists.strategies.personal import Personal
from braid.live.catalogue import TAGS
from braid.live.state import State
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
_MIN_THEMED_VISIT = 3  # items; two share a tag too often by chance
_MIN_THEMED_ITEMS = 20
_MAX_EARLIER_SHARE = 0.1
_LOG_ODDS_OF_THEME = 20
_VISIT_PLACES = 4  # of the first ten
_HISTORY_PLACES = 10 - _VISIT_PLACES


class Visit(NamedTuple):
    visitor: UserState
    """The user, as known from their present visit alone."""
    themes: list[str]


@dataclass(slots=True)
class _OfVisit(Personal):
    """Ranks for a visitor, and favours the items that they would see as related to their own."""

    has_theme: Mask | None

    def retrievers(self, length: int) -> list[Retriever]:
        def within_theme(retriever: Retriever, eligible: Mask) -> Indices:
            return retriever(eligible if self.has_theme is None else eligible & self.has_theme)

        return [partial(within_theme, each) for each in Personal.retrievers(self, length)]

    def scores(self, items: Indices) -> Vector:
        similarity = _similarities(self.scorer.model, self.user.liked, items).mean(0)
        scores: Vector = Personal.scores(self, items) + _LOG_ODDS_PER_SIMILARITY * similarity
        if self.has_theme is not None:
            scores[~take_or_zero(self.has_theme, items)] -= _LOG_ODDS_OF_THEME
        return scores


class Departure(Personal):
    """Each item has the higher of its two scores: for the whole history, and for the visit."""

    def __init__(
        self, scorer: Scorer, user: UserState, visit: Visit, masks: ConditionMasks
    ) -> None:
        super().__init__(scorer, user)
        self.of_history = Personal(scorer, user)
        self.of_visit = _OfVisit(scorer, visit.visitor, _rarest_theme(visit.themes, masks))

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


def departing_visit(model: LoadedModel, user: UserState) -> Visit | None:
    """Return the user's present visit, if it departs from their past."""
    if not has_distinct_times(user) or model.moment(user) - user.last_time > VISIT_GAP:
        return None
    return user.derived(_visit_if_departing, model)


def _visit_if_departing(model: LoadedModel, user: UserState) -> Visit | None:
    """A visit departs if it has a theme, or if its items stand apart from the earlier ones."""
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
    themes = _themes(model.state, visited, earlier)
    if not (themes or _stand_apart(model, visited, earlier)):
        return None
    events = user.events[user.events["time"] >= times[start]]
    return Visit(model.user_with(None, events, is_active=True), themes)


def _themes(state: State, visited: Indices, earlier: Indices) -> list[str]:
    """Return the tags that all the visited items have, and few of the earlier ones."""
    if len(visited) < _MIN_THEMED_VISIT:
        return []
    shared = set.intersection(*(set(state.item(item).tags) for item in visited.tolist()))
    if not shared:
        return []
    earlier_counts = Counter(tag for item in earlier.tolist() for tag in state.item(item).tags)
    return sorted(tag for tag in shared if earlier_counts[tag] <= _MAX_EARLIER_SHARE * len(earlier))


def _rarest_theme(themes: list[str], masks: ConditionMasks) -> Mask | None:
    """Return the listed items of the most telling theme that has enough of them, if any has."""
    listed = [masks.meeting(Condition(TAGS, "=", (tag,))) & masks.listed() for tag in themes]
    large = [items for items in listed if np.count_nonzero(items) >= _MIN_THEMED_ITEMS]
    return min(large, key=np.count_nonzero, default=None)


def _stand_apart(model: LoadedModel, visited: Indices, earlier: Indices) -> bool:
    """Return whether the visited items are clearly more like each other than the earlier ones."""
    similarities = _similarities(model, visited, np.concatenate([visited, earlier]))
    among_visited = similarities[:, : len(visited)]
    pair_count = among_visited.size - len(visited)
    within_visit = (among_visited.sum() - among_visited.trace()) / pair_count
    to_earlier = similarities[:, len(visited) :].mean()
    return bool(within_visit - to_earlier >= _MIN_SIMILARITY_GAP)


def _similarities(model: LoadedModel, visited: Indices, items: Indices) -> Matrix:
    """Return each visited item's similarity to each of `items`, as in a list of similar items."""
    return np.array([Resemblance(model, item).scores(items) for item in visited[:, None]])
