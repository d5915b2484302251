"""What a token may not do on the routes that are open to it. Anyone can read one in a page."""

from collections.abc import Sequence

from braid.errors import ForbiddenError, InvalidError, NotFoundError
from braid.lists.recommender import Recommender
from braid.records import Event
from braid_service.access.callers import Caller

MAX_EVENTS = 100

# The first three would sway everyone's lists or the statistics, and a review is text that the
# model learns from. With an id, an event could replace one that the site's server sent.
_SERVER_ONLY_FIELDS = ("value", "weight", "timestamp", "review", "id")


def check_user(caller: Caller, user: str | None) -> None:
    """Refuse a token that names anyone but its own user."""
    if caller.is_token and user not in (None, caller.user):
        whom = "no user" if caller.user is None else "only its own user"
        raise ForbiddenError(f"user: this token may name {whom}")


def check_listed(recommender: Recommender, item: str) -> None:
    """Refuse an item that is hidden or expired, just as if it did not exist."""
    if not recommender.state.catalogue.is_listed(item):
        raise NotFoundError(f"item: there is no item {item!r}")


def check_events(caller: Caller, events: Sequence[Event], recommender: Recommender) -> None:
    """Refuse events that only a site's server may send. One on an unknown item would create it."""
    if len(events) > MAX_EVENTS:
        raise InvalidError(f"records: a token may send {MAX_EVENTS} events at once")

    for event in events:
        check_user(caller, event.user)
        for field in _SERVER_ONLY_FIELDS:
            if getattr(event, field) is not None:
                raise ForbiddenError(f"{field}: a token may not set this; send it with an API key")
        check_listed(recommender, event.item)
