"""The recommender, which answers from the active snapshots and the live records.

The service, the evaluation and the export all ask here. Like its state, a recommender belongs to
one thread. A slow change is made to a copy, which then takes its place.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from typing import Self

import numpy as np

from braid.arrays import Indices, Mask, Vector
from braid.changes import Changes
from braid.errors import ForbiddenError, InvalidError, NotFoundError, UnavailableError
from braid.lists import answers, presenting
from braid.lists.audience import audience
from braid.lists.cache import ListCache
from braid.lists.context import Context
from braid.lists.drafts import DRAFT_ID, draft_changes
from braid.lists.history import with_history
from braid.lists.masks import ConditionMasks
from braid.lists.options import (
    Draft,
    DraftOptions,
    HistoryEvent,
    Kind,
    ListOptions,
    ListQuery,
    RecommendRequest,
)
from braid.lists.paging import served_before
from braid.lists.pipeline import ranked_list
from braid.lists.query import Query
from braid.live.state import State
from braid.live.trends import Trends
from braid.model.loaded_model import LoadedModel
from braid.model.papers import topic_shares
from braid.model.scoring import Scorer
from braid.model.snapshot import Snapshot
from braid.steps import Steps, finish

_PAIRS_AT_ONCE = 25


class Recommender:
    def __init__(self, state: State, default_model: str = "braid") -> None:
        self.state = state
        self.default_model = default_model
        self._masks = ConditionMasks(state.catalogue)
        self._trends = Trends(state)
        self._scorers: dict[str, Scorer] = {}
        self._cache = ListCache()

    # Following the database

    @property
    def snapshots(self) -> dict[str, int]:
        """The id of the snapshot that answers for each model."""
        return {name: scorer.model.snapshot_id for name, scorer in self._scorers.items()}

    def activate(self, model: str, snapshot_id: int, snapshot: Snapshot) -> None:
        """Answer for a model from this snapshot. It is slow, as it solves all changed items."""
        self.state.compact()  # It is done here because this is slow anyway, and comes regularly.
        self._scorers[model] = Scorer(LoadedModel(snapshot, self.state, self._trends, snapshot_id))
        self._cache.clear()

    def deactivate(self, model: str) -> None:
        self._scorers.pop(model, None)
        self._cache.clear()

    def apply(self, changes: Changes) -> None:
        """Follow what was written to the database."""
        self._cache.clear()
        with self._trends.applying(changes):
            touched = self.state.apply(changes)
        for scorer in self._scorers.values():
            scorer.model.update(touched)

    def copy_steps(self) -> Steps[Self]:
        """Return an independent recommender, which another thread may change.

        Lists may be made between the steps, but no change may be applied.
        """
        twin = copy(self)
        twin.state = yield from self.state.copy_steps()
        twin._cache = ListCache()
        twin._masks = ConditionMasks(twin.state.catalogue)
        yield
        twin._trends = self._trends.following(twin.state)
        twin._scorers = {}
        for name, scorer in self._scorers.items():
            yield
            twin._scorers[name] = Scorer(scorer.model.following(twin.state, twin._trends))
        return twin

    # Lists

    def is_listed(self, item: str) -> bool:
        """Return whether an id names an item that lists may hold now."""
        key = self.state.catalogue.keys.get(item)
        return key is not None and bool(self._masks.listed()[key])

    def recommend(self, user: str | None, options: ListOptions) -> answers.Recommendations:
        """Return a user's list. Pass a `RecommendRequest` to give a history or candidates."""
        history = options.history if isinstance(options, RecommendRequest) else ()
        query = self.query("personal", options, user, history)
        return {"user": user, **finish(self.list_steps(query))}

    def similar(
        self, item: str, options: ListOptions, user: str | None = None
    ) -> answers.SimilarItems:
        """Return the items that are most like an item."""
        query = self.query("similar", options, user, items=[item])
        return {"item": item, **finish(self.list_steps(query))}

    def answer(
        self, query: ListQuery, user: str | None = None, history: Sequence[HistoryEvent] = ()
    ) -> answers.ItemList:
        """Return a list of any kind for a user, whose events `history` adds to."""
        keyed = self.query(query.kind, query, user, history, query.item, query.window)
        return finish(self.list_steps(keyed))

    def query(
        self,
        kind: Kind,
        options: ListOptions,
        user: str | None,
        history: Sequence[HistoryEvent] = (),
        items: Sequence[str] = (),
        window: int | None = None,
    ) -> Query:
        """Return a request as the pipeline's query, in which keys stand for ids."""
        catalogue = self.state.catalogue
        query = Query(kind, options, self.state.user_keys.get(user or ""), window=window)
        if history:
            query.events = with_history(self.state, query.user, history)

        if kind == "similar":
            if len(items) != 1:
                raise InvalidError("item: a similar list is about exactly one item")
            query.items = np.array([catalogue.key(items[0])], np.int32)
            self._trained_scorer(options.model)
        elif items:
            query.items = catalogue.known(items)

        if isinstance(options, RecommendRequest) and options.candidates is not None:
            query.among = np.zeros(self.state.item_count, np.bool_)
            query.among[catalogue.known(options.candidates)] = True
            query.scores_all = True
        return query

    def list_steps(self, query: Query) -> Steps[answers.ItemList]:
        """Rank the items of a query at once, and return the steps that present them."""
        context = self.context(query)
        return presenting.item_list(self._cache.ranked_list(query, context), query, context)

    def page_steps(
        self, rows: Sequence[ListQuery], user: str | None, history: Sequence[HistoryEvent] = ()
    ) -> Steps[list[answers.ItemList]]:
        """Return a list for each row, with no item twice. An earlier row has first pick."""
        for row in rows:
            if row.kind == "trending" and row.window is not None:
                yield from self.window_steps(row.window)

        user_key = self.state.user_keys.get(user or "")
        events = with_history(self.state, user_key, history) if history else None

        contexts: dict[str | None, Context] = {}
        lists: list[answers.ItemList] = []

        taken = []
        for position, row in enumerate(rows):
            if row.cursor:
                with naming_row(position):
                    taken += served_before(row)

        for position, row in enumerate(rows):
            with naming_row(position):
                query = self.query(row.kind, row, user, items=row.item, window=row.window)
                query.events = events
                query.taken = taken
                if row.model not in contexts:
                    contexts[row.model] = self.context(query)
                ranked = self._cache.ranked_list(query, contexts[row.model])

            taken += ranked.items.tolist()
            lists.append((yield from presenting.item_list(ranked, query, contexts[row.model])))
            yield
        return lists

    def window_steps(self, duration: int) -> Steps[None]:
        """Count the votes of a trending list's window, which the list would do in one go."""
        return self._trends.window_steps(duration)

    def add_draft(self, draft: Draft, model: str | None) -> None:
        """Add an item that is not stored, as `DRAFT_ID`. Call it on a copy."""
        self._trained_scorer(model)
        self.apply(draft_changes(self.state, draft))

    def similar_to_draft_steps(self, request: DraftOptions) -> Steps[answers.SimilarItems]:
        """Return the items that are most like the draft that was added."""
        query = self.query("similar", request, request.user, items=[DRAFT_ID])
        query.taken = self.state.catalogue.known([request.item.id or DRAFT_ID]).tolist()
        return {"item": request.item.id, **(yield from self.list_steps(query))}

    def ranked(
        self, user: int, n: int, among: Mask | None = None, model: str | None = None
    ) -> tuple[Indices, Vector]:
        """Return the items and scores of a user's plain list by keys, for evaluation."""
        query = Query("personal", ListOptions(n=n, model=model), user, among=among)
        ranked = ranked_list(query, self.context(query))
        return ranked.items, ranked.scores

    def context(self, query: Query) -> Context:
        """Return what the pipeline reads in order to answer a query."""
        scorer = self._scorer(query.options.model)
        if scorer is None:
            user = None
        elif query.events is None:
            user = scorer.model.user(query.user)
        else:
            user = scorer.model.user_with(query.user, query.events, is_active=True)
        return Context(self.state, self._masks, self._trends, scorer, user)

    # Predictions

    def predict(self, user: str, item: str, model: str | None = None) -> answers.Prediction:
        scorer = self._trained_scorer(model)
        items = np.array([self.state.catalogue.key(item)], np.int32)
        return presenting.predictions(scorer, user, items)[0]

    def prediction_steps(
        self, pairs: Sequence[tuple[str, str]], model: str | None
    ) -> Steps[list[answers.Prediction]]:
        predictions = []
        for start in range(0, len(pairs), _PAIRS_AT_ONCE):
            predictions += self.predictions(pairs[start : start + _PAIRS_AT_ONCE], model)
            yield
        return predictions

    def predictions(
        self, pairs: Sequence[tuple[str, str]], model: str | None = None
    ) -> list[answers.Prediction]:
        """Return a prediction for each user and item, in order. An unknown item is no error."""
        scorer = self._trained_scorer(model)
        item_keys = self.state.catalogue.keys

        positions_by_user = defaultdict(list)
        for position, (user, item) in enumerate(pairs):
            if item in item_keys:
                positions_by_user[user].append(position)

        predictions = [presenting.unknown_prediction(scorer, user, item) for user, item in pairs]
        for user, positions in positions_by_user.items():
            items = np.array([item_keys[pairs[position][1]] for position in positions], np.int32)
            known = presenting.predictions(scorer, user, items)
            for position, prediction in zip(positions, known, strict=True):
                predictions[position] = prediction
        return predictions

    def estimates(
        self, user: int, items: Indices, model: str | None = None
    ) -> tuple[Vector, Vector | None]:
        """Return a user's scores and ratings by keys, for evaluation."""
        scorer = self._trained_scorer(model)
        user_state = scorer.model.user(user)
        return scorer.scores(user_state, items), scorer.model.ratings(user_state, items)

    def audience(self, item: str, n: int, model: str | None = None) -> answers.Audience:
        """Return the users who would like an item most, of those who have not seen it."""
        return finish(self.audience_steps(item, n, model))

    def audience_steps(self, item: str, n: int, model: str | None) -> Steps[answers.Audience]:
        scorer = self._trained_scorer(model)
        users, scores = yield from audience(scorer, self.state.catalogue.key(item), n)
        members: list[answers.AudienceMember] = [
            {"id": self.state.users[user] or "", "score": score}
            for user, score in zip(users.tolist(), scores.tolist(), strict=True)
        ]
        return {"item": item, "users": members, "snapshot": scorer.model.snapshot_id}

    def topics(
        self, model: str | None, user: str | None = None, item: str | None = None
    ) -> answers.Topics:
        """Return a model's topics by their top words, or the leading ones of a user or an item."""
        if user is not None and item is not None:
            raise InvalidError("user: give a user or an item, not both")

        loaded = self._trained_scorer(model).model
        words = topic_shares.top_words(loaded)
        shares = None
        if user is not None:
            shares = topic_shares.user_shares(loaded, loaded.user(self.state.user_keys.get(user)))
        elif item is not None:
            shares = topic_shares.item_shares(loaded, self.state.catalogue.key(item))
        return {"topics": presenting.topics(words, shares), "snapshot": loaded.snapshot_id}

    def _scorer(self, model: str | None) -> Scorer | None:
        """Return a model's scorer, or None while the default model has no snapshot."""
        scorer = self._scorers.get(model or self.default_model)
        if not scorer and model and model != self.default_model:
            raise NotFoundError(f"model: {model!r} has no active snapshot; train it first")
        return scorer

    def _trained_scorer(self, model: str | None) -> Scorer:
        if scorer := self._scorer(model):
            return scorer
        raise UnavailableError("no model has been trained yet; try again after the first training")


@contextmanager
def naming_row(position: int) -> Iterator[None]:
    """Put a row's position before the field that an error names."""
    try:
        yield
    except (InvalidError, ForbiddenError, NotFoundError) as error:
        raise type(error)(f"rows.{position}.{error}") from None
