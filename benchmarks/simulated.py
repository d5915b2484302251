"""Simulated sites, for sizes that the public sets do not reach.

Users' activity is log-normal and items' popularity follows Zipf's law. Each item has a subject,
which shapes its words, and each user draws most events from three subjects.
"""

import csv
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import duckdb
import numpy as np

from braid.arrays import Array

SUBJECTS = 300
VOCABULARY = 30_000
WORDS_IN_TEXT = 40
START, YEAR = 1_700_000_000, 365 * 86_400


@dataclass(frozen=True)
class Size:
    events: int
    users: int
    items: int

    @classmethod
    def of(cls, events: int) -> Self:
        return cls(events, events // 20, events // 100)


def write_site(folder: Path, size: Size) -> None:
    """Writes items.csv and events.csv. Item `i` is named `i{i}`, and user `u` is `u{u}`."""
    random = np.random.default_rng(0)
    _write_items(folder / "items.csv", size.items, random)
    events = duckdb.connect().register("events", _events(size, random))
    events.sql(
        "select 'u' || reader as user, 'i' || item as item, nullif(rating, 0) as rating, timestamp"
        " from events"
    ).write_csv(str(folder / "events.csv"))


def _zipf(count: int, shape: int | tuple[int, int], random: np.random.Generator) -> Array:
    """Ranks below `count`, rank `r` being drawn in proportion to about 1 / (r + 3)."""
    return (3 * (count / 3 + 1) ** random.random(shape) - 3).astype(np.int64)


def _write_items(path: Path, count: int, random: np.random.Generator) -> None:
    letters = random.integers(ord("a"), ord("z") + 1, (VOCABULARY, 7), np.uint8)
    vocabulary = np.array([word.tobytes().decode() for word in letters], object)
    subjects = np.arange(count) % SUBJECTS
    words = _zipf(VOCABULARY, (count, WORDS_IN_TEXT), random)
    words[:, ::2] = (words[:, ::2] + subjects[:, None] * (VOCABULARY // SUBJECTS)) % VOCABULARY
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "title", "text", "tags", "price"])
        writer.writerows(
            (f"i{item}", " ".join(text[:3]), " ".join(text[3:]), f"subject{subject}", item % 97)
            for item, (text, subject) in enumerate(zip(vocabulary[words], subjects, strict=True))
        )


def _events(size: Size, random: np.random.Generator) -> dict[str, Array]:
    """In order of time. A fifth have a rating; the others have 0 in its place."""
    activity = random.lognormal(0, 1.1, size.users)
    counts = 1 + random.multinomial(size.events - size.users, activity / activity.sum())
    users = np.arange(size.users).repeat(counts)
    random.shuffle(users)
    tastes = _zipf(SUBJECTS, (size.users, 3), random)
    subjects = tastes[users, random.integers(3, size=size.events)]
    strays = random.random(size.events) < 0.2
    subjects[strays] = _zipf(SUBJECTS, int(strays.sum()), random)
    ranks = _zipf(-(-size.items // SUBJECTS), size.events, random)
    items = (ranks * SUBJECTS + subjects) % size.items
    opinions = random.normal(3.9, 0.7, size.events) - strays
    opinions += random.normal(0, 0.4, size.users)[users] + random.normal(0, 0.4, size.items)[items]
    ratings = opinions.round().clip(1, 5).astype(np.int32) * (random.random(size.events) < 0.2)
    times = START + np.arange(size.events) * YEAR // size.events
    return {"reader": users, "item": items, "rating": ratings, "timestamp": times}
