"""Links between items, or trust between users."""

from copy import copy
from typing import Self

import numpy as np

from braid.arrays import CSRMatrix, Indices, distinct, packed
from braid.changes import EVENT, Edges, Events
from braid.live.event_log import EventLog


class Graph:
    """Edges change as events do, so they are kept as events: of the declarer, on the other end."""

    def __init__(self, edges: Edges) -> None:
        self._log = EventLog(_as_events(edges))

    def __len__(self) -> int:
        return len(self._log)

    def copy(self) -> Self:
        twin = copy(self)
        twin._log = self._log.copy()
        return twin

    def declared_by(self, key: int) -> Indices:
        return self._log.of_user(key)["item"].copy()

    def neighbours(self, keys: Indices) -> CSRMatrix:
        """For sorted keys, the other ends in both directions: unique, and never the key itself."""
        outgoing, incoming = self._log.of_users(keys), self._log.of_items(keys)
        owners = np.concatenate([outgoing["user"], incoming["item"]])
        ends = np.concatenate([outgoing["item"], incoming["user"]])
        edges = distinct(packed(keys.searchsorted(owners), ends)[owners != ends])
        return CSRMatrix.unpacked(edges, np.ones(len(edges)), len(keys))

    def replace(self, declarers: Indices, edges: Edges) -> Edges:
        """Make `edges` all that `declarers` declare, and return the edges that came or went."""
        changed = self._log.apply(_as_events(edges), declarers)
        return np.concatenate([np.column_stack([part["user"], part["item"]]) for part in changed])

    def compact(self) -> None:
        self._log.compact()


def _as_events(edges: Edges) -> Events:
    events = np.zeros(len(edges), EVENT)
    events["user"], events["item"] = edges.T
    return events
