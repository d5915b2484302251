"""A facet holds all items' tags, or their values of one attribute, in an array that filters scan.

It has an entry for each value of each item.
"""

import math
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from braid.amounts import parse_price
from braid.arrays import Array, Mask
from braid.changes import Attribute

_NO_TEXT = -1  # Python never gives this hash.
_EXACT_INTEGER_LIMIT = 2**53  # From here on, a float cannot tell neighbouring integers apart.

ENTRY = np.dtype(
    [
        ("item", np.int32),
        ("revision", np.int32),  # An entry counts while this is its item's revision.
        ("text", np.int64),  # the hash of the text
        ("number", np.float64),  # NaN for text that is not a number
    ]
)
Entry = tuple[int, int, int, float]


def as_number(text: str) -> float:
    """Return the finite number that a text spells, or else NaN."""
    if text[:1] in "+-.0123456789":  # This is far quicker than an exception for each word.
        with suppress(ValueError):
            number = float(text)
            if math.isfinite(number):
                return number
    return math.nan


def entries(item: int, revision: int, value: Attribute) -> list[Entry]:
    """Return the entries for an item's value. A price with a currency is both text and number."""
    if isinstance(value, bool):
        value = "true" if value else "false"
    if isinstance(value, int) and abs(value) >= _EXACT_INTEGER_LIMIT:
        value = str(value)  # It is a long id, which must not equal its neighbours.

    if isinstance(value, int | float):
        return [(item, revision, _NO_TEXT, value)]
    if isinstance(value, str) and (price := parse_price(value)) is not None:
        return [(item, revision, hash(value), math.nan), (item, revision, _NO_TEXT, price)]

    texts = [value] if isinstance(value, str) else value
    return [(item, revision, hash(text), as_number(text)) for text in texts]


def equal_to_any(entries: Array, values: Sequence[str]) -> Mask:
    """Return which entries equal one of the values.

    Text equals only the same text, so `007` is not `7`. A number equals any spelling of itself.
    """
    hashes = entries["text"]
    is_equal = np.isin(hashes, [hash(value) for value in values])

    numbers = [number for number in map(as_number, values) if not math.isnan(number)]
    if numbers:
        is_equal |= (hashes == _NO_TEXT) & np.isin(entries["number"], numbers)
    return is_equal
