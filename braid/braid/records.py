"""The kinds of record, with the rules that hold whether they arrive by HTTP or in a file."""

import math
from collections.abc import Container, Iterable, Mapping
from typing import Annotated, Any

import numpy as np
import orjson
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
    ValidatorFunctionWrapHandler,
    WrapValidator,
)
from pydantic.json_schema import SkipJsonSchema

from braid import limits
from braid.changes import Attribute
from braid.errors import InvalidError
from braid.times import SECOND, format_time, parse_duration, parse_time

VECTOR_ENTRY = np.dtype("<f4")


def parse_id(value: object) -> str:
    """Return an id as text, kept exactly. An integer means its decimal text. Raises ValueError."""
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
    """Return the text with a space for each NUL, which PostgreSQL refuses. Raises ValueError."""
    if len(text) > limits.MAX_TEXT_LENGTH:
        raise ValueError(f"text has at most {limits.MAX_TEXT_LENGTH:,} characters")
    _encoded(text)
    return text.replace("\0", " ")


def parse_recommendation(value: object) -> str | None:
    """Return a list's id, or None for what cannot be one: a bad id must not cost the event."""
    try:
        return parse_id(value)
    except ValueError:
        return None


def parse_vector(value: object) -> bytes:
    """Return a list of numbers as little-endian float32. Raises ValueError."""
    if not isinstance(value, list):
        raise ValueError("a vector is a list of numbers")
    if len(value) > limits.MAX_VECTOR_LENGTH:
        raise ValueError(f"a vector has at most {limits.MAX_VECTOR_LENGTH:,} numbers")
    if not set(map(type, value)) <= {int, float}:
        raise ValueError("a vector is a list of numbers")

    problem = f"a vector's numbers are finite and within ±{limits.MAX_VECTOR_ENTRY:,.0f}"
    try:
        numbers = np.array(value, np.float64)
    except OverflowError:
        raise ValueError(problem) from None
    if not (np.abs(numbers) <= limits.MAX_VECTOR_ENTRY).all():
        raise ValueError(problem)
    return numbers.astype(VECTOR_ENTRY).tobytes()


def format_vector(vector: bytes) -> list[float]:
    """Return the shortest decimal numbers that `parse_vector` reads back exactly."""
    entries = np.frombuffer(vector, VECTOR_ENTRY)
    numbers: list[float] = orjson.loads(orjson.dumps(entries, option=orjson.OPT_SERIALIZE_NUMPY))
    return numbers


def _explain_name(value: object, validate: ValidatorFunctionWrapHandler) -> object:
    """Validate a placement's or a variant's name, and give its rule in words."""
    try:
        return validate(value)
    except ValidationError:
        raise ValueError(
            f"a name has 1 to {limits.MAX_PLACEMENT_NAME_LENGTH} letters, digits or the signs"
            " _ . : -, and starts with none of the last three"
        ) from None


def describe(error: ValidationError) -> str:
    """Return the first broken rule as one line that names the field and the cause."""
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
        case int() if abs(value) < 2**63:
            return value
        case float() if math.isfinite(value):
            return value
        case list() if len(value) <= limits.MAX_TAGS and all(isinstance(v, str) for v in value):
            return [parse_text(text) for text in value]
    raise ValueError(
        "an attribute is a string, a finite number, a boolean, "
        f"or a list of at most {limits.MAX_TAGS:,} strings"
    )


def _refuse_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("expected a number, not true or false")
    return value


def _refuse_bare_year(time: int) -> int:
    if 1_900 * SECOND <= time <= 2_100 * SECOND:
        year = time // SECOND
        raise ValueError(f"{year} looks like a year; write a whole date, as in {year}-01-01")
    return time


def _distinct_tags(tags: list[str]) -> list[str]:
    return [tag for tag in dict.fromkeys(tags) if tag]


def _between(low: float, high: float) -> Any:
    return Field(ge=low, le=high, allow_inf_nan=False)


_CleanText = AfterValidator(parse_text)
_NotBoolean = BeforeValidator(_refuse_boolean)

