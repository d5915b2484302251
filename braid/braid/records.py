"""The four records, with the rules that hold whether they arrive by HTTP or in a file."""

from collections.abc import Container, Iterable, Mapping
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    TypeAdapter,
    ValidationError,
)

from braid import limits
from braid.changes import Attribute
from braid.errors import InvalidError
from braid.times import SECOND, format_time, parse_duration, parse_time


def parse_id(value: object) -> str:
    """An id is text, kept exactly; an integer means its decimal text. Raises ValueError."""
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise ValueError("an id is text or an integer")
    text = str(value)
    if not text:
        raise ValueError("an id cannot be empty")
    if "\0" in text:
        raise ValueError("an id cannot hold the NUL character")
    if len(_encoded(text)) > limits.MAX_ID_BYTES:
        raise ValueError(f"an id has at most {limits.MAX_ID_BYTES:,} bytes")
    return text


def parse_text(text: str) -> str:
    """NUL, which PostgreSQL cannot store, becomes a space. Raises ValueError."""
    if len(text) > limits.MAX_TEXT_LENGTH:
        raise ValueError(f"text has at most {limits.MAX_TEXT_LENGTH:,} characters")
    _encoded(text)
    return text.replace("\0", " ")


def describe(error: ValidationError) -> str:
    """The first broken rule as one line: the field, then the cause."""
    first = error.errors(include_url=False, include_input=False)[0]
    field = ".".join(str(part)[:80] for part in first["loc"])
    cause = first["msg"].removeprefix("Value error, ")
    return f"{field}: {cause}" if field else cause


def _encoded(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError:
        raise ValueError("the text is not valid Unicode") from None


def _parse_attribute(value: object) -> Attribute:
    match value:
        case str():
            return parse_text(value)
        case int() | float() if abs(value) < (2**63 if isinstance(value, int) else float("inf")):
            return value
        case list() if len(value) <= limits.MAX_TAGS and all(isinstance(one, str) for one in value):
            return [parse_text(one) for one in value]
    raise ValueError(
        "an attribute is a string, a finite number, a boolean, "
        f"or a list of at most {limits.MAX_TAGS:,} strings"
    )


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("expected a number, not true or false")
    return value


def _not_a_year(moment: int) -> int:
    if 1_900 * SECOND <= moment <= 2_100 * SECOND:
        year = moment // SECOND
        raise ValueError(f"{year} looks like a year; write a whole date, as in {year}-01-01")
    return moment


def _distinct(values: list[str]) -> list[str]:
    return [value for value in dict.fromkeys(values) if value]


def _number(low: float, high: float) -> Any:
    return Field(ge=low, le=high, allow_inf_nan=False)


_Clean = AfterValidator(parse_text)
_Numeric = BeforeValidator(_not_boolean)

Id = Annotated[str, PlainValidator(parse_id, json_schema_input_type=str | int)]
Time = Annotated[
    int,
    PlainValidator(parse_time, json_schema_input_type=str | float),
    PlainSerializer(format_time, when_used="json"),
]
ItemTime = Annotated[Time, AfterValidator(_not_a_year)]
Duration = Annotated[int, PlainValidator(parse_duration, json_schema_input_type=str)]
Title = Annotated[str, Field(max_length=limits.MAX_TITLE_LENGTH), _Clean]
Text = Annotated[str, Field(max_length=limits.MAX_TEXT_LENGTH), _Clean]
Label = Annotated[str, Field(max_length=limits.MAX_LABEL_LENGTH), _Clean]
Tags = Annotated[
    list[Label], Field(max_length=limits.MAX_TAGS, fail_fast=True), AfterValidator(_distinct)
]
Links = Annotated[list[Id], Field(max_length=limits.MAX_LINKS, fail_fast=True)]
AttributeValue = Annotated[
    Attribute, PlainValidator(_parse_attribute, json_schema_input_type=Attribute)
]
Attributes = Annotated[dict[Label, AttributeValue | None], Field(max_length=limits.MAX_ATTRIBUTES)]
TypeName = Annotated[str, Field(min_length=1, max_length=limits.MAX_TYPE_NAME_LENGTH), _Clean]
Strength = Annotated[float, _number(-limits.MAX_STRENGTH, limits.MAX_STRENGTH), _Numeric]
Rating = Annotated[float, _number(-limits.MAX_RATING, limits.MAX_RATING), _Numeric]
Weight = Annotated[float, _number(limits.MIN_WEIGHT, limits.MAX_WEIGHT), _Numeric]


class _Record(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Item(_Record):
    """Changes the fields that it has and leaves the others. `null` clears a value."""

    id: Id
    title: Title | None = None
    text: Text | None = None
    tags: Tags | None = None
    attributes: Attributes | None = Field(None, description="For filters. Merged by key.")
    links: Links | None = Field(None, description="Replaces the links that this item declared.")
    hidden: bool | None = Field(None, description="A hidden item is never listed.")
    published: ItemTime | None = Field(None, description="Defaults to the time of arrival.")
    expires: ItemTime | None = Field(None, description="From then on the item is never listed.")


class Action(_Record):
    """Something done with an item."""

    item: Id
    type: TypeName | None = Field(None, description="`rating` if there is one, else `click`.")
    rating: Rating | None = Field(None, description="On your own scale.")
    weight: Weight | None = Field(None, description="An amount, such as plays. Defaults to 1.")
    timestamp: Time | None = Field(None, description="ISO 8601, or Unix seconds or milliseconds.")

    @property
    def type_name(self) -> str:
        return self.type or default_type(self.rating is not None)


class Event(Action):
    """A user's action. Its identity is the user, the item, the type and the timestamp."""

    user: Id
    review: Text | None = None


def default_type(rated: bool) -> str:
    """The type of an event that names none."""
    return "rating" if rated else "click"


def parse_strengths(strengths: Mapping[str, object]) -> dict[str, float]:
    try:
        return TypeAdapter(dict[TypeName, Strength]).validate_python(strengths)
    except ValidationError as error:
        raise InvalidError(describe(error)) from None


def check_declared(names: Iterable[str], declared: Container[str]) -> None:
    """Refuse an event type that has no strength yet."""
    for name in names:
        if name not in declared:
            raise InvalidError(
                f"type: the event type {name!r} is not declared; give it a strength with "
                "`braid event-types NAME=STRENGTH` or PUT /admin/event-types"
            )


class Link(_Record):
    """Two related items, such as a paper and one that it cites."""

    item: Id
    related: Id


class Trust(_Record):
    """A user who values another's opinion."""

    user: Id
    trusts: Id
