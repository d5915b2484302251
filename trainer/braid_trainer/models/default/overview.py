"""What a training needs to know of all the data until its last fit."""

from typing import NamedTuple, Self

from braid_trainer.models.default import tuning
from braid_trainer.models.default.matrices import Matrices, SharedContent
from braid_trainer.models.search import Hyperparameters
from braid_trainer.training_set import TrainingSet


class Overview(NamedTuple):
    """It stands in for the data's `Matrices`, which are too large to keep beside a part's."""

    untuned: Hyperparameters
    entry_count: int
    shared_content: SharedContent

    @classmethod
    def of(cls, data: TrainingSet) -> Self:
        matrices = Matrices.of(data)
        return cls(tuning.untuned(matrices), matrices.entry_count, matrices.shared_content)

    def matrices(self, data: TrainingSet) -> Matrices:
        """Return the matrices of the data, or of any part of it."""
        return Matrices.of(data, self.shared_content)
