"""The sparse matrices that the ranking factors are fitted to."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from braid.arrays import BothWays, CSRMatrix, Mask
from braid.model.sources import Source
from braid_trainer.training_set import TrainingSet

CONTENT: dict[str, Source] = {
    "text": "text",
    "title": "title",
    "tags": "tags",
    "links": "neighbourhood",
    "reviews": "review text",
}
_SMALL = 2000  # in so small a catalogue, a word of one item may be all that a new one shares


def _shared(rows: CSRMatrix) -> BothWays:
    """Without the columns that only one row has: they tie nothing together."""
    if rows.height > _SMALL:
        rows = rows.where(np.bincount(rows.indices)[rows.indices] > 1)
    return BothWays.of(rows, rows.indices.max(initial=-1) + 1)


@dataclass(frozen=True)
class Stack:
    feedback: BothWays
    """Users by items."""
    content: dict[str, BothWays]
    """Items by features, for the sources that the data has."""
    trust: BothWays | None
    warm: Mask
    """The items that have feedback."""

    @classmethod
    def of(cls, data: TrainingSet) -> Self:
        feedback = BothWays.of(data.users("interest"), data.item_count)
        texts, titles = data.content.word_counts, data.content.title_counts
        absent = {
            "links": not len(data.content.links.indices),
            # Where items have only titles, the text is the same words.
            "title": np.array_equal(texts.lengths, titles.lengths),
        }
        names = [name for name in CONTENT if not absent.get(name)]
        content = {name: _shared(data.items(CONTENT[name])) for name in names}
        trust = (
            BothWays.of(data.users("circle"), data.user_count) if len(data.trust.indices) else None
        )
        content = {name: ties for name, ties in content.items() if len(ties.rows.indices)}
        return cls(feedback, content, trust, feedback.columns.lengths > 0)

    @property
    def size(self) -> int:
        """How many entries a sweep visits."""
        every = [self.feedback, self.trust, *self.content.values()]
        return sum(len(ties.rows.indices) for ties in every if ties)

    @property
    def sources(self) -> list[str]:
        return [*self.content, *(["trust"] if self.trust else [])]
