"""Simulated readers of the demo's catalogue, as the records that a site would send.

A reader cares for two subjects, a few themes and one level. They open books that suit them or
that their last book links to, rate some, review a few, and trust readers of like taste.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from random import Random
from typing import Any

from braid_cli.demo.catalogue import LEVELS, Book, read_catalogue

Record = dict[str, Any]

READERS = 400
SPAN = timedelta(days=180)
# Nobody has opened these yet, so Braid knows them by their text, tags and links alone.
NEW_BOOKS = ("comets", "brioche", "owls", "anchoring", "flash", "shipwrecks")
REVIEWS = {
    1: "Thin on {theme}, and I gave up halfway.",
    2: "Not the {subject} book that I hoped for.",
    3: "A fair start on {theme}, with little that is new.",
    4: "Clear and useful on {theme}.",
    5: "The best on {theme} of all my {subject} books.",
}


@dataclass(frozen=True)
class Site:
    items: list[Record]
    events: list[Record]
    trust: list[Record]


@dataclass(frozen=True)
class Reader:
    id: str
    subjects: list[str]
    themes: set[str]
    level: str
    generosity: float

    def interest(self, book: Book) -> float:
        """In logits: how much likelier this reader is to open the book than a stranger is."""
        subject = dict(zip(self.subjects, (3.6, 2.6), strict=True)).get(book.subject, 0)
        return subject + 1.1 * len(self.themes & set(book.tags)) + 0.6 * (book.level == self.level)


def simulate(end: datetime, seed: int = 0) -> Site:
    """Half a year of a small bookshop, up to `end`. The seed fixes all but the dates."""
    random = Random(seed)
    books = read_catalogue()
    stocked = [book for book in books if book.id not in NEW_BOOKS]
    quality = {book.id: random.gauss(0, 0.45) for book in stocked}
    readers = [_draw_reader(random, number, stocked) for number in range(1, READERS + 1)]
    return Site(
        items=[
            _item(book, end - (timedelta(days=1) if book.id in NEW_BOOKS else SPAN))
            for book in books
        ],
        events=[
            event for reader in readers for event in _browse(random, reader, stocked, quality, end)
        ],
        trust=[pair for reader in readers for pair in _trust(random, reader, readers)],
    )


def _item(book: Book, published: datetime) -> Record:
    return {
        "id": book.id,
        "title": book.title,
        "text": book.text,
        "tags": book.tags,
        "attributes": {"level": book.level, "price": book.price},
        "links": book.links,
        "published": published.isoformat(),
    }


def _draw_reader(random: Random, number: int, books: list[Book]) -> Reader:
    subjects = random.sample(sorted({book.subject for book in books}), 2)
    favourites = random.sample([book for book in books if book.subject in subjects], 3)
    return Reader(
        id=f"reader-{number}",
        subjects=subjects,
        themes={book.tags[1] for book in favourites},
        level=random.choices(LEVELS, (3, 2, 1))[0],
        generosity=random.gauss(0, 0.35),
    )


def _browse(
    random: Random, reader: Reader, books: list[Book], quality: dict[str, float], end: datetime
) -> Iterator[Record]:
    appeal = {book.id: reader.interest(book) + quality[book.id] for book in books}
    visits = 2 + min(round(random.expovariate(1 / 7)), 20)
    span = int(SPAN.total_seconds())
    unread, linked = list(books), list[str]()
    for age in sorted(random.sample(range(3600, span), visits), reverse=True):
        odds = [math.exp(appeal[book.id] + 1.5 * (book.id in linked)) for book in unread]
        book = random.choices(unread, odds)[0]
        unread.remove(book)
        linked = book.links
        pair, opened = {"user": reader.id, "item": book.id}, end - timedelta(seconds=age)
        yield pair | {"type": "click", "timestamp": opened.isoformat()}
        if random.random() < 0.6:
            liking = 2.2 + 0.4 * reader.interest(book) + quality[book.id] + reader.generosity
            verdict = _verdict(random, book, liking)
            yield pair | verdict | {"timestamp": (opened + timedelta(minutes=30)).isoformat()}


def _verdict(random: Random, book: Book, liking: float) -> Record:
    rating = min(5, max(1, round(random.gauss(liking, 0.45))))
    verdict: Record = {"type": "rating", "rating": rating}
    if random.random() < 0.25:
        verdict["review"] = REVIEWS[rating].format(subject=book.subject, theme=book.tags[1])
    return verdict


def _trust(random: Random, reader: Reader, readers: list[Reader]) -> Iterator[Record]:
    others = [other for other in readers if other is not reader]
    odds = [20 ** len(set(reader.subjects) & set(other.subjects)) for other in others]
    chosen = random.choices(others, odds, k=random.randrange(5))
    for trusted in sorted({other.id for other in chosen}):
        yield {"user": reader.id, "trusts": trusted}
