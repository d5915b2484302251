"""Finding names, such as titles, by what a person types, and paging through the results."""

import heapq
import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple, Self

import regex

from braid.errors import InvalidError

_MAX_QUERY_WORDS = 16

_ACCENTS = regex.compile(r"\p{Mn}+")
_WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+")
_CURSOR = re.compile(r"(\d)\.(\d{1,9})\.(\d{1,10})")
# Unicode does not take these letters apart, though people type them without their strokes.
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "æ": "ae", "œ": "oe", "þ": "th"}
    | {"\N{LATIN SMALL LETTER DOTLESS I}": "i"}
    | dict.fromkeys("\u2018\u2019\u02bc", "'")
)

# The ways in which a result can match, best first.
_SAME_ID = 0
_SAME_NAME = 1
_SAME_WORDS = 2
_STARTS_WITH_WORDS = 3
_HAS_PHRASE = 4
_HAS_WORD_START = 5
_HAS_PARTS = 6


class Place(NamedTuple):
    """Where a result stands. Results are in the order of these fields."""

    match: int
    name_length: int
    key: int

    @classmethod
    def of_cursor(cls, cursor: str | None) -> Self:
        """Return the place after which a page starts."""
        if cursor is None:
            return cls(0, 0, -1)
        if not (parts := _CURSOR.fullmatch(cursor)):
            raise InvalidError("cursor: this is not the `next` of a former answer")
        return cls(*map(int, parts.groups()))


class Page(NamedTuple):
    keys: list[int]
    total: int
    """How many results there are on all the pages."""
    next: str | None

    @classmethod
    def of(cls, places: list[Place], n: int, total: int) -> Self:
        """Return a page of the first `n` places. Pass one more if there are more."""
        cursor = ".".join(map(str, places[n - 1])) if len(places) > n else None
        return cls([place.key for place in places[:n]], total, cursor)


class SearchQuery:
    """It matches the names that hold all its words, whatever their case, accents or punctuation."""

    def __init__(self, text: str) -> None:
        self._text = text.strip().casefold()
        plain = _without_accents(self._text).replace("'", "")
        # A name may be all punctuation, as the band !!! is.
        words = _WORD.findall(plain) or [_searchable(self._text) or self._text]
        self._words = words[:_MAX_QUERY_WORDS]

        phrase = r"\W*+".join(map(re.escape, self._words))
        self._word_start = re.compile(rf"(?<!\w){phrase}")
        self._phrase = re.compile(rf"(?<!\w){phrase}(?!\w)")

    def match(self, name: str) -> int | None:
        """Return how a name matches, where less is better, or None if it does not."""
        searchable = _searchable(name) or name
        for word in self._words:
            if word not in searchable:
                return None

        found = self._phrase.search(searchable)
        if not found:
            return _HAS_WORD_START if self._word_start.search(searchable) else _HAS_PARTS
        if _WORD.search(searchable, 0, found.start()):
            return _HAS_PHRASE
        if _WORD.search(searchable, found.end()):
            return _STARTS_WITH_WORDS
        return _SAME_NAME if name.casefold() == self._text else _SAME_WORDS


def search(
    names: Iterable[tuple[int, str]], text: str, same_id: int | None, n: int, after: Place
) -> Page:
    """Return a page of the keys whose names match a text. The key `same_id` comes first."""
    query = SearchQuery(text)
    places = [] if same_id is None else [(_SAME_ID, 0, same_id)]
    for key, name in names:
        match = query.match(name)
        if match is not None and key != same_id:
            places.append((match, len(name), key))

    first = heapq.nsmallest(n + 1, (place for place in places if place > after))
    return Page.of([Place(*place) for place in first], n, len(places))


def _without_accents(text: str) -> str:
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFKD", text).casefold()
    return _ACCENTS.sub("", decomposed).translate(_PLAIN_LETTERS)


def _searchable(name: str) -> str:
    """Return a name without accents, case, or the punctuation that people leave out of words."""
    return _without_accents(name).replace("'", "").replace("-", "").replace(".", "")
