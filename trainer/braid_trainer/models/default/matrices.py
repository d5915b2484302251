"""The sparse matrices that the ranking factors are fitted to."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from braid.arrays import BothWays, CSRMatrix, Mask
from braid.model.sources import SourceName
from braid.model.sources.registry import ITEM_SOURCES
from braid_trainer.training_set import TrainingSet

CONTENT_SOURCES: dict[str, SourceName] = {
    source.setting: source.name for source in ITEM_SOURCES.values() if source.setting
}
"""The item sources that the factors use, by the name of the setting that weighs each."""

_SMALL_CATALOGUE = 2000  # There, a word of one item may be all that a new item shares.

SharedContent = Mapping[str, BothWays]
"""The content matrices that all parts of the data share. Reviews come and go with their pairs."""


@dataclass(frozen=True)
class Matrices:
    feedback: BothWays
    """Users by items."""
    content: dict[str, BothWays]
    """Items by columns, for each of the `CONTENT_SOURCES` that the data has."""
    trust: BothWays | None
    has_feedback: Mask
    """Which items have any."""

    @classmethod
    def of(cls, data: TrainingSet, shared: SharedContent | None = None) -> Self:
        """Return the data's matrices. Pass the same items' `shared_content` if that is known."""
        shared = shared or {}
        feedback = BothWays.of(data.users("interest"), data.item_count)
        content = {}
        for setting in CONTENT_SOURCES:
            if matrix := shared.get(setting) or _content_matrix(data, setting):
                content[setting] = matrix

        trust = None
        if len(data.trust.indices):
            trust = BothWays.of(data.users("circle"), data.user_count)
        return cls(feedback, content, trust, feedback.columns.lengths > 0)

    @property
    def shared_content(self) -> SharedContent:
        return {setting: each for setting, each in self.content.items() if setting != "reviews"}

    def of_items(self, is_kept: Mask) -> "Matrices":
        """Return the matrices in which only the marked items have entries."""
        by_user = self.feedback.rows
        feedback = BothWays.of(by_user.where(is_kept[by_user.indices]), len(is_kept))
        content = {
            setting: BothWays.of(rows.where(is_kept.repeat(rows.lengths)), columns.height)
            for setting, (rows, columns) in self.content.items()
        }
        return Matrices(feedback, content, self.trust, self.has_feedback & is_kept)

    @property
    def content_entry_count(self) -> int:
        return sum(len(matrix.rows.indices) for matrix in self.content.values())

    @property
    def entry_count(self) -> int:
        """How many entries one sweep visits."""
        of_users = sum(len(each.rows.indices) for each in (self.feedback, self.trust) if each)
        return of_users + self.content_entry_count

    @property
    def sources(self) -> list[str]:
        """The settings that weigh the sources that the data has."""
        return [*self.content, "trust"] if self.trust else [*self.content]


def _content_matrix(data: TrainingSet, setting: str) -> BothWays | None:
    if _adds_nothing(data, setting):
        return None

    matrix = data.items(CONTENT_SOURCES[setting])
    if data.encoding.trained_item_count > _SMALL_CATALOGUE:
        matrix = _with_shared_columns(matrix)
    return BothWays.of(matrix, matrix.indices.max() + 1) if len(matrix.indices) else None


def _adds_nothing(data: TrainingSet, setting: str) -> bool:
    """Return whether a source has entries that say nothing more than the other sources do."""
    content = data.content
    if setting == "links":  # Each item's neighbourhood would hold only the item.
        return not len(content.links.indices)
    if setting == "title":  # Where items have only titles, their text is the same words.
        return np.array_equal(content.word_counts.lengths, content.title_counts.lengths)
    return False


def _with_shared_columns(matrix: CSRMatrix) -> CSRMatrix:
    """Return the matrix without the columns that only one row has, which tie nothing together."""
    return matrix.where(np.bincount(matrix.indices)[matrix.indices] > 1)
