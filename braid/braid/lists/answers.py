"""The answers that callers get, declared once for the code and for the API description."""

from typing import Annotated, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from braid.changes import Attribute

ItemId = Annotated[str, Field(examples=["sourdough"])]
SubjectId = Annotated[ItemId | None, Field(description="Null for a draft without an id.")]
UserId = Annotated[str, Field(examples=["reader-7"])]
Title = Annotated[str | None, Field(examples=["Sourdough at Home"])]
SnapshotId = Annotated[int, Field(description="The snapshot that answered.", examples=[12])]
Score = Annotated[float, Field(description="Orders items for one user.", examples=[2.31])]
Mode = Annotated[
    Literal["in_matrix", "out_of_matrix"],
    Field(description="Whether the model trained on feedback for the item."),
]


class Reason(TypedDict):
    item: ItemId | None
    title: Title
    source: Annotated[str, Field(examples=["feedback"])]
    share: Annotated[float, Field(examples=[0.42])]


class ListedItem(TypedDict):
    id: ItemId
    title: Title
    score: Score
    mode: Mode
    tags: NotRequired[Annotated[list[str], Field(description="With `details`.")]]
    attributes: NotRequired[Annotated[dict[str, Attribute], Field(description="With `details`.")]]
    because: NotRequired[Annotated[list[Reason], Field(description="With `explain`.")]]


class ItemList(TypedDict):
    items: list[ListedItem]
    strategy: Annotated[str, Field(description="How the list was made.", examples=["personal"])]
    snapshot: SnapshotId | None
    next: Annotated[str | None, Field(description="The `cursor` of the next page, if any.")]
    warnings: NotRequired[
        Annotated[list[str], Field(description="What looks wrong with the request, if anything.")]
    ]


class Recommendations(ItemList):
    user: UserId | None


class SimilarItems(ItemList):
    item: SubjectId


class Prediction(TypedDict):
    user: UserId
    item: ItemId
    rating: Annotated[
        float | None, Field(description="Null if trained without ratings.", examples=[4.4])
    ]
    score: Score | None
    mode: Mode | Literal["unknown"]
    snapshot: SnapshotId


class Predictions(TypedDict):
    predictions: list[Prediction]


class AudienceMember(TypedDict):
    id: UserId
    score: Score


class Audience(TypedDict):
    item: SubjectId
    users: list[AudienceMember]
    snapshot: SnapshotId


class Topic(TypedDict):
    id: int
    words: Annotated[list[str], Field(examples=[["dough", "oven", "flour"]])]
    weight: NotRequired[Annotated[float, Field(description="Of the user or the item.")]]


class Topics(TypedDict):
    topics: list[Topic]
    snapshot: SnapshotId
