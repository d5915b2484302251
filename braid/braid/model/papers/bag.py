"""The words and tags that a text model reads, as one bag of terms."""

from dataclasses import dataclass

import numpy as np

from braid.arrays import CSRMatrix, Indices
from braid.model.sources import Features, Source


@dataclass(frozen=True)
class Bag:
    terms: tuple[str, ...]
    sources: tuple[Source, ...]
    """Any of "words", "reviews" and "tags"."""
    columns: tuple[Indices, ...]
    """For each source, the term that each of its columns counts as, or -1."""

    def __len__(self) -> int:
        return len(self.terms)

    def count(self, features: Features) -> CSRMatrix:
        """Each row's terms, a tag counting once. A term that two sources hold has two entries."""
        parts = []
        for source, columns in zip(self.sources, self.columns, strict=True):
            rows = features(source)
            counts = np.ones_like(rows.values) if source == "tags" else rows.values
            parts.append((rows.owners, columns[rows.indices], counts))
        owners, terms, counts = map(np.concatenate, zip(*parts, strict=True))
        order = owners.argsort(kind="stable")
        order = order[terms[order] >= 0]
        return CSRMatrix.grouped(owners[order], terms[order], counts[order], rows.height)
