"""Records as the store hands them to the service and the trainer: keyed, and in columns.

Keys count up from 0 without gaps and are never reused, so they index arrays. Times are
microseconds since 1970.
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
Events = NDArray[np.void]  # of EVENT, sorted by user, item, time and type
Edges = NDArray[np.int32]  # (n, 2), sorted: who declared it, and the other end

Attribute = str | float | bool | list[str]
Presence = Literal["present", "cited", "deleted"]  # "cited": known only as the end of a link


class EventType(NamedTuple):
    key: int
    strength: float


def strengths_by_key(event_types: Mapping[str, EventType]) -> Vector:
    by_key = dict(event_types.values())
    return np.array([by_key.get(key, 0) for key in range(max(by_key, default=-1) + 1)], np.float32)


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


class Review(NamedTuple):
    user: int
    item: int
    time: int
    text: str


def _no_edges() -> Edges:
    return np.empty((0, 2), np.int32)


@dataclass(frozen=True)
class Changes:
    """What was written after some change number. Everything since 0 is a whole cut."""

    number: int
    event_types: Mapping[str, EventType]
    """Every type, changed or not."""
    users: Mapping[int, str | None] = field(default_factory=dict)
    """The id of each user who was touched; None for one who was erased or merged away."""
    items: Sequence[StoredItem] = ()
    """Each item that was created or changed, or whose declared links changed."""
    events: Events = field(default_factory=lambda: np.empty(0, EVENT))
    """Added or replaced events, and all the events of the `reloaded` users."""
    reloaded: Indices = field(default_factory=lambda: np.empty(0, np.int32))
    """Users who lost events or whose trust changed: what is here replaces all that they had."""
    links: Edges = field(default_factory=_no_edges)
    """All the links that `items` declare."""
    trust: Edges = field(default_factory=_no_edges)
    """All the trust that the `reloaded` users declare; in a whole cut, everyone's."""
    reviews: Sequence[Review] = ()
    """Read only for training."""
