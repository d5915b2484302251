"""Conditions on items' attributes, such as `price<20` or `lang=de|fr`, and how they are written."""

import math
import re
from typing import Annotated, NamedTuple

from pydantic import PlainValidator

from braid.live.facet import as_number

MAX_CONDITION_LENGTH = 10_000
MAX_CONDITION_VALUES = 1_000

_CONDITION = re.compile(r"([^<>=]+?)(<=|>=|!=|==?|<|>)(.+)", re.DOTALL)
_VALUE = re.compile(r"""\|(?:\s*+(?P<quoted>"[^"]*+"|'[^']*+')\s*+(?=\||\Z)|(?P<bare>[^|]*+))""")
# It leaves alone a path of categories, such as `Food, Drink > Tea`, and a URL with a query.
_SECOND_CONDITION = re.compile(
    r"(?:[,;]|&&|\s(?:and|or)\s)\s*+\w++\s*+(?:!?=|[<>]=?\s*+-?[\d.]++\Z)", re.IGNORECASE
)
_OPERATOR_CHARACTERS = ("<", ">", "=", "!")


class Condition(NamedTuple):
    facet: str | None
    """An attribute's name, or None for the tags."""
    operator: str
    values: tuple[str, ...]


def parse_condition(text: object) -> Condition:
    """Return the condition that a text states, or raise a `ValueError` that says what is wrong."""
    if isinstance(text, str) and len(text) > MAX_CONDITION_LENGTH:
        raise ValueError(f"a condition has at most {MAX_CONDITION_LENGTH:,} characters")
    if not isinstance(text, str) or not (match := _CONDITION.fullmatch(text.strip())):
        raise ValueError("a condition looks like price<20, lang=de|fr or stock!=0")

    name = match[1].strip()
    operator = match[2].replace("==", "=")
    operand = match[3].strip()
    if operator not in ("=", "!="):
        if math.isnan(as_number(operand)):
            raise ValueError(f"{operator} compares with one number, not {operand[:40]!r}")
        return Condition(name, operator, (operand,))

    values = tuple(_value(name, value) for value in _VALUE.finditer(f"|{operand}"))
    if len(values) > MAX_CONDITION_VALUES:
        raise ValueError(f"a condition has at most {MAX_CONDITION_VALUES:,} values")
    return Condition(name, operator, values)


def _value(name: str, match: re.Match[str]) -> str:
    """Return one value of an equality. Without quotes, it must not look like a slip of syntax."""
    if match["quoted"]:
        return match["quoted"][1:-1]

    value = match["bare"].strip()
    if not value:
        raise ValueError("a value is missing beside |")
    if value.startswith(_OPERATOR_CHARACTERS):
        raise ValueError(
            f"the operators are =, !=, <, <=, > and >=; if {value[:40]!r} is a value, quote it"
        )

    repeats_name = value.startswith(tuple(name + sign for sign in ("=", "!=", "<", ">")))
    if repeats_name or _SECOND_CONDITION.search(value):
        raise ValueError(f"give each condition by itself; if {value[:40]!r} is a value, quote it")
    return value


Where = Annotated[Condition, PlainValidator(parse_condition, json_schema_input_type=str)]
"""The type of an option that is written as text and read as a condition."""
