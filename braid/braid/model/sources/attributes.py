"""Users' attributes as a source. Each column is a segment: the users who share one value.

A snapshot knows only the values that many users share, so it holds none that could single one out.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping

import numpy as np

from braid.arrays import Array, CSRMatrix
from braid.changes import Attribute
from braid.model.encoding import Parameters
from braid.model.sources.source import Source, UserBatch
from braid.text import Vocabulary

MIN_SEGMENT_SIZE = 10
"""A value enters a snapshot only if so many users with events have it."""
_MAX_SEGMENTS = 2000
_MAX_EXACT_NUMBERS = 12  # An attribute with more different numbers is cut into ranges.
_MAX_RANGES = 8
_SEPARATOR = "\0"  # No attribute's name holds NUL.


def attribute_of(segment: str) -> str:
    """Return the name of the attribute that defines a segment."""
    return segment.partition(_SEPARATOR)[0]


def _is_number(value: Attribute) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _segments(attributes: Mapping[str, Attribute], centres: Mapping[str, Array]) -> set[str]:
    """Return the names of one user's segments. A number is in the range of the nearest centre."""
    segments: set[str] = set()
    for name, value in attributes.items():
        if isinstance(value, list):
            labels = value
        elif not _is_number(value):
            labels = [str(value)]
        elif name in centres:
            labels = [f"{_SEPARATOR}{np.abs(centres[name] - float(value)).argmin()}"]
        else:
            labels = [repr(float(value)).removesuffix(".0")]
        segments.update(f"{name}{_SEPARATOR}{label.casefold()}" for label in labels)
    return segments


def _range_centres(users: list[Mapping[str, Attribute]]) -> dict[str, Array]:
    """Return the means of equally large groups of users, for each attribute of many numbers."""
    numbers = defaultdict(list)
    for attributes in users:
        for name, value in attributes.items():
            if _is_number(value):
                numbers[name].append(value)

    centres = {}
    for name, values in numbers.items():
        range_count = min(len(values) // (2 * MIN_SEGMENT_SIZE), _MAX_RANGES)
        if len(set(values)) > _MAX_EXACT_NUMBERS and range_count > 1:
            groups = np.array_split(np.sort(np.array(values, np.float64)), range_count)
            # Trimming keeps one wild value from moving a centre.
            centres[name] = np.array([(group[2:-2] / (len(group) - 4)).sum() for group in groups])
    return centres


def _fit(batch: UserBatch) -> Parameters:
    pair_counts = np.diff(batch.starts).tolist()
    users = [own for own, count in zip(batch.attributes, pair_counts, strict=True) if own and count]
    centres = _range_centres(users)
    sizes = Counter(segment for own in users for segment in _segments(own, centres))

    common = [segment for segment, size in sizes.items() if size >= MIN_SEGMENT_SIZE]
    common = sorted(common, key=lambda segment: (-sizes[segment], segment))[:_MAX_SEGMENTS]
    if not common:
        return {}
    return {
        "segments": Vocabulary(tuple(common), np.ones(len(common), np.float32)),
        "centres": centres,
    }


def _memberships(batch: UserBatch) -> CSRMatrix:
    parameters = batch.encoding.parameters.get("attributes")
    if not parameters:
        return CSRMatrix.empty(len(batch.rows))
    vocabulary: Vocabulary = parameters["segments"]
    return vocabulary.count(_segments(own, parameters["centres"]) for own in batch.attributes)


ATTRIBUTES = Source("attributes", _memberships, fit=_fit)
