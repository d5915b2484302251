"""What a token may not do on the routes that are open to it. Anyone can read one in a page."""

from collections.abc import Container, Sequence

from braid.errors import ForbiddenError, InvalidError, NotFoundError
from braid.lists import answers
from braid.lists.options import ListOptions
from braid.lists.recommender import Recommender
from braid.records import Event
from braid_service.access.callers import Caller

MAX_EVENTS = 100
ITEMS_PER_REQUEST = 30
"""A list counts as one more request against a token's rate for each so many items."""

# The first three would sway everyone's lists or the statistics, and a review is text that the
# model learns from. With an id, an event could replace one that the site's server sent.
_SERVER_ONLY_FIELDS = ("value", "weight", "timestamp", "review", "id")


def check_user(caller: Caller, user: str | None) -> None:
    """Refuse a token that names anyone but its own user."""
    if caller.is_token and user not in (None, caller.user):
        whom = "no user" if caller.user is None else "only its own user"
        raise ForbiddenError(f"user: this token may name {whom}")


def check_listed(recommender: Recommender, item: str) -> None:
    """Refuse an item that is not listed, such as a hidden one, just as if it did not exist."""
    if not recommender.is_listed(item):
        raise NotFoundError(f"item: there is no item {item!r}")


def check_attributes(options: ListOptions, public: Container[str]) -> None:
    """Refuse options that read a private attribute, since the list would give its values away."""
    for option, name in options.attributes():
        if name not in public:
            raise ForbiddenError(
                f"{option}: a token may not use the attribute {name!r}; "
                "use a placement, or add it to BRAID_PUBLIC_ATTRIBUTES"
            )


def redact(answer: answers.ItemList, public: Container[str], recommender: Recommender) -> None:
    """Remove a list's private attributes, and all that may name one or an item that is hidden."""
    answer.pop("warnings", None)
    for entry in answer["items"]:
        if "attributes" in entry:
            attributes = entry["attributes"].items()
            entry["attributes"] = {name: value for name, value in attributes if name in public}
        if "because" in entry:
            entry["because"] = [
                reason
                for reason in entry["because"]
                if reason["item"] is None or recommender.is_listed(reason["item"])
            ]


def redact_predictions(predictions: Sequence[answers.Prediction], recommender: Recommender) -> None:
    """Make the predictions for items that are not listed look like those for unknown ones."""
    for prediction in predictions:
        if not recommender.is_listed(prediction["item"]):
            prediction.update({"rating": None, "score": None, "mode": "unknown"})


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
