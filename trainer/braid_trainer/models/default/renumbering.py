"""Moving a table from one training's numbering of words, tags or users to the next one's."""

import numpy as np

from braid.arrays import Array, Indices, Matrix
from braid.text import Vocabulary


def old_columns(new: Vocabulary, old: Vocabulary) -> Indices:
    """Return the column that each term of `new` had in `old`, or -1 if it had none."""
    return np.array([old.columns.get(term, -1) for term in new.terms], np.int32)


def rows_or_zeros(table: Matrix, rows: Array) -> Matrix:
    """Return a copy of some rows of a table, with zeros for each row that lies outside it."""
    is_inside = (rows >= 0) & (rows < len(table))
    taken = np.zeros((len(rows), table.shape[1]), np.float32)
    taken[is_inside] = table[rows[is_inside]]
    return taken