Id = Annotated[str, PlainValidator(parse_id, json_schema_input_type=str | int)]
Time = Annotated[
    int,
    PlainValidator(parse_time, json_schema_input_type=str | float),
    PlainSerializer(format_time, when_used="json"),
]
ItemTime = Annotated[Time, AfterValidator(_refuse_bare_year)]
Duration = Annotated[int, PlainValidator(parse_duration, json_schema_input_type=str)]
Title = Annotated[str, Field(max_length=limits.MAX_TITLE_LENGTH), _CleanText]
Text = Annotated[str, Field(max_length=limits.MAX_TEXT_LENGTH), _CleanText]
Label = Annotated[str, Field(max_length=limits.MAX_LABEL_LENGTH), _CleanText]
Tags = Annotated[
    list[Label], Field(max_length=limits.MAX_TAGS, fail_fast=True), AfterValidator(_distinct_tags)
]
Links = Annotated[list[Id], Field(max_length=limits.MAX_LINKS, fail_fast=True)]
ItemVector = Annotated[
    bytes,
    PlainValidator(parse_vector, json_schema_input_type=list[float]),
    PlainSerializer(format_vector),
]
AttributeValue = Annotated[
    Attribute, PlainValidator(_parse_attribute, json_schema_input_type=Attribute)
]
Attributes = Annotated[dict[Label, AttributeValue | None], Field(max_length=limits.MAX_ATTRIBUTES)]
TypeName = Annotated[str, Field(min_length=1, max_length=limits.MAX_TYPE_NAME_LENGTH), _CleanText]
PlacementName = Annotated[
    str,
    Field(max_length=limits.MAX_PLACEMENT_NAME_LENGTH, pattern=r"^[\w][\w.:-]*$"),
    WrapValidator(_explain_name),
]
Strength = Annotated[float, _between(-limits.MAX_STRENGTH, limits.MAX_STRENGTH), _NotBoolean]
Rating = Annotated[float, _between(-limits.MAX_RATING, limits.MAX_RATING), _NotBoolean]
Weight = Annotated[float, _between(limits.MIN_WEIGHT, limits.MAX_WEIGHT), _NotBoolean]
Value = Annotated[float, _between(-limits.MAX_VALUE, limits.MAX_VALUE), _NotBoolean]
Recommendation = Annotated[
    str | None, PlainValidator(parse_recommendation, json_schema_input_type=str | None)
]


class _Record(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Item(_Record):
    """A record changes the fields that it has and leaves the others. `null` clears a value."""

    id: Id
    title: Title | None = None
    text: Text | None = None
    tags: Tags | None = None
    attributes: Attributes | None = Field(None, description="For filters. Merged by key.")
    links: Links | None = Field(None, description="Replaces the links that this item declared.")
    hidden: bool | None = Field(None, description="A hidden item is never listed.")
    published: ItemTime | None = Field(
        None, description="Until then the item is not listed. Defaults to the time of arrival."
    )
    published_given: SkipJsonSchema[bool | None] = Field(None, exclude=True)
    """Answers have it. It changes nothing, and is taken so that they can be posted again."""
    expires: ItemTime | None = Field(None, description="From then on the item is never listed.")
    vector: ItemVector | None = Field(
        None, description="From any embedding model. All of a catalogue's have one length."
    )


class User(_Record):
    """A record changes the attributes that it has and leaves the others. `null` clears one."""

    id: Id
    attributes: Attributes | None = Field(None, description="They teach the model. Merged by key.")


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
    """Something that a user did with an item."""

    user: Id
    review: Text | None = None
    id: Id | None = Field(
        None,
        description="Your own, such as an order's number. "
        "An event replaces the one with the same user, item, type and id.",
    )
    value: Value | None = Field(None, description="Money, for statistics.")
    recommendation: Recommendation = Field(None, description="The `id` of the list that led to it.")


class Link(_Record):
    """Two related items, such as a paper and one that it cites."""

    item: Id
    related: Id


class Trust(_Record):
    """A user who values another's opinion."""

    user: Id
    trusts: Id


class EventTypeRecord(BaseModel):
    """The strength of a type of event."""

    model_config = ConfigDict(frozen=True)

    name: TypeName
    strength: Strength


def default_type(rated: bool) -> str:
    """Return the type of an event that names none."""
    return "rating" if rated else "click"


def parse_strengths(strengths: Mapping[str, object]) -> dict[str, float]:
    """Return event types' names and strengths, validated. Raises InvalidError."""
    try:
        return TypeAdapter(dict[TypeName, Strength]).validate_python(strengths)
    except ValidationError as error:
        raise InvalidError(describe(error)) from None


def check_declared(names: Iterable[str], declared: Container[str], field: str = "type") -> None:
    """Refuse an event type that has no strength yet, with an error that names the field."""
    for name in names:
        if name not in declared:
            raise InvalidError(
                f"{field}: the event type {name!r} is not declared; give it a strength with "
                "`braid event-types NAME=STRENGTH` or PUT /admin/event-types"
            )


def merge_attributes(stored: Mapping[str, Attribute], record: Item | User) -> dict[str, Attribute]:
    """Return the attributes after the record has changed them. Raises InvalidError if too many."""
    if "attributes" not in record.model_fields_set:
        return dict(stored)
    if record.attributes is None:
        return {}

    both = {**stored, **record.attributes}
    merged = {name: value for name, value in both.items() if value is not None}
    if len(merged) > limits.MAX_ATTRIBUTES:
        raise InvalidError(
            f"attributes: the {type(record).__name__.lower()} {record.id!r} "
            f"would have more than {limits.MAX_ATTRIBUTES:,}"
        )
    return merged
