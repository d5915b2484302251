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

READER_COUNT = 400
HISTORY_LENGTH = timedelta(days=180)
# Nobody has opened these yet, so Braid knows them by their text, tags and links alone.
NEW_BOOKS = ("comets", "brioche", "owls", "anchoring", "flash", "shipwrecks")
REVIEWS_BY_RATING = {
    1: "Thin on {theme}, and I gave up halfway.",
    2: "Not the {subject} book that I hoped for.",
    3: "A fair start on {theme}, with little that is new.",
    4: "Clear and useful on {theme}.",
    5: "The best on {theme} of all my {subject} books.",
}

# What raises the odds that a reader opens a book.
SUBJECT_LOGITS = (3.6, 2.6)  # their first and second subjects
THEME_LOGIT = 1.1
LEVEL_LOGIT = 0.6
LINK_LOGIT = 1.5  # their last book links to it

RATED_SHARE = 0.6
REVIEWED_SHARE = 0.25
TRUST_ODDS_PER_SHARED_SUBJECT = 20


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
    rating_bias: float

    def interest(self, book: Book) -> float:
        """Return the log of how much likelier this reader is to open the book than others are."""
        logits_by_subject = dict(zip(self.subjects, SUBJECT_LOGITS, strict=True))
        subject_logit = logits_by_subject.get(book.subject, 0)
        theme_logit = THEME_LOGIT * len(self.themes & set(book.tags))
        level_logit = LEVEL_LOGIT if book.level == self.level else 0
        return subject_logit + theme_logit + level_logit


def simulate(end: datetime, seed: int = 0) -> Site:
    """Return half a year of a small bookshop, up to `end`. The seed fixes all but the dates."""
    random = Random(seed)
    books = read_catalogue()
    stocked = [book for book in books if book.id not in NEW_BOOKS]
    quality = {book.id: random.gauss(0, 0.45) for book in stocked}
    readers = [
        draw_reader(random, f"reader-{number}", stocked) for number in range(1, READER_COUNT + 1)
    ]

    return Site(
        items=[_item(book, end) for book in books],
        events=[
            event for reader in readers for event in _browse(random, reader, stocked, quality, end)
        ],
        trust=[pair for reader in readers for pair in _draw_trust(random, reader, readers)],
    )


def _item(book: Book, end: datetime) -> Record:
    age = timedelta(days=1) if book.id in NEW_BOOKS else HISTORY_LENGTH
    return {
        "id": book.id,
        "title": book.title,
        "text": book.text,
        "tags": book.tags,
        "attributes": {"level": book.level, "price": book.price},
        "links": book.links,
        "published": (end - age).isoformat(),
    }


def draw_reader(random: Random, id: str, books: list[Book]) -> Reader:
    subjects = random.sample(sorted({book.subject for book in books}), 2)
    favourites = random.sample([book for book in books if book.subject in subjects], 3)
    return Reader(
        id=id,
        subjects=subjects,
        themes={book.tags[1] for book in favourites},
        level=random.choices(LEVELS, (3, 2, 1))[0],
        rating_bias=random.gauss(0, 0.35),
    )


def _browse(
    random: Random, reader: Reader, books: list[Book], quality: dict[str, float], end: datetime
) -> Iterator[Record]:
    """Yield a reader's clicks and ratings, oldest first."""
    logits = {book.id: reader.interest(book) + quality[book.id] for book in books}
    visit_count = 2 + min(round(random.expovariate(1 / 7)), 20)
    ages_in_seconds = random.sample(range(3600, int(HISTORY_LENGTH.total_seconds())), visit_count)

    unread = list(books)
    linked: list[str] = []
    for age in sorted(ages_in_seconds, reverse=True):
        odds = [math.exp(logits[book.id] + LINK_LOGIT * (book.id in linked)) for book in unread]
        book = random.choices(unread, odds)[0]
        unread.remove(book)
        linked = book.links

        pair = {"user": reader.id, "item": book.id}
        opened = end - timedelta(seconds=age)
        yield pair | {"type": "click", "timestamp": opened.isoformat()}

        if random.random() < RATED_SHARE:
            mean_rating = 2.2 + 0.4 * reader.interest(book) + quality[book.id] + reader.rating_bias
            rating = _draw_rating(random, book, mean_rating)
            yield pair | rating | {"timestamp": (opened + timedelta(minutes=30)).isoformat()}


def _draw_rating(random: Random, book: Book, mean_rating: float) -> Record:
    rating = min(5, max(1, round(random.gauss(mean_rating, 0.45))))
    event: Record = {"type": "rating", "rating": rating}
    if random.random() < REVIEWED_SHARE:
        event["review"] = REVIEWS_BY_RATING[rating].format(subject=book.subject, theme=book.tags[1])
    return event


def _draw_trust(random: Random, reader: Reader, readers: list[Reader]) -> Iterator[Record]:
    others = [other for other in readers if other is not reader]
    shared_counts = [len(set(reader.subjects) & set(other.subjects)) for other in others]
    odds = [TRUST_ODDS_PER_SHARED_SUBJECT**count for count in shared_counts]

    chosen = random.choices(others, odds, k=random.randrange(5))
    for trusted in sorted({other.id for other in chosen}):
        yield {"user": reader.id, "trusts": trusted}
