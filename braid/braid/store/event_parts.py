"""How events of one identity combine into one stored event. Nothing here touches the database.

An event's identity is its user, item and type, with its `id` or else its time. Several events
without an id can share one, such as two purchases on one date. The stored event is their sum, and
it remembers them as its parts. That is how it tells a retry from a new event, and what an export
writes.
"""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

from braid import limits

WeightMode = Literal["add", "replace"]
"""Whether an import's events add to the stored ones of their identity, or take their place."""


class Part(NamedTuple):
    """One event as it was sent. The order of these fields is a stored format."""

    weight: float
    rating: float | None = None
    review: str | None = None
    value: float | None = None
    recommendation: str | None = None
    origin: int | None = None
    """The `origin_of` the alias that the event came under; None for the user's own id."""
    presummed: bool = False
    """Whether it may be a sum of events, stored by schema 0001, which remembered no parts."""

    @property
    def content(self) -> tuple[Any, ...]:
        return self.weight, self.rating, self.review, self.value, self.recommendation


def total(parts: Sequence[Part]) -> Part:
    """Return the parts as one. Weights and values add, and otherwise the last one given wins."""
    if len(parts) == 1:
        return parts[0]

    weights, ratings, reviews, values, recommendations, *_ = zip(*parts, strict=True)
    given_values = [value for value in values if value is not None]
    return Part(
        weight=min(math.fsum(weights), limits.MAX_WEIGHT),
        rating=_last_given(ratings),
        review=_last_given(reviews),
        value=math.fsum(given_values) if given_values else None,
        recommendation=_last_given(recommendations),
        origin=parts[0].origin,
    )


def merge_dated(stored: list[Part], given: list[Part], mode: WeightMode | None) -> list[Part]:
    """Return the parts of a dated event after a batch has brought these."""
    parts = stored if mode is None else []
    for of_one_origin in _by_origin(given).values():
        parts = _absorb(parts, of_one_origin)

    if mode == "add":
        return stored + parts
    if mode == "replace" and _contents(parts) == _contents(stored):
        return stored
    return parts


def merge_undated(stored: list[Part], given: list[Part], mode: WeightMode | None) -> list[Part]:
    """Return the parts of an undated event, a running total, after a batch has brought these."""
    if mode == "add":
        return [total(parts) for parts in _by_origin(stored + given).values()]

    totals = [total(parts) for parts in _by_origin(given).values()]
    if not stored:
        return totals[:1]

    for part in totals:
        if any(_may_replace(part, old) for old in stored):
            return stored if part.content == total(stored).content else [part]
    return stored


def merge_identified(stored: list[Part], given: list[Part]) -> list[Part]:
    """Return the one part of an event that has an id. The last one sent is the truth."""
    parts = stored
    for part in given:
        if not parts or part.content != parts[0].content:
            parts = [part]
    return parts


def _absorb(stored: list[Part], given: list[Part]) -> list[Part]:
    """Match each given part with a stored one of its weight, and append those that are left.

    A part that is matched is a retry or a correction. A corrected part moves to the end, so that
    its rating and review count as the last.
    """
    if not stored:
        return given

    for old in stored:
        if old.presummed:
            given = _presum(given, old.weight)

    retries = Counter(_contents(stored)) & Counter(_contents(given))
    unmatched: dict[float, deque[int]] = defaultdict(deque)
    for position in _positions_without(stored, retries):
        unmatched[stored[position].weight].append(position)

    kept = dict(enumerate(stored))
    appended = []
    for part in (given[position] for position in _positions_without(given, retries)):
        if not unmatched[part.weight]:
            appended.append(part)
            continue
        position = unmatched[part.weight].popleft()
        corrected = _corrected(stored[position], part)
        if corrected != stored[position]:
            del kept[position]
            appended.append(corrected)
    return [*kept.values(), *appended]


def _corrected(old: Part, new: Part) -> Part:
    """Return the old part with the new one's details.

    A log that lacks values or lists' ids does not clear those that were sent as they happened.
    """
    if not _may_replace(new, old):
        return old
    return old._replace(
        rating=new.rating,
        review=new.review,
        value=_last_given([old.value, new.value]),
        recommendation=_last_given([old.recommendation, new.recommendation]),
    )


def _may_replace(new: Part, old: Part) -> bool:
    """Say whether a part may replace another. What came under an alias replaces only its own."""
    return new.origin in (None, old.origin)


def _presum(parts: list[Part], weight: float) -> list[Part]:
    """Join the first run of parts whose weights add up to `weight`, if there is one."""
    start = 0
    run_weight = 0.0
    for end, part in enumerate(parts, start=1):
        run_weight += part.weight
        while run_weight > weight and start < end and not math.isclose(run_weight, weight):
            run_weight -= parts[start].weight
            start += 1
        if start < end and math.isclose(run_weight, weight):
            joined = total(parts[start:end])._replace(weight=weight)
            return [*parts[:start], joined, *parts[end:]]
    return parts


def _positions_without(parts: list[Part], contents: Counter[tuple[Any, ...]]) -> list[int]:
    """Return the positions of the parts that are left once these contents are taken out."""
    to_skip = contents.copy()
    positions = []
    for position, part in enumerate(parts):
        if to_skip[part.content]:
            to_skip[part.content] -= 1
        else:
            positions.append(position)
    return positions


def _by_origin(parts: list[Part]) -> dict[int | None, list[Part]]:
    """Group the parts by their origin, with those that came under the user's own id first."""
    groups: dict[int | None, list[Part]] = {None: []}
    for part in parts:
        groups.setdefault(part.origin, []).append(part)
    if not groups[None]:
        del groups[None]
    return groups


def _contents(parts: Iterable[Part]) -> list[tuple[Any, ...]]:
    return [part.content for part in parts]


def _last_given(values: Sequence[Any]) -> Any:
    for value in reversed(values):
        if value is not None:
            return value
    return None
