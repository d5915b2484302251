"""Records as the store hands them to the service and the trainer: keyed, and in columns.

Keys count up from 0 and are never reused, so they index arrays. Times are microseconds since 1970.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from braid.arrays import Indices, Vector

UNDATED = -(2**62)

EVENT = np.dtype(
    [
        ("user", np.int32),
        ("item", np.int32),
        ("time", np.int64),  # UNDATED where the event has none
        ("type", np.int32),
        ("rating", np.float32),  # NaN where the event has none
        ("weight", np.float32),
    ]
)
Events = NDArray[np.void]  # of EVENT: one row for each user, item, time and type, in that order
Edges = NDArray[np.int32]  # (n, 2), sorted: who declared it, and the other end

Attribute = str | float | bool | list[str]
Presence = Literal["present", "cited", "deleted"]  # "cited": known only as the end of a link


class EventType(NamedTuple):
    key: int
    strength: float


def strengths_by_key(event_types: Mapping[str, EventType]) -> Vector:
    """Return the strength of each event type, at the index of its key."""
    by_key = dict(event_types.values())
    type_count = max(by_key, default=-1) + 1
    return np.array([by_key.get(key, 0) for key in range(type_count)], np.float32)


class StoredItem(NamedTuple):
    key: int
    id: str
    presence: Presence = "present"
    title: str | None = None
    text: str | None = None
    tags: Sequence[str] = ()
    attributes: Mapping[str, Attribute] = {}
    hidden: bool = False
    published: int = 0
    expires: int | None = None
    vector: bytes | None = None
    """Little-endian float32 numbers. All the vectors that are stored together have one length."""
    has_record: bool = True
    """Whether an item record was ever stored for it, rather than only events or links."""
    published_given: bool = True
    """If it is False, `published` is only the time when the item arrived."""


class Review(NamedTuple):
    user: int
    item: int
    time: int
    text: str


def _no_edges() -> Edges:
    return np.empty((0, 2), np.int32)


@dataclass(frozen=True)
class Changes:
    """What was written after some change number. The changes since 0 are a full read."""

    number: int
    event_types: Mapping[str, EventType]
    """Every type, changed or not."""
    users: Mapping[int, str | None] = field(default_factory=dict)
    """The id of each user who was touched; None for one who was erased, merged or purged."""
    items: Sequence[StoredItem] = ()
    """Each item that was created or changed, or whose declared links changed."""
    events: Events = field(default_factory=lambda: np.empty(0, EVENT))
    """Added or replaced events, and all the events of the `reloaded` users."""
    reloaded: Indices = field(default_factory=lambda: np.empty(0, np.int32))
    """Users who lost events or whose trust changed: what is here replaces all that they had."""
    links: Edges = field(default_factory=_no_edges)
    """All the links that `items` declare."""
    trust: Edges = field(default_factory=_no_edges)
    """All the trust that the `reloaded` users declare; in a full read, everyone's."""
    reviews: Sequence[Review] = ()
    """Read only for training."""
    user_attributes: Mapping[int, Mapping[str, Attribute]] = field(default_factory=dict)
    """All the attributes of each of `users`: an empty mapping for a user who has none."""
