"""The shapes of answers, for the API description. Tests hold the routes to them."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from braid.changes import Attribute

ItemId = Annotated[str, Field(examples=["sourdough"])]
UserId = Annotated[str, Field(examples=["reader-7"])]
Title = Annotated[str | None, Field(examples=["Sourdough at Home"])]
Moment = Annotated[str, Field(examples=["2026-01-15T09:30:00Z"])]
SnapshotId = Annotated[int, Field(description="The snapshot that answered.", examples=[12])]
Score = Annotated[float, Field(description="Orders items for one user.", examples=[2.31])]
Mode = Annotated[
    Literal["in_matrix", "out_of_matrix"],
    Field(description="Whether the model trained on feedback for the item."),
]


class _Shape(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Prediction(_Shape):
    user: UserId
    item: ItemId
    rating: float | None = Field(description="Null if trained without ratings.", examples=[4.4])
    score: Score | None
    mode: Mode | Literal["unknown"]
    snapshot: SnapshotId | None


class Predictions(_Shape):
    predictions: list[Prediction]


class Reason(_Shape):
    item: ItemId | None
    title: Title
    source: str = Field(examples=["feedback"])
    share: float = Field(examples=[0.42])


class ListedItem(_Shape):
    id: ItemId
    title: Title
    score: Score
    mode: Mode
    tags: list[str] = Field([], description="With `details`.")
    attributes: dict[str, Attribute] = Field({}, description="With `details`.")
    because: list[Reason] = Field([], description="With `explain`.")


class _Page(_Shape):
    items: list[ListedItem]
    snapshot: SnapshotId | None
    next: str | None = Field(description="The `cursor` of the next page, if there is one.")


class Recommendations(_Page):
    user: UserId | None
    strategy: Literal["personal", "popular"]


class SimilarItems(_Page):
    item: ItemId


class Member(_Shape):
    id: UserId
    score: Score


class Audience(_Shape):
    item: ItemId
    users: list[Member]
    snapshot: SnapshotId


class Topic(_Shape):
    id: int
    words: list[str] = Field(examples=[["dough", "oven", "flour"]])
    weight: float = Field(0, description="Of the user or item.", examples=[0.3])


class Topics(_Shape):
    topics: list[Topic]
    snapshot: SnapshotId


class FoundItem(_Shape):
    id: ItemId
    title: Title
    tags: list[str]
    attributes: dict[str, Attribute]
    hidden: bool
    published: Moment
    expires: Moment | None


class FoundItems(_Shape):
    items: list[FoundItem]


class ItemRecord(FoundItem):
    text: str | None
    links: list[str]


class FoundUser(_Shape):
    id: UserId


class FoundUsers(_Shape):
    users: list[FoundUser]
