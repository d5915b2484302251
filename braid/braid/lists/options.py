"""What a caller may ask of a list."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field

from braid.lists.conditions import Where
from braid.lists.cursor import MAX_CURSOR_LENGTH
from braid.lists.rule_syntax import BoostText, CapText, PinText, TagBoostText, check_pins
from braid.records import Action, Duration, Id, Item, Label, PlacementName, Text, TypeName

MAX_LENGTH = 1_000
MAX_IDS = 10_000  # in `exclude` or `candidates`; also the events in `history`
MAX_VALUES = 1_000  # in `tag`, `not_tag` or `seen_type`
MAX_CONDITIONS = 50
MAX_BOOSTS = 10
MAX_PINS = 100
MAX_CAPS = 10
MAX_ROWS = 20
MAX_CART_ITEMS = 500

Kind = Literal["personal", "similar", "together", "trending"]


def _list_field(max_length: int, description: str) -> Any:
    return Field(
        default_factory=list, max_length=max_length, fail_fast=True, description=description
    )


Length = Annotated[int, Field(ge=1, le=MAX_LENGTH)]


class ListOptions(BaseModel):
    """The options of every list of items."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    placement: PlacementName | None = Field(
        default=None,
        description="A stored query to start from. "
        "The other options add to its lists, and replace its single values.",
    )
    n: Length = Field(default=10, description="How many items.")
    model: Label | None = Field(default=None, description="Another model than the default.")
    exclude: list[Id] = _list_field(MAX_IDS, "Items to leave out.")
    tag: list[Label] = _list_field(MAX_VALUES, "Only items with any of these tags.")
    not_tag: list[Label] = _list_field(MAX_VALUES, "Only items with none of these tags.")
    where: list[Where] = _list_field(
        MAX_CONDITIONS,
        "Conditions on attributes that must all hold, such as `price<20`, `lang=de|fr` or "
        "`stock!=0`. An item without the attribute fails.",
    )
    where_not: list[Where] = _list_field(
        MAX_CONDITIONS,
        "Leave out the items that meet any of these. One without the attribute stays.",
    )
    boost: list[BoostText] = _list_field(
        MAX_BOOSTS,
        "Multiply the odds of the items that meet a condition, such as `margin>0.3:2`. "
        "A factor below 1 buries them.",
    )
    boost_tag: list[TagBoostText] = _list_field(MAX_BOOSTS, "The same for a tag, such as `sale:2`.")
    pin: Annotated[list[PinText], AfterValidator(check_pins)] = _list_field(
        MAX_PINS, "Put an item at a place, from 1, if it may be listed: `ID:3`."
    )
    cap: list[CapText] = _list_field(
        MAX_CAPS, "At most so many items with one value of an attribute, such as `brand:2`."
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
    include_seen: bool | None = Field(
        default=None,
        description="Keep items that the user has seen. By default only `candidates` are kept.",
    )
    seen_type: list[TypeName] = _list_field(
        MAX_VALUES, "Only events of these types make an item seen."
    )
    seen_within: Duration | None = Field(
        default=None, description="Only events within this time, such as `30d`, make an item seen."
    )
    only_seen: bool = Field(
        default=False,
        description="Only items that the user has seen, the likeliest to be wanted again first.",
    )
    explain: bool = Field(default=False, description="Add the reasons for each item, as `because`.")

    def attributes(self) -> list[tuple[str, str]]:
        """Return each option that reads an attribute of the items, with that attribute's name."""
        if not (self.where or self.where_not or self.boost or self.cap):
            return []

        named = [
            *[("where", condition.facet) for condition in self.where],
            *[("where_not", condition.facet) for condition in self.where_not],
            *[("boost", boost.condition.facet) for boost in self.boost],
            *[("cap", cap.attribute) for cap in self.cap],
        ]
        return [(option, name) for option, name in dict.fromkeys(named) if name is not None]

    @property
    def narrows_seen(self) -> bool:
        return bool(self.seen_type) or self.seen_within is not None

    @property
    def keeps_seen(self) -> bool:
        return bool(self.include_seen)


def _as_list(value: object) -> object:
    return value if isinstance(value, list) else [value]


ItemIds = Annotated[
    list[Id],
    Field(max_length=MAX_CART_ITEMS, fail_fast=True),
    BeforeValidator(_as_list, json_schema_input_type=Id | list[Id]),
]
Window = Annotated[
    Duration | None, Field(description="Count only what was chosen within this time, such as `7d`.")
]


class ListQuery(ListOptions):
    """A list of any kind, for whichever user asks: a row of a page, or a stored placement."""

    kind: Kind = "personal"
    item: ItemIds = Field(
        default_factory=list,
        validation_alias=AliasChoices("item", "items"),
        description="The item of a `similar` list, or the item or items of a `together` list.",
    )
    window: Window = None


class UserOptions(ListOptions):
    """The options of a list whose address names no user."""

    user: Id | None = Field(default=None, description="Leave out what this user saw or disliked.")


class Draft(Item):
    """An item that is not stored. It needs no `id`."""

    id: Id | None = Field(  # type: ignore[assignment]
        default=None, description="A stored item with this id is not listed as similar."
    )


class DraftOptions(UserOptions):
    """A list of the items that are like one which is not stored."""

    item: Draft


class TrendingOptions(UserOptions):
    window: Window = None


class TogetherOptions(UserOptions):
    item: list[Id] = Field(
        min_length=1, max_length=MAX_CART_ITEMS, description="A product, or each item of a cart."
    )


class HistoryEvent(Action):
    """An event that counts for this request and is not stored. It needs no `user`."""

    user: Id | None = None
    review: Text | None = Field(None, description="Reviews count only in training.")


class RecommendRequest(ListOptions):
    """A list for a user, for an anonymous visitor, or from among given items."""

    user: Id | None = None
    history: list[HistoryEvent] = _list_field(MAX_IDS, "Events that add to the user's own.")
    candidates: Annotated[list[Id], Field(max_length=MAX_IDS, fail_fast=True)] | None = Field(
        default=None, description="Rank only these items."
    )

    @property
    def keeps_seen(self) -> bool:
        if self.include_seen is None:
            return self.candidates is not None and not self.narrows_seen
        return self.include_seen


class PageRequest(BaseModel):
    """Several lists for one user or visitor."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    user: Id | None = None
    history: list[HistoryEvent] = _list_field(MAX_IDS, "Events that add to the user's own.")
    rows: list[ListQuery] = Field(
        min_length=1,
        max_length=MAX_ROWS,
        fail_fast=True,
        description="No item is in two of them, and an earlier one has first pick.",
    )
