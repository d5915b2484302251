"""Simulated sites, for sizes that the public data sets do not reach.

Users' activity is log-normal and items' popularity follows Zipf's law. Each item has a subject,
which shapes its words, and each user draws most events from three favourite subjects.
"""

import csv
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import duckdb
import numpy as np

from braid.arrays import Array

START = 1_700_000_000
YEAR = 365 * 86_400
"""The events are spread over this many seconds from `START`."""

SUBJECTS = 300
SUBJECTS_PER_USER = 3
VOCABULARY_SIZE = 30_000
LETTERS_PER_WORD = 7
WORDS_PER_ITEM = 40
TITLE_WORDS = 3
STRAY_SHARE = 0.2
"""This share of the events is drawn from any subject, and rated a star lower."""
RATED_SHARE = 0.2


@dataclass(frozen=True)
class Size:
    events: int
    users: int
    items: int

    @classmethod
    def of(cls, events: int) -> Self:
        """Return the size of a site with 20 events for each user, and 100 for each item."""
        return cls(events, users=events // 20, items=events // 100)


def write_site(folder: Path, size: Size) -> None:
    """Write items.csv and events.csv. Item number 7 is named `i7`, and user number 7 `u7`."""
    random = np.random.default_rng(0)
    _write_items(folder / "items.csv", size.items, random)

    database = duckdb.connect().register("events", _events(size, random))
    rows = database.sql(
        "select 'u' || user_key as user, 'i' || item_key as item, nullif(rating, 0) as rating,"
        " timestamp from events"
    )
    rows.write_csv(str(folder / "events.csv"))


def _zipf(count: int, shape: int | tuple[int, int], random: np.random.Generator) -> Array:
    """Return random ranks below `count`. Rank r is drawn in proportion to about 1 / (r + 3)."""
    return (3 * (count / 3 + 1) ** random.random(shape) - 3).astype(np.int64)


def _write_items(path: Path, count: int, random: np.random.Generator) -> None:
    letters = random.integers(ord("a"), ord("z") + 1, (VOCABULARY_SIZE, LETTERS_PER_WORD), np.uint8)
    vocabulary = np.array([word.tobytes().decode() for word in letters], object)

    # Every other word is shifted into a part of the vocabulary that belongs to the item's subject.
    subjects = np.arange(count) % SUBJECTS
    subject_offsets = subjects * (VOCABULARY_SIZE // SUBJECTS)
    words = _zipf(VOCABULARY_SIZE, (count, WORDS_PER_ITEM), random)
    words[:, ::2] = (words[:, ::2] + subject_offsets[:, None]) % VOCABULARY_SIZE

    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "title", "text", "tags", "price"])
        for item, item_words in enumerate(vocabulary[words]):
            title = " ".join(item_words[:TITLE_WORDS])
            text = " ".join(item_words[TITLE_WORDS:])
            writer.writerow([f"i{item}", title, text, f"subject{subjects[item]}", item % 97])


def _events(size: Size, random: np.random.Generator) -> dict[str, Array]:
    """Return the events' columns, in order of time. An event without a rating has 0 for it."""
    activity = random.lognormal(0, 1.1, size.users)
    event_counts = 1 + random.multinomial(size.events - size.users, activity / activity.sum())
    users = np.arange(size.users).repeat(event_counts)
    random.shuffle(users)

    favourites = _zipf(SUBJECTS, (size.users, SUBJECTS_PER_USER), random)
    subjects = favourites[users, random.integers(SUBJECTS_PER_USER, size=size.events)]
    is_stray = random.random(size.events) < STRAY_SHARE
    subjects[is_stray] = _zipf(SUBJECTS, int(is_stray.sum()), random)

    items_per_subject = (size.items + SUBJECTS - 1) // SUBJECTS
    ranks = _zipf(items_per_subject, size.events, random)
    items = (ranks * SUBJECTS + subjects) % size.items

    scores = random.normal(3.9, 0.7, size.events) - is_stray
    user_biases = random.normal(0, 0.4, size.users)
    item_biases = random.normal(0, 0.4, size.items)
    scores += user_biases[users] + item_biases[items]
    is_rated = random.random(size.events) < RATED_SHARE
    ratings = scores.round().clip(1, 5).astype(np.int32) * is_rated

    timestamps = START + np.arange(size.events) * YEAR // size.events
    return {"user_key": users, "item_key": items, "rating": ratings, "timestamp": timestamps}
