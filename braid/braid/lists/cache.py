"""The lists that were made since the last write, so that asking again costs nothing.

That serves the lists that all visitors share, such as what is trending or like an item, and a page
that is loaded again. An answer is the same with or without this cache.
"""

from collections.abc import Hashable

from braid import present, times
from braid.arrays import Mask
from braid.lists.context import Context
from braid.lists.options import ListOptions
from braid.lists.paging import RankedList
from braid.lists.pipeline import ranked_list
from braid.lists.query import Query

_MAX_LISTS = 20_000
_MAX_SETS_OF_OPTIONS = 100
_MAX_LENGTH = 100
_OPTION_NAMES = frozenset(ListOptions.model_fields)


class ListCache:
    """Whoever changes the records or a model must call `clear`. It follows the clock by itself."""

    def __init__(self) -> None:
        self._lists: dict[Hashable, RankedList] = {}
        self._options: dict[Hashable, int] = {}  # Options can be long, so each set gets a number.
        self._listed: Mask | None = None
        self._clock_limit = 0

    def clear(self) -> None:
        self._lists.clear()
        self._options.clear()

    def ranked_list(self, query: Query, context: Context) -> RankedList:
        """Return the pipeline's list for a query. Callers must not write to it."""
        if not _can_repeat(query):
            return ranked_list(query, context)

        self._follow_clock(context)
        if len(self._lists) >= _MAX_LISTS or len(self._options) >= _MAX_SETS_OF_OPTIONS:
            self.clear()

        options = self._options.setdefault(_given(query.options), len(self._options))
        key = (query.kind, options, query.user, query.window, query.items.tobytes(), *query.taken)
        ranked = self._lists.get(key)
        if ranked is None:
            ranked = self._lists[key] = ranked_list(query, context)
        return ranked

    def _follow_clock(self, context: Context) -> None:
        """Forget all lists if an item was published or expired, or if trends may have moved."""
        listed = context.masks.listed()
        clock_limit = present.clock_limit(times.now())
        if listed is not self._listed or clock_limit != self._clock_limit:
            self.clear()
            self._listed = listed
            self._clock_limit = clock_limit


def _can_repeat(query: Query) -> bool:
    """Return whether a list is short, and rests on neither a sent history nor the exact time."""
    options = query.options
    is_plain = query.events is None and query.among is None and not options.exclude
    is_timeless = options.max_age is None and options.seen_within is None
    return is_plain and is_timeless and options.n + len(query.taken) <= _MAX_LENGTH


def _given(options: ListOptions) -> Hashable:
    """Return the options that were given, as a value that is equal for equal ones."""
    given = []
    for name in options.model_fields_set & _OPTION_NAMES:
        value = getattr(options, name)
        given.append((name, tuple(value) if isinstance(value, list) else value))
    return frozenset(given)
