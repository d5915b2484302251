"""Gives each list an id, and counts lists in memory, so that serving one writes no row.

An id is a random part followed by the code of the list's group. The code is a keyed hash, so it
cannot be made up, and events that carry ids can be summed by it without reading any of them.
"""

import random
from collections.abc import Mapping
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import NamedTuple

from braid.times import DAY, now

RANDOM_LENGTH = 16
"""The characters of an id that come before its code."""
MAX_UNSAVED_USERS = 200_000
"""For each group. Only a long outage of the database gathers so many."""


class Source(NamedTuple):
    """What made a list. The names are empty for a list without a placement or a variant."""

    placement: str = ""
    variant: str = ""
    started: int = 0
    """Tells an experiment from the placement's earlier ones."""


class Group(NamedTuple):
    """The lists that are counted together."""

    day: int
    """Days since 1970, in UTC."""
    placement: str
    variant: str

    def code(self, secret: bytes) -> str:
        text = f"{self.day} {self.placement} {self.variant}"
        return blake2b(text.encode(), key=secret, digest_size=8, person=b"list").hexdigest()


@dataclass(slots=True)
class Count:
    code: str
    lists: int = 0
    users: dict[str, int] = field(default_factory=dict)
    """When each user got their first list. Users are counted only for placements."""


Counts = Mapping[tuple[int, Source], Count]
"""What was served on each day from each source."""


class ListCounter:
    """Holds the counts that have not been saved yet. It belongs to one thread."""

    def __init__(self) -> None:
        self._counts: dict[tuple[int, Source], Count] = {}

    def count(self, source: Source, user: str | None, secret: bytes, time: int = 0) -> str:
        """Count a list that is served now, or at the given time, and return its new id."""
        time = time or now()
        day = time // DAY
        count = self._counts.get((day, source))
        if count is None:
            code = Group(day, source.placement, source.variant).code(secret)
            count = self._counts[day, source] = Count(code)

        count.lists += 1
        if source.placement and user and len(count.users) < MAX_UNSAVED_USERS:
            count.users.setdefault(user, time)
        return f"{random.getrandbits(4 * RANDOM_LENGTH):0{RANDOM_LENGTH}x}{count.code}"

    def take(self) -> Counts:
        """Return the counts so far, and start again from nothing."""
        counts = self._counts
        self._counts = {}
        return counts

    def put_back(self, counts: Counts) -> None:
        """Add counts that were taken but could not be saved."""
        for key, earlier in counts.items():
            later = self._counts.get(key, Count(earlier.code))
            self._counts[key] = earlier
            earlier.lists += later.lists
            if len(earlier.users) < MAX_UNSAVED_USERS:
                earlier.users = later.users | earlier.users
