"""What a caller may ask of a list."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from braid.lists.conditions import Where
from braid.lists.cursor import MAX_CURSOR_LENGTH
from braid.records import Action, Duration, Id, Label, Text, TypeName

LENGTH = 1_000
IDS = 10_000  # in `exclude` or `candidates`; also the events in `history`
VALUES = 1_000  # in `tag`, `not_tag` or `seen_type`
CONDITIONS = 50


def _many(most: int, description: str) -> Any:
    return Field(default_factory=list, max_length=most, fail_fast=True, description=description)


Length = Annotated[int, Field(ge=1, le=LENGTH)]


class ListOptions(BaseModel):
    """The options of every list of items."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    n: Length = Field(default=10, description="How many items.")
    model: Label | None = Field(default=None, description="Another model than the default.")
    exclude: list[Id] = _many(IDS, "Items to leave out.")
    tag: list[Label] = _many(VALUES, "Only items with any of these tags.")
    not_tag: list[Label] = _many(VALUES, "Only items with none of these tags.")
    where: list[Where] = _many(
        CONDITIONS,
        "Conditions on attributes that must all hold, such as `price<20`, `lang=de|fr` or "
        "`stock!=0`. An item without the attribute fails.",
    )
    max_age: Duration | None = Field(
        default=None, description="Only items published within this time, such as `48h`."
    )
    diversity: float = Field(
        default=0, ge=0, le=1, description="How much relevance to give up for variety."
    )
    details: bool = Field(default=False, description="Add each item's tags and attributes.")
    cursor: str | None = Field(
        default=None,
        max_length=MAX_CURSOR_LENGTH,
        description="A former answer's `next`: the best items now, less those already served.",
    )


class RecommendOptions(ListOptions):
    """The options of a user's list."""

    include_seen: bool | None = Field(
        default=None,
        description="Keep items that the user has seen. By default only `candidates` are kept.",
    )
    seen_type: list[TypeName] = _many(VALUES, "Only events of these types make an item seen.")
    seen_within: Duration | None = Field(
        default=None, description="Only events within this time, such as `30d`, make an item seen."
    )
    explain: bool = Field(default=False, description="Add the reasons for each item, as `because`.")

    @property
    def narrows_seen(self) -> bool:
        return bool(self.seen_type) or self.seen_within is not None

    @property
    def keeps_seen(self) -> bool:
        return bool(self.include_seen)


class HistoryEvent(Action):
    """An event that counts for this request and is not stored. It needs no `user`."""

    user: Id | None = None
    review: Text | None = Field(None, description="Reviews count only in training.")


class RecommendRequest(RecommendOptions):
    """A list for a user, for an anonymous visitor, or from among given items."""

    user: Id | None = None
    history: list[HistoryEvent] = _many(IDS, "Events that add to the user's own.")
    candidates: Annotated[list[Id], Field(max_length=IDS, fail_fast=True)] | None = Field(
        default=None, description="Rank only these items."
    )

    @property
    def keeps_seen(self) -> bool:
        if self.include_seen is None:
            return self.candidates is not None and not self.narrows_seen
        return self.include_seen
