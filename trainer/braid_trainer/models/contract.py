"""What every model is given, and what it gives back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from braid.model.snapshot import Snapshot
from braid_trainer.evaluation.validation import Validation
from braid_trainer.executor import Executor

Progress = Callable[[float, str], None]
"""Takes the fraction done and the stage's name."""


@dataclass(frozen=True)
class Run:
    executor: Executor
    validation: Validation | None
    progress: Progress = lambda fraction, stage: None
    previous: Mapping[str, Any] | None = None
    """The last snapshot's `Fitted.memory`, unless it is time for a fresh start."""

    def part(self, start: float, stop: float) -> "Run":
        """The run for a step that takes this stretch of the progress bar."""
        return replace(self, progress=lambda f, s: self.progress(start + f * (stop - start), s))


@dataclass(frozen=True)
class Fitted:
    snapshot: Snapshot
    trial: Snapshot | None
    """The same model fitted on `run.validation.train`, for the report and the quality gate."""
    settings: Mapping[str, Any]
    """As used, whether given or chosen."""
    help: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """By metric ("ndcg", "rmse") and source: the relative gain over leaving the source out."""
    notes: tuple[str, ...] = ()
    memory: Mapping[str, Any] = field(default_factory=dict)
    """JSON that lets the next training skip the search."""
