"""A graph in memory: the links between items, or the trust between users."""

from copy import copy
from typing import Self

import numpy as np

from braid.arrays import CSRMatrix, Indices, distinct, packed
from braid.changes import EVENT, Edges, Events
from braid.live.event_log import EventLog


class Graph:
    """Edges change as events do, so they are kept in an event log.

    The node that declares an edge stands as the event's user, and the other end as its item.
    """

    def __init__(self, edges: Edges) -> None:
        self._log = EventLog(_as_events(edges))

    def __len__(self) -> int:
        return len(self._log)

    def copy(self) -> Self:
        twin = copy(self)
        twin._log = self._log.copy()
        return twin

    def declared_by(self, key: int) -> Indices:
        """Return the other ends of the edges that a node declares."""
        return self._log.of_user(key)["item"].copy()

    def neighbours(self, keys: Indices) -> CSRMatrix:
        """Return a row for each of the sorted keys, with the other nodes that it has an edge with.

        Edges count in both directions.
        """
        outgoing = self._log.of_users(keys)
        incoming = self._log.of_items(keys)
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
