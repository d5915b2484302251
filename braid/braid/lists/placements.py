"""Placements: stored queries, each of which may split its users between variants."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any, Self, TypeVar

from pydantic import (
    Field,
    ModelWrapValidatorHandler,
    PrivateAttr,
    field_validator,
    model_validator,
)
from pydantic_core import to_json

from braid.errors import NotFoundError
from braid.lists.options import ListOptions, ListQuery
from braid.measurement.counting import Source
from braid.measurement.experiments import VALUE
from braid.records import PlacementName, TypeName

MAX_PLACEMENTS = 1_000
MAX_PLACEMENT_BYTES = 65_536
MAX_VARIANTS = 10
MAX_GOALS = 5

_SHARE_TOLERANCE = 0.015  # so that three shares of 0.33 are accepted
_HASH_BYTES = 8

_Options = TypeVar("_Options", bound=ListOptions)


class _StoredQuery(ListQuery):
    @field_validator("placement", "cursor")
    @classmethod
    def _refuse(cls, _: object) -> None:
        raise ValueError("only a request can give this")


class Variant(_StoredQuery):
    """Options that add to the placement's, or replace its single values."""

    share: float = Field(ge=0, le=1, strict=True, description="Of the users. They add up to 1.")


class Placement(_StoredQuery):
    """A query that requests start from by its name."""

    name: PlacementName | None = Field(default=None, description="If given, the same as its name.")
    variants: dict[PlacementName, Variant] = Field(
        default_factory=dict,
        max_length=MAX_VARIANTS,
        description="They make it an experiment, in which each is compared with the first.",
    )
    goals: list[TypeName] = Field(
        default=[VALUE, "purchase", "click"],
        min_length=1,
        max_length=MAX_GOALS,
        description="What the variants are compared by, the most important first: "
        "`value` for money, or an event type.",
    )
    _text: str = PrivateAttr()

    @field_validator("variants")
    @classmethod
    def _check_shares(cls, variants: dict[str, Variant]) -> dict[str, Variant]:
        total = math.fsum(variant.share for variant in variants.values())
        if variants and abs(total - 1) > _SHARE_TOLERANCE:
            raise ValueError(f"each has a share, and the shares must add up to 1, not {total:g}")
        return variants

    @model_validator(mode="wrap")
    @classmethod
    def _keep_text(cls, given: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        placement = validate(given)
        if isinstance(given, dict):
            text = to_json({name: value for name, value in given.items() if name != "name"})
            if len(text) > MAX_PLACEMENT_BYTES:
                raise ValueError(f"body: a placement has at most {MAX_PLACEMENT_BYTES:,} bytes")
            placement._text = text.decode()
        return placement

    @property
    def text(self) -> str:
        """The JSON that was given, without the name."""
        return self._text

    def event_types(self) -> dict[str, list[str]]:
        """Return the event types that the placement names, by the fields that name them."""
        return {
            "goals": [goal for goal in self.goals if goal != VALUE],
            "seen_type": self.seen_type,
            **{f"variants.{name}.seen_type": one.seen_type for name, one in self.variants.items()},
        }


class StoredPlacement:
    """A placement with its variants' queries worked out."""

    def __init__(self, name: str, placement: Placement, started: int) -> None:
        self.name = name
        self.placement = placement

        total = math.fsum(variant.share for variant in placement.variants.values())
        self.shares = {name: one.share / total for name, one in placement.variants.items()}

        variants: Mapping[str, ListQuery] = placement.variants or {"": ListQuery()}
        self.choices: dict[str, tuple[Source, ListQuery]] = {
            variant: (Source(name, variant, started), overlaid(placement, query))
            for variant, query in variants.items()
        }
        """The source and the query of each variant. Without variants, the one name is empty."""

    def assign(self, user: str | None) -> str:
        """Return a user's variant, by a hash of the id. One without an id gets the first in use."""
        position = 0.0
        if user and self.shares:
            digest = blake2b(f"{self.name} {user}".encode(), digest_size=_HASH_BYTES).digest()
            position = int.from_bytes(digest) / 256**_HASH_BYTES

        chosen = ""
        for variant, share in self.shares.items():
            if share and position >= 0:
                chosen = variant
                position -= share
        return chosen


@dataclass(frozen=True)
class Placements:
    """All the placements, as a worker holds them."""

    secret: bytes
    """The database's own, under which the ids of lists are made."""
    by_name: Mapping[str, StoredPlacement]
    inherited: dict[tuple[str, str], str] = field(default_factory=dict)
    """The variant that a user took over from a merged visitor, by placement and user."""
    number: int = 0
    """The change number that all this is true of."""

    @property
    def has_experiments(self) -> bool:
        return any(placement.shares for placement in self.by_name.values())

    def get(self, name: str) -> StoredPlacement:
        if name not in self.by_name:
            raise NotFoundError(f"placement: there is no placement {name!r}")
        return self.by_name[name]

    def choose(self, name: str, user: str | None) -> tuple[Source, ListQuery]:
        """Return the source and the stored query of the variant that a user gets."""
        placement = self.get(name)
        variant = self.inherited.get((name, user or "")) or placement.assign(user)
        return placement.choices[variant]


def overlaid(base: ListQuery, own: _Options) -> _Options:
    """Return options with those of a stored query: lists add to its, and single values replace."""
    given = own.model_fields_set
    changes = {}
    for name in base.model_fields_set & vars(own).keys():
        value = getattr(base, name)
        if name not in given:
            changes[name] = value
        elif isinstance(value, list) and name != "item":
            changes[name] = value + getattr(own, name)
    return own.model_copy(update=changes)
