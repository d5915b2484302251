"""The sources of a few users or items, read from the live records."""

import numpy as np

from braid.arrays import CSRMatrix, Indices
from braid.feedback import Pairs, pairs
from braid.live.state import State
from braid.model.encoding import FEEDBACK, Encoding
from braid.model.papers.coclicks import ppmi
from braid.model.sources import Source
from braid.text import tags_of, title_of, words_of

MOST_PAIRS = 2000
"""A live row is solved from its latest pairs, so that a bot costs no more than a keen user."""


def latest(rows: Pairs, most: int) -> Pairs:
    """The latest pairs, in their order."""
    return rows if len(rows) <= most else rows[np.sort(rows["time"].argsort(kind="stable")[-most:])]


def _single(indices: Indices, values: np.ndarray) -> CSRMatrix:
    return CSRMatrix(np.array([0, len(indices)]), indices, values)


class UserFeatures:
    """One user, who has `row` in the snapshot or -1, and trusts the users in the rows `trusted`."""

    def __init__(self, encoding: Encoding, row: int, rows: Pairs, trusted: Indices) -> None:
        self._encoding, self._read = encoding, dict[Source, CSRMatrix]()
        self.row, self.pairs, self.trusted = row, rows, trusted

    def __call__(self, source: Source) -> CSRMatrix:
        if source not in self._read:
            self._read[source] = self._compute(source)
        return self._read[source]

    def _compute(self, source: Source) -> CSRMatrix:
        if source in FEEDBACK:
            values, entries = self._encoding.feedback(source, self.pairs)
            return _single(self.pairs["item"][entries], values[entries])
        trust = _single(self.trusted, np.ones(len(self.trusted), np.float32))
        if source == "trust":
            return trust
        return self._encoding.circle(trust, np.array([self.row], np.int32))


def links_of(state: State, keys: Indices, encoding: Encoding) -> CSRMatrix:
    """Only links to trained items count, so a new item leaves the old ones as they are."""
    links = state.links.neighbours(keys)
    return links.where(links.indices < encoding.item_count)


class ItemFeatures:
    """A batch of items, whose `keys` are sorted."""

    def __init__(self, encoding: Encoding, state: State, keys: Indices) -> None:
        self._encoding, self._state, self._read = encoding, state, dict[Source, CSRMatrix]()
        self.items = [state.item(key) for key in keys.tolist()]
        self.keys = keys
        rows = pairs(state.events_of_items(keys), state.strengths)
        self.pairs = rows[rows["item"].argsort(kind="stable")]
        self.owners = keys.searchsorted(self.pairs["item"]).astype(np.int32)

    def __call__(self, source: Source) -> CSRMatrix:
        if source not in self._read:
            self._read[source] = self._compute(source)
        return self._read[source]

    def _compute(self, source: Source) -> CSRMatrix:
        encoding, keys = self._encoding, self.keys
        match source:
            case "words":
                return encoding.words.count(map(words_of, self.items))
            case "text":
                return encoding.words.weigh(self("words"))
            case "title":
                return encoding.words.weigh(encoding.words.count(map(title_of, self.items)))
            case "tags":
                return encoding.tags.weigh(encoding.tags.count(map(tags_of, self.items)))
            case "reviews":
                rows = encoding.reviews.take(keys[keys < encoding.item_count])
                padding = (0, len(keys) - rows.height)
                return rows._replace(indptr=np.pad(rows.indptr, padding, mode="edge"))
            case "review text":
                return encoding.words.weigh(self("reviews"))
            case "links":
                return links_of(self._state, keys, encoding)
            case "neighbourhood":
                return encoding.neighbourhood(self("links"), keys)
            case "coclicks":
                return self._coclicks()
        values, entries = encoding.feedback(source, self.pairs)
        users = encoding.user_rows(self.pairs["user"])
        rows = CSRMatrix.grouped(self.owners, users, values, len(keys)).where(
            entries & (users >= 0)
        )
        return rows.where(np.arange(len(rows.values)) >= rows.indptr[rows.owners + 1] - MOST_PAIRS)

    def _coclicks(self) -> CSRMatrix:
        state, clicks = self._state, self._encoding.user_counts
        users, local = np.unique(self.pairs["user"], return_inverse=True)
        raters = CSRMatrix.grouped(self.owners, local, np.ones(len(local)), len(self.keys))
        theirs = pairs(state.events_of_users(users), state.strengths)
        theirs = theirs[theirs["item"] < len(clicks)]
        owners = users.searchsorted(theirs["user"])
        histories = CSRMatrix.grouped(owners, theirs["item"], np.ones(len(theirs)), len(users))
        return ppmi(raters, histories, self.keys, clicks)
