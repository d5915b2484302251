"""The tags, or the values of one attribute, of all items, laid out for filters."""

import math
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from braid.amounts import parse_price
from braid.arrays import Array, Mask
from braid.changes import Attribute

_NO_TEXT = -1  # never the hash of anything

ENTRY = np.dtype(
    [
        ("item", np.int32),
        ("revision", np.int32),  # an entry counts while this is its item's revision
        ("text", np.int64),  # its hash
        ("number", np.float64),  # NaN for text that is no number
    ]
)
Entry = tuple[int, int, int, float]


def as_number(text: str) -> float:
    """NaN if the text is no finite number."""
    if text[:1] in "+-.0123456789":  # far quicker than an exception for each word
        with suppress(ValueError):
            return number if math.isfinite(number := float(text)) else math.nan
    return math.nan


def entries(item: int, revision: int, value: Attribute) -> list[Entry]:
    if isinstance(value, bool):
        value = "true" if value else "false"
    if isinstance(value, int) and abs(value) >= 2**53:
        value = str(value)  # a long id, which must not equal its neighbours
    if isinstance(value, int | float):
        return [(item, revision, _NO_TEXT, value)]
    if isinstance(value, str) and (price := parse_price(value)) is not None:
        return [(item, revision, hash(value), math.nan), (item, revision, _NO_TEXT, price)]
    texts = [value] if isinstance(value, str) else value
    return [(item, revision, hash(text), as_number(text)) for text in texts]


def equal_to_any(entries: Array, values: Sequence[str]) -> Array:
    """Text equals the same text, so `007` is not `7`; a number equals any spelling of itself."""
    texts = entries["text"]
    same_text = np.isin(texts, [hash(value) for value in values])
    numbers = [number for number in map(as_number, values) if not math.isnan(number)]
    if not numbers:
        return same_text
    equal: Mask = same_text | ((texts == _NO_TEXT) & np.isin(entries["number"], numbers))
    return equal
