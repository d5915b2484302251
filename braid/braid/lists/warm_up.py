"""Running every kernel once before a recommender serves, so that no request has to compile."""

from itertools import islice

import numpy as np

from braid import times
from braid.changes import EVENT, Changes, StoredItem
from braid.lists.options import HistoryEvent, ListOptions, ListQuery, RecommendRequest
from braid.lists.recommender import Recommender
from braid.live.state import State
from braid.steps import finish

_MADE_UP_ID = "\0"  # No real id holds NUL.


def warm_up(recommender: Recommender) -> None:
    """Make a write and every kind of request on a copy of the recommender."""
    twin = finish(recommender.copy_steps())
    twin.apply(_made_up_changes(twin.state))
    users = [None, _MADE_UP_ID, *islice(filter(None, twin.state.users), 1)]
    items = [_MADE_UP_ID, next(iter(twin.state.catalogue.keys))]

    history = [HistoryEvent.model_construct(item=_MADE_UP_ID)]

    twin.recommend(None, ListOptions(diversity=0.5))
    twin.recommend(_MADE_UP_ID, RecommendRequest(history=history))
    twin.answer(ListQuery(kind="trending"))
    twin.answer(ListQuery(kind="trending", window="1d"))
    for model in twin.snapshots:
        options = ListOptions(diversity=0.5, explain=True, model=model)
        for user in users:
            twin.recommend(user, options)
            twin.predict(user or "", _MADE_UP_ID, model)
        for item in items:
            twin.similar(item, options)
            finish(twin.list_steps(twin.query("together", options, None, items=[item])))
            twin.audience(item, 1, model)


def _made_up_changes(state: State) -> Changes:
    """Return a new item with text, a tag and a link, and a new user who rates it and trusts."""
    user = state.user_count
    item = state.item_count
    strongest = max(state.event_types.values(), key=lambda event_type: event_type.strength)
    events = [(user, key, times.now(), strongest.key, 1, 1) for key in sorted({0, item})]
    return Changes(
        state.number,
        state.event_types,
        users={user: _MADE_UP_ID},
        items=[StoredItem(item, _MADE_UP_ID, title="A title", text="Some text", tags=["tag"])],
        events=np.array(events, EVENT),
        reloaded=np.array([user], np.int32),
        links=np.array([[item, 0]], np.int32),
        trust=np.array([[user, 0]], np.int32),
    )
