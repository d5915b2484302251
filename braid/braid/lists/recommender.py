"""Every answer that Braid gives, as a pure function of the active snapshots and the records.

The service, the evaluation and the export all ask here. Like its state, a recommender belongs to
one thread; slow changes are made to a `copy`, which then takes its place.
"""

from collections import defaultdict
from collections.abc import Sequence
from copy import copy
from functools import partial
from itertools import islice
from typing import Self

import numpy as np

from braid.arrays import Indices, Mask, Vector
from braid.changes import Changes
from braid.errors import InvalidError, NotFoundError, UnavailableError
from braid.lists import answers, history
from braid.lists import warm_up as rehearsal
from braid.lists.answers import Answer
from braid.lists.audience import audience
from braid.lists.filters import Filters
from braid.lists.likeness import similar
from braid.lists.options import ListOptions, RecommendOptions, RecommendRequest
from braid.lists.paging import Search, page
from braid.lists.served import Served
from braid.live.popularity import Popularity
from braid.live.state import State
from braid.model import topics
from braid.model.scorer import Scorer, Taste, best
from braid.model.snapshot import Snapshot

_PLAIN = RecommendOptions()


class Recommender:
    def __init__(self, state: State, default_model: str = "braid") -> None:
        self.state = state
        self.default_model = default_model
        self._filters = Filters(state.catalogue)
        self._popularity = Popularity(state)
        self._served: dict[str, Served] = {}

    @property
    def snapshots(self) -> dict[str, int]:
        return {model: served.snapshot_id for model, served in self._served.items()}

    def activate(self, model: str, snapshot_id: int, snapshot: Snapshot) -> None:
        self.state.compact()  # here, because this is slow already and comes round regularly
        self._served[model] = Served(snapshot_id, Scorer(snapshot, self.state), self.state)

    def deactivate(self, model: str) -> None:
        self._served.pop(model, None)

    def apply(self, changes: Changes) -> None:
        with self._popularity.following(changes):
            touched = self.state.apply(changes)
        for served in self._served.values():
            served.update(touched)

    def copy(self) -> Self:
        twin = copy(self)
        state = twin.state = self.state.copy()
        twin._filters, twin._popularity = Filters(state.catalogue), self._popularity.rebind(state)
        twin._served = {model: served.rebind(state) for model, served in self._served.items()}
        return twin

    def warm(self) -> None:
        """Rehearse writes and reads on a copy, so that no real one waits for a compilation."""
        twin = self.copy()
        twin.apply(rehearsal.changes(twin.state))
        varied = RecommendOptions(diversity=0.5, explain=True)
        page(twin.state, None, twin._popularity.top, twin._filters.listed(), varied)
        for model in twin._served:
            options = varied.model_copy(update={"model": model})
            for user in (None, rehearsal.ID, *islice(filter(None, twin.state.users), 1)):
                twin.recommend(user, options)
                twin.predict(user or "", rehearsal.ID, model)
            for item in (rehearsal.ID, next(iter(twin.state.catalogue.keys))):
                twin.similar(item, options)
                twin.audience(item, 1, model)

    def recommend(self, user: str | None, options: RecommendOptions) -> Answer:
        """A user's list. Pass a `RecommendRequest` to give a history or candidates."""
        state, served = self.state, self._find(options.model)
        scorer = served.scorer if served else None
        allowed = self._filters.allowed(options)
        taste, left_out = self._view(served, state.user_keys.get(user or ""), options)
        allowed[left_out] = False
        search: Search = self._popularity.top
        if scorer and taste is not None:
            reranks = type(options) is RecommendRequest and options.candidates is not None
            search = partial(_rank_all, scorer, taste) if reranks else partial(scorer.top, taste)
        found = page(state, scorer, search, allowed, options)
        entries = answers.entries(state, scorer, found, options.details)
        if options.explain and entries:
            reasons = answers.reasons(state, scorer, taste, found.items)
            for entry, because in zip(entries, reasons, strict=True):
                entry["because"] = because
        return {
            "user": user,
            "items": entries,
            "strategy": "popular" if taste is None else "personal",
            "snapshot": served.snapshot_id if served else None,
            "next": found.next,
        }

    def similar(self, item: str, options: ListOptions) -> Answer:
        key, served = self.state.catalogue.key(item), self._require(options.model)
        allowed = self._filters.allowed(options)
        allowed[key] = False
        search = partial(similar, served.scorer, key)
        found = page(self.state, served.scorer, search, allowed, options)
        entries = answers.entries(self.state, served.scorer, found, options.details)
        return {"item": item, "items": entries, "snapshot": served.snapshot_id, "next": found.next}

    def predict(self, user: str, item: str, model: str | None = None) -> Answer:
        served = self._require(model)
        keys = np.array([self.state.catalogue.key(item)], np.int32)
        return answers.predictions(self.state, served, user, keys)[0]

    def predictions(
        self, pairs: Sequence[tuple[str, str]], model: str | None = None
    ) -> list[Answer]:
        """In the order of `pairs`. An unknown item is no error here."""
        served, keys = self._require(model), self.state.catalogue.keys
        found = [answers.unknown(served, user, item) for user, item in pairs]
        places_by_user = defaultdict(list)
        for place, (user, item) in enumerate(pairs):
            if item in keys:
                places_by_user[user].append(place)
        for user, places in places_by_user.items():
            items = np.array([keys[pairs[place][1]] for place in places], np.int32)
            predicted = answers.predictions(self.state, served, user, items)
            for place, prediction in zip(places, predicted, strict=True):
                found[place] = prediction
        return found

    def audience(self, item: str, n: int, model: str | None = None) -> Answer:
        """The users who would like an item most, of those who have not seen it."""
        state, served = self.state, self._require(model)
        key = state.catalogue.key(item)
        events = state.events_of_items(np.array([key], np.int32))
        allowed = state.user_exists.rows.copy()
        allowed[history.seen(state, events)["user"]] = False
        users = []
        if allowed.any():
            keys, scores = audience(served.scorer, key, n, allowed)
            users = [
                {"id": state.users[user], "score": score}
                for user, score in zip(keys.tolist(), scores.tolist(), strict=True)
            ]
        return {"item": item, "users": users, "snapshot": served.snapshot_id}

    def topics(self, model: str | None, user: str | None = None, item: str | None = None) -> Answer:
        """A model's topics by their top words, or the leading ones of a user or an item."""
        if user is not None and item is not None:
            raise InvalidError("user: give a user or an item, not both")
        served = self._require(model)
        words, shares = topics.top_words(served.scorer), None
        if user is not None:
            taste = served.viewer(self.state.user_keys.get(user)).taste
            shares = topics.user_shares(served.scorer, taste)
        elif item is not None:
            shares = topics.item_shares(served.scorer, self.state.catalogue.key(item))
        return {"topics": answers.topics(words, shares), "snapshot": served.snapshot_id}

    def ranked(
        self, user: int, n: int, among: Mask | None = None, model: str | None = None
    ) -> tuple[Indices, Vector]:
        """The plain list by keys, for evaluation."""
        served, allowed = self._find(model), self._filters.listed()
        if among is not None:
            allowed &= among
        taste, left_out = self._view(served, user, _PLAIN)
        allowed[left_out] = False
        if served and taste is not None and allowed.any():
            return served.scorer.top(taste, allowed, n)
        return self._popularity.top(allowed, n)

    def estimates(
        self, user: int, items: Indices, model: str | None = None
    ) -> tuple[Vector, Vector | None]:
        """Scores and ratings by keys, for evaluation."""
        return self._require(model).estimates(user, items)

    def _view(
        self, served: Served | None, user: int | None, options: RecommendOptions
    ) -> tuple[Taste | None, Indices]:
        """The user's taste if anything is known of it, and the items that their list leaves out."""
        sent = options.history if type(options) is RecommendRequest else None
        if served and not sent:
            events, taste, seen = served.viewer(user)
            if not options.keeps_seen and not options.narrows_seen:
                return taste if taste.known else None, seen
        else:
            events = history.events(self.state, user, sent)
            if not served:
                return None, history.left_out(self.state, events, options)
            taste = served.scorer.taste(user, events)
        return taste if taste.known else None, history.left_out(self.state, events, options)

    def _find(self, model: str | None) -> Served | None:
        """None while the default model has no snapshot."""
        served = self._served.get(model or self.default_model)
        if not served and model and model != self.default_model:
            raise NotFoundError(f"model: {model!r} has no active snapshot; train it first")
        return served

    def _require(self, model: str | None) -> Served:
        if served := self._find(model):
            return served
        raise UnavailableError("no model has been trained yet; try again after the first training")


def _rank_all(scorer: Scorer, taste: Taste, allowed: Mask, n: int) -> tuple[Indices, Vector]:
    items = np.flatnonzero(allowed).astype(np.int32)
    return best(items, scorer.scores(taste, items), n)
