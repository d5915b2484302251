"""The vocabulary of a text model, which reads an item's words and tags as one bag of terms."""

from dataclasses import dataclass

import numpy as np

from braid.arrays import CSRMatrix, Indices
from braid.model.sources import SourceName, SourceReader


@dataclass(frozen=True)
class Bag:
    """A list of terms, and the way to count them in an item's sources."""

    terms: tuple[str, ...]
    sources: tuple[SourceName, ...]
    """Any of "words", "reviews" and "tags"."""
    columns: tuple[Indices, ...]
    """For each source, the term that each of its columns counts as, or -1 for none."""

    def __len__(self) -> int:
        return len(self.terms)

    def count(self, features: SourceReader) -> CSRMatrix:
        """Return the term counts of a batch of items.

        A tag counts once. A term that two sources hold has two entries in its row.
        """
        parts = []
        for source, term_of_column in zip(self.sources, self.columns, strict=True):
            matrix = features(source)
            counts = np.ones_like(matrix.values) if source == "tags" else matrix.values
            parts.append((matrix.owners, term_of_column[matrix.indices], counts))
        rows, terms, counts = map(np.concatenate, zip(*parts, strict=True))

        by_row = rows.argsort(kind="stable")
        kept = by_row[terms[by_row] >= 0]
        return CSRMatrix.grouped(rows[kept], terms[kept], counts[kept], matrix.height)
