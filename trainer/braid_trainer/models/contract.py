"""What every model is given besides its data and settings, and what it gives back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from braid.model.snapshot import Snapshot
from braid_trainer.evaluation.validation import Validation
from braid_trainer.executor import Executor

Progress = Callable[[float, str], None]
"""A callback that takes the fraction of the work that is done, and the current stage's name."""


@dataclass(frozen=True)
class Run:
    """The circumstances of one training."""

    executor: Executor
    validation: Validation | None
    """The split on which to tune, or None if there is too little data to hold any out."""
    progress: Progress = lambda fraction, stage: None
    previous: Mapping[str, Any] | None = None
    """The `Fitted.memory` of the last training, or None if it is time to tune afresh."""
    start: Snapshot | None = None
    """The last training's snapshot, if the model may continue from what that learned."""
    on_trial: Callable[[Snapshot, Validation], None] = lambda trial, validation: None
    """It is given the model as fitted on some `validation.train`, for the report and the gate.

    That comes before the fit on all the data, so that the two need not be in memory together. A
    model that continues from `start` has no trial, since that was fitted on the held-out pairs.
    """

    def part(self, start: float, stop: float) -> Self:
        """Return the run for one step, whose progress from 0 to 1 covers `start` to `stop`."""

        def progress(fraction: float, stage: str) -> None:
            self.progress(start + fraction * (stop - start), stage)

        return replace(self, progress=progress)


@dataclass(frozen=True)
class Fitted:
    """The outcome of one training."""

    snapshot: Snapshot
    """The model fitted on all the data."""
    settings: Mapping[str, Any]
    """The settings that were used, whether they were given or chosen."""
    help: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """For each metric ("ndcg", "rmse") and source, the relative gain over leaving it out."""
    notes: tuple[str, ...] = ()
    """Sentences for the report, such as that a source was missing."""
    memory: Mapping[str, Any] = field(default_factory=dict)
    """JSON that lets the next training skip the search."""
