"""Bringing a rating head up to date without sampling, by folding in the rows that have changed."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache

import numpy as np

from braid.arrays import Array, Mask, take_or_zero
from braid.model.fold_in import Solver
from braid.model.head import Head, Side
from braid.model.live_items import SETTLED_USER_COUNT
from braid.model.outputs import Ordinal
from braid.model.priors.linear import Linear
from braid.model.snapshot import Snapshot
from braid.model.sources import SourceName, SourceReader
from braid_trainer.models.default.renumbering import old_columns, rows_or_zeros
from braid_trainer.training_set import TrainingSet

_ROWS_PER_BATCH = 2048

_Renumbering = Mapping[SourceName, Array]
"""For each source, the number that each of its columns had in the last training."""


def can_update(start: Snapshot, data: TrainingSet) -> bool:
    """Return whether the snapshot's rating head has the data's scale, and can be renumbered."""
    old_scale = start.encoding.scale
    new_scale = data.encoding.scale
    if not (start.rating and old_scale and new_scale):
        return False
    if (old_scale.low, old_scale.high) != (new_scale.low, new_scale.high):
        return False

    sides = zip((start.rating.users, start.rating.items), _renumberings(start, data), strict=True)
    return all(
        reading.counted or reading.source in renumbering
        for side, renumbering in sides
        if isinstance(side.prior, Linear)
        for reading in side.prior.readings
    )


def updated_rating(start: Snapshot, data: TrainingSet) -> Head:
    """Return the snapshot's rating head for `data`. It solves the rows that a service would."""
    head = start.rating
    assert head
    old_users = start.encoding.user_rows(data.encoding.user_keys)
    item_keys = np.arange(data.item_count, dtype=np.int32)

    of_users, of_items = _renumberings(start, data)
    users = _renumbered(head.users, old_users, of_users)
    items = _renumbered(head.items, item_keys, of_items)

    old = start.fingerprints
    new = data.fingerprints
    is_changed_user = (old_users < 0) | (old.users[old_users] != new.users)
    is_changed_item = take_or_zero(old.item_feedback, item_keys) != new.item_feedback
    is_changed_item &= take_or_zero(start.encoding.user_counts, item_keys) < SETTLED_USER_COUNT
    is_changed_item |= take_or_zero(old.item_content, item_keys) != new.item_content
    is_changed_item |= start.encoding.is_retired(item_keys) != data.encoding.is_retired(item_keys)

    # New users' vectors are still 0, so items are solved from the trained users alone.
    _fold_in(items, is_changed_item, cache(data.items), users, head.ordinal)
    _fold_in(users, is_changed_user, cache(data.users), items, head.ordinal)
    return replace(head, users=users, items=items)


def _renumberings(start: Snapshot, data: TrainingSet) -> tuple[_Renumbering, _Renumbering]:
    """Return the renumbering of the users' sources, and that of the items'."""
    old = start.encoding
    new = data.encoding
    users = old.user_rows(new.user_keys)
    items = np.arange(data.item_count)
    words = old_columns(new.words, old.words)

    of_items: _Renumbering = {
        "text": words,
        "review text": words,
        "tags": old_columns(new.tags, old.tags),
        "neighbourhood": items,
    }
    return {"touched": items, "circle": users}, of_items


def _renumbered(side: Side, old_rows: Array, renumbering: _Renumbering) -> Side:
    """Return a copy of a side in the new numbering, with zeros for the new rows and features."""
    prior = side.prior
    if isinstance(prior, Linear):
        tables = (
            table if reading.counted else rows_or_zeros(table, renumbering[reading.source])
            for reading, table in zip(prior.readings, prior.tables, strict=True)
        )
        prior = replace(prior, tables=tuple(tables))
    return replace(side, vectors=rows_or_zeros(side.vectors, old_rows), prior=prior)


def _fold_in(
    side: Side, is_changed: Mask, read: SourceReader, other_side: Side, ordinal: Ordinal | None
) -> None:
    """Solve the changed rows of `side` in place."""
    solver = Solver(side, ordinal)

    def solve(rows: Array) -> None:
        side.vectors[rows] = solver.solve(
            lambda source: read(source).take(rows), rows, other_side.vectors.__getitem__
        )

    changed = np.flatnonzero(is_changed).astype(np.int32)
    for first in range(0, len(changed), _ROWS_PER_BATCH):
        solve(changed[first : first + _ROWS_PER_BATCH])
