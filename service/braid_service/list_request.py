"""What the service does around a list: its placement, a token's limits, its id and its count."""

from collections.abc import Sequence
from typing import Annotated, Generic, NamedTuple, TypeVar

from pydantic import Field

from braid.lists import answers
from braid.lists.options import HistoryEvent, Kind, ListOptions, ListQuery
from braid.lists.placements import overlaid
from braid.lists.recommender import Recommender, naming_row
from braid.measurement.counting import ListCounter, Source
from braid_service.access import token_limits
from braid_service.access.callers import Caller
from braid_service.protocol.turns import in_turns
from braid_service.service import Service

_Options = TypeVar("_Options", bound=ListOptions)

_NO_PLACEMENT = (Source(), ListQuery())


class ServedList(answers.ItemList):
    id: Annotated[
        str, Field(description="Send it as the `recommendation` of the events it causes.")
    ]
    placement: str | None
    variant: str | None


class Plan(NamedTuple, Generic[_Options]):
    """A request's options with those of its placement."""

    source: Source
    stored: ListQuery
    options: _Options


class ListRequest:
    """One caller's request for lists for one user, or for none."""

    def __init__(
        self, service: Service, caller: Caller, recommender: Recommender, user: str | None
    ) -> None:
        token_limits.check_user(caller, user)
        self._service = service
        self._placements = service.follower.placements
        self._is_token = caller.is_token
        self._account = caller.account
        # A preview's lists go to a counter that is never saved.
        self._counter = ListCounter() if caller.is_previewing else service.counts.counter
        self._recommender = recommender
        self._user = user

    async def list(
        self,
        kind: Kind,
        own: ListOptions,
        items: Sequence[str] = (),
        window: int | None = None,
        history: Sequence[HistoryEvent] = (),
    ) -> ServedList:
        """Return a list of the route's kind, unless the placement names another."""
        source, stored, options = self.plan(own)
        if "kind" in stored.model_fields_set:
            kind = stored.kind

        items = self._visible_items(kind, items) if items else stored.item
        window = stored.window if window is None else window
        if kind == "trending" and window is not None:
            await in_turns(self._recommender.window_steps(window))

        history = self._visible_history(history)
        query = self._recommender.query(kind, options, self._user, history, items, window)
        return self.served(await in_turns(self._recommender.list_steps(query)), source)

    async def page(
        self, rows: Sequence[ListQuery], history: Sequence[HistoryEvent]
    ) -> Sequence[ServedList]:
        """Return a list for each row. None is counted unless all can be served."""
        sources = []
        queries = []
        for position, row in enumerate(rows):
            with naming_row(position):
                source, _, query = self.plan(row)
                if self._is_token and row.item:
                    visible = self._visible_items(query.kind, row.item)
                    query = query.model_copy(update={"item": visible})
            sources.append(source)
            queries.append(query)

        steps = self._recommender.page_steps(queries, self._user, self._visible_history(history))
        return [*map(self.served, await in_turns(steps), sources)]

    def plan(self, own: _Options) -> Plan[_Options]:
        if self._is_token:
            token_limits.check_attributes(own, self._service.settings.public_attributes)
        if own.placement is None:
            return Plan(*_NO_PLACEMENT, own)

        source, stored = self._placements.choose(own.placement, self._user)
        return Plan(source, stored, overlaid(stored, own))

    def served(self, answer: answers.ItemList, source: Source) -> ServedList:
        """Count a list, and return it as the caller gets it."""
        if self._is_token:
            public = self._service.settings.public_attributes
            token_limits.redact(answer, public, self._recommender)
            if extra_cost := len(answer["items"]) // token_limits.ITEMS_PER_REQUEST:
                self._service.gate.rate_limit.charge(self._account, extra_cost)

        return {
            "id": self._counter.count(source, self._user, self._placements.secret),
            **answer,
            "placement": source.placement or None,
            "variant": source.variant or None,
        }

    def _visible_items(self, kind: Kind, items: Sequence[str]) -> Sequence[str]:
        """Return the items that a list is about. To a token, one that is not listed is unknown."""
        if not self._is_token:
            return items
        if kind == "similar":
            for item in items:
                token_limits.check_listed(self._recommender, item)
        return [item for item in items if self._recommender.is_listed(item)]

    def _visible_history(self, history: Sequence[HistoryEvent]) -> Sequence[HistoryEvent]:
        if not self._is_token:
            return history
        return [event for event in history if self._recommender.is_listed(event.item)]
