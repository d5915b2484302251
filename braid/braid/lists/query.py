"""A query: what the pipeline is asked for, with users and items named by their keys."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from braid.arrays import NO_INDICES, Indices, Mask
from braid.changes import Events
from braid.lists.options import Kind, ListOptions


@dataclass(slots=True)
class Query:
    kind: Kind
    options: ListOptions
    user: int | None = None
    """None stands for an anonymous visitor, and for a user who is not stored."""
    events: Events | None = None
    """The user's events, if the request added a history to the stored ones."""
    items: Indices = field(default_factory=lambda: NO_INDICES)
    """The items that the list is about, which it never holds."""
    window: int | None = None
    """For a trending list, how long before the present its votes may lie."""
    taken: Sequence[int] = ()
    """More items to leave out, such as those that other rows of the same page hold."""
    among: Mask | None = None
    """If it is given, only these items are eligible."""
    scores_all: bool = False
    """Whether every eligible item is a candidate, so that no retriever is asked."""
