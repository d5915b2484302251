"""What a group of features is, and how several groups fill one matrix."""

import pkgutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module

import numpy as np

from braid.arrays import Indices, Matrix
from braid.errors import BraidError
from braid.model import features as features_package
from braid.model.loaded_model import LoadedModel
from braid.model.snapshot import Reranking
from braid.model.user_state import UserState


@dataclass(frozen=True)
class FeatureGroup:
    """Features that are cheapest to compute together."""

    names: tuple[str, ...]
    fill: Callable[[LoadedModel, UserState, Indices, Matrix], None]
    """Writes into its last argument, which has a row for each name and a column for each item.

    An item's values must not depend on the other items.
    """
    increasing: tuple[str, ...] = ()
    """The features that may never lower a score, such as similarities."""
    default_weights: Mapping[str, float] = field(default_factory=dict)
    """Linear weights that training starts from, and that serve where it has too little data."""
    causes: Mapping[str, str] = field(default_factory=dict)
    """The reason that each feature gives, such as "popularity". An increasing one gives "taste"."""
    is_fixed: bool = False
    """Whether the default weights are a promise to users, which training must not change."""
    is_learnable: Callable[[Reranking], bool] = lambda reranking: True
    """Whether a training that has produced these tables should use the group."""


def is_dated(reranking: Reranking) -> bool:
    """Return whether the model was trained on dated events."""
    return reranking.temporal is not None


def is_undated(reranking: Reranking) -> bool:
    """Return whether the factors and the content have to stand in for the order of events."""
    return reranking.temporal is None


@cache
def all_groups() -> tuple[FeatureGroup, ...]:
    """Return the group of each module in this package."""
    names = sorted(module.name for module in pkgutil.iter_modules(features_package.__path__))
    modules = [import_module(f"{features_package.__name__}.{name}") for name in names]
    return tuple(module.FEATURES for module in modules if hasattr(module, "FEATURES"))


class FeatureSet:
    """Some groups, whose features are computed into one matrix."""

    def __init__(self, groups: Iterable[FeatureGroup]) -> None:
        self.groups = tuple(groups)
        self.names = tuple(name for group in self.groups for name in group.names)

        self._rows = []
        start = 0
        for group in self.groups:
            self._rows.append((group.fill, slice(start, start + len(group.names))))
            start += len(group.names)

    @property
    def causes(self) -> list[str]:
        """The reason that each of `names` gives, or "" for none."""
        return [
            group.causes.get(name, "taste" if name in group.increasing else "")
            for group in self.groups
            for name in group.names
        ]

    @classmethod
    def learnable(cls, reranking: Reranking) -> "FeatureSet":
        """Return all the groups that a ranker on these tables can use."""
        return cls(group for group in all_groups() if group.is_learnable(reranking))

    @classmethod
    def covering(cls, names: Sequence[str]) -> "FeatureSet":
        """Return the fewest groups that hold all these features."""
        wanted = set(names)
        feature_set = cls(group for group in all_groups() if wanted & set(group.names))
        if unknown := sorted(wanted - set(feature_set.names)):
            raise BraidError(f"the snapshot needs the feature {unknown[0]!r} of a newer Braid")
        return feature_set

    def compute(self, model: LoadedModel, user: UserState, items: Indices) -> Matrix:
        """Return a row for each of `names`, with a column for each item."""
        features = np.empty((len(self.names), len(items)), np.float32)
        for fill, rows in self._rows:
            fill(model, user, items, features[rows])
        return features
