"""What the pipeline reads while it answers a query."""

from typing import NamedTuple

from braid.changes import Events
from braid.lists.masks import ConditionMasks
from braid.lists.query import Query
from braid.live.state import State
from braid.live.trends import Trends
from braid.model.scoring import Scorer
from braid.model.user_state import UserState


class Context(NamedTuple):
    state: State
    masks: ConditionMasks
    trends: Trends
    scorer: Scorer | None
    """None until the model has been trained."""
    user: UserState | None
    """What the model knows of the query's user, or None if there is no model."""

    def events(self, query: Query) -> Events:
        """Return the events of the query's user."""
        if self.user:
            return self.user.events
        return self.state.events_of_user(query.user) if query.events is None else query.events
