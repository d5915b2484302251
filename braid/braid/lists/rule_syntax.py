"""How boosts, pins and caps are written: each is some text, a colon and a number."""

from typing import Annotated, NamedTuple

from pydantic import PlainValidator

from braid import limits
from braid.lists.conditions import Condition, parse_condition
from braid.lists.cursor import MAX_SERVED
from braid.live.catalogue import TAGS
from braid.live.facet import as_number
from braid.records import parse_id

MAX_FACTOR = 1_000_000


class Boost(NamedTuple):
    condition: Condition
    factor: float
    """It multiplies the odds of the items that meet the condition."""


class Pin(NamedTuple):
    item: str
    place: int
    """It counts from 1, and runs on through the pages of a cursor."""


class Cap(NamedTuple):
    attribute: str
    limit: int


def _parse_boost(text: object) -> Boost:
    condition, factor = _split(text, "a boost looks like margin>0.3:2")
    return Boost(parse_condition(condition), _factor(factor))


def _parse_tag_boost(text: object) -> Boost:
    tag, factor = _split(text, "a boost of a tag looks like sale:2")
    return Boost(Condition(TAGS, "=", (_label(tag),)), _factor(factor))


def _parse_pin(text: object) -> Pin:
    item, place = _split(text, "a pin looks like ID:3")
    return Pin(parse_id(item), _count(place, "place"))


def _parse_cap(text: object) -> Cap:
    attribute, limit = _split(text, "a cap looks like brand:2")
    return Cap(_label(attribute), _count(limit, "limit"))


def _split(text: object, usage: str) -> tuple[str, str]:
    """Return what stands before and after the last colon, so that the first part may hold some."""
    if isinstance(text, str):
        subject, _, number = text.rpartition(":")
        if subject.strip() and number.strip():
            return subject, number.strip()
    raise ValueError(usage)


def _label(text: str) -> str:
    if len(text) > limits.MAX_LABEL_LENGTH:
        raise ValueError(f"a name has at most {limits.MAX_LABEL_LENGTH:,} characters")
    return text.strip()


def _factor(text: str) -> float:
    factor = as_number(text)
    if not 1 / MAX_FACTOR <= factor <= MAX_FACTOR:
        raise ValueError(
            f"the factor after the colon is a number from {1 / MAX_FACTOR:f} to {MAX_FACTOR}, "
            f"not {text[:40]!r}"
        )
    return factor


def _count(text: str, name: str) -> int:
    number = as_number(text)
    if not (1 <= number <= MAX_SERVED and number.is_integer()):
        raise ValueError(
            f"the {name} after the colon is a whole number from 1 to {MAX_SERVED}, "
            f"not {text[:40]!r}"
        )
    return int(number)


def check_pins(pins: list[Pin]) -> list[Pin]:
    """Return the pins, or raise a `ValueError` if two of them contradict each other."""
    distinct = set(pins)
    if len({pin.place for pin in distinct}) < len(distinct):
        raise ValueError("two items are pinned to one place")
    if len({pin.item for pin in distinct}) < len(distinct):
        raise ValueError("one item is pinned to two places")
    return pins


BoostText = Annotated[Boost, PlainValidator(_parse_boost, json_schema_input_type=str)]
TagBoostText = Annotated[Boost, PlainValidator(_parse_tag_boost, json_schema_input_type=str)]
PinText = Annotated[Pin, PlainValidator(_parse_pin, json_schema_input_type=str)]
CapText = Annotated[Cap, PlainValidator(_parse_cap, json_schema_input_type=str)]
