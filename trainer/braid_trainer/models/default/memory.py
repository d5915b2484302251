"""What a training passes on to the next, so that it need not search and learn them again."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from braid.model.features.group import all_groups
from braid.model.ranker import Ranker
from braid_trainer.models.default.plan import Rankers
from braid_trainer.models.default.ranker_fit import Weights
from braid_trainer.models.search import Hyperparameters


class Memory(NamedTuple):
    hyperparameters: Hyperparameters
    gains: Mapping[str, float]
    rankers: Rankers
    is_dated: bool

    def as_json(self) -> dict[str, Any]:
        together = self.rankers.together
        return {
            "hyperparameters": dict(self.hyperparameters),
            "gains": dict(self.gains),
            "is_dated": self.is_dated,
            "known_features": _known_features(),
            "personal": _ranker_as_json(self.rankers.personal),
            "together": _ranker_as_json(together) if together else None,
            "ranks_first_visits": self.rankers.ranks_first_visits,
        }

    @classmethod
    def recall(
        cls, previous: Mapping[str, Any] | None, start: Hyperparameters, is_dated: bool
    ) -> "Memory | None":
        """Return the last training's memory, if that had the same sources and features."""
        stored = (previous or {}).get("ranking", {})
        if stored.get("known_features") != _known_features():
            return None
        if stored["is_dated"] != is_dated or set(stored["hyperparameters"]) != set(start):
            return None

        together = _ranker_of(stored["together"]) if stored["together"] else None
        rankers = Rankers(_ranker_of(stored["personal"]), together, stored["ranks_first_visits"])
        return cls(stored["hyperparameters"], stored["gains"], rankers, is_dated)


def _known_features() -> list[str]:
    return [name for group in all_groups() for name in group.names]


def _ranker_as_json(ranker: Ranker) -> dict[str, Any]:
    weights = {name: getattr(ranker, name).tolist() for name in Weights._fields}
    return {"features": list(ranker.features), **weights}


def _ranker_of(stored: Mapping[str, Any]) -> Ranker:
    weights = (np.array(stored[name], np.float32) for name in Weights._fields)
    return Ranker(tuple(stored["features"]), *weights)
