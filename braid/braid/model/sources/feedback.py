"""Feedback as sources. A user's columns are item keys, and an item's columns are user rows."""

from functools import partial

from braid.arrays import CSRMatrix
from braid.model.encoding import FEEDBACK
from braid.model.sources import SourceName
from braid.model.sources.source import ItemBatch, Source, UserBatch


def _of_users(name: SourceName, batch: UserBatch) -> CSRMatrix:
    values, is_entry = batch.encoding.feedback(name, batch.pairs)
    matrix = CSRMatrix(batch.starts, batch.pairs["item"].copy(), values)
    return matrix if is_entry.all() else matrix.where(is_entry)


def _of_items(name: SourceName, batch: ItemBatch) -> CSRMatrix:
    """Only the users whom training saw count, because only they have vectors to solve against."""
    values, is_entry = batch.encoding.feedback(name, batch.pairs)
    users = batch.encoding.user_rows(batch.pairs["user"])
    return batch.by_item(users, values, is_entry & (users >= 0))


USER_FEEDBACK = [Source(name, partial(_of_users, name)) for name in FEEDBACK]
ITEM_FEEDBACK = [Source(name, partial(_of_items, name)) for name in FEEDBACK]
