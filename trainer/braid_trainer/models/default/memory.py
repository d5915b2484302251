"""What a training of the default model passes on to the next, besides its snapshot."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from braid.model.features.group import all_groups
from braid_trainer.evaluation.validation import future_start, is_dated
from braid_trainer.models.default.overview import Overview
from braid_trainer.training_set import TrainingSet


class Memory(NamedTuple):
    """It is stored as JSON, and holds no user's data."""

    problem: Mapping[str, Any]
    """The `problem_of` the data on which the settings were chosen."""
    settings: Mapping[str, Any]
    """The settings for the report."""
    hyperparameters: Mapping[str, float]
    contrast: float
    gains: Mapping[str, Mapping[str, float]]
    """For each metric and source, the relative gain over leaving the source out."""
    has_learned_rankers: bool
    """It is False where there were too few examples, and the snapshot has a fixed ranker."""
    events_at_refit: int
    """The number of events when the slowly changing parts were last fitted anew."""

    @classmethod
    def recall(
        cls, stored: Mapping[str, Any] | None, problem: Mapping[str, Any]
    ) -> "Memory | None":
        """Return the last training's memory, if that training solved the same kind of problem."""
        if not stored or stored.get("problem") != problem:
            return None
        return cls(**stored)


def problem_of(data: TrainingSet, overview: Overview) -> dict[str, Any]:
    """Return the traits of the data and of this Braid, of which a change outdates the settings."""
    return {
        "hyperparameters": sorted(overview.untuned),
        "features": [name for group in all_groups() for name in group.names],
        "fitted_sources": sorted(name for name, each in data.encoding.parameters.items() if each),
        "is_rated": data.encoding.scale is not None,
        "is_dated": is_dated(data),
        "can_be_replayed": future_start(data) is not None,
    }
