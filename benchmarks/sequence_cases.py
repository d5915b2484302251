"""Next-item data sets and their metric. Nothing here imports Braid, so that a peer can share it."""

import csv
import gzip
import json
import os
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

VALIDATION_QUESTIONS = 4000
MAX_HELD_OUT_EVENTS = 3
CUTOFF = 10

History = list[tuple[int, int]]
"""Items with their times in seconds, oldest first."""


class Question(NamedTuple):
    history: History
    wanted: int


@dataclass(frozen=True)
class Case:
    """`validation` asks for the latest training events of some users, which `histories` lacks."""

    titles: list[str]
    tags: list[list[str]]
    histories: list[History]
    validation: list[Question]
    test: list[Question]


def load_case(name: str) -> Case:
    """Return a set from the folder `next` of the public data."""
    folder = Path(os.environ["BRAID_PUBLIC_DATA"]) / "next" / name
    with gzip.open(folder / "items.csv.gz", "rt", encoding="utf-8", newline="") as file:
        items = list(csv.DictReader(file))
    keys = {item["id"]: key for key, item in enumerate(items)}

    def event(record: dict) -> tuple[int, int]:
        return keys[record["item"]], int(record["timestamp"])

    by_user = defaultdict(list)
    with gzip.open(folder / "events.csv.gz", "rt", encoding="utf-8", newline="") as file:
        for row in sorted(csv.DictReader(file), key=lambda row: int(row["timestamp"])):
            by_user[row["user"]].append(event(row))

    test = []
    with gzip.open(folder / "questions.jsonl.gz", "rt", encoding="utf-8") as file:
        for question in map(json.loads, file):
            history = by_user[question["user"]] + list(map(event, question["history"]))
            test.append(Question(history, keys[question["wanted"][0]]))

    histories = list(by_user.values())
    validation = []
    for _ in range(MAX_HELD_OUT_EVENTS):
        users = np.random.default_rng(0).permutation(len(histories))
        for user in users[: VALIDATION_QUESTIONS - len(validation)]:
            wanted, _ = histories[user].pop()
            validation.append(Question(histories[user].copy(), wanted))

    titles = [item.get("title", "") for item in items]
    tags = [item["tags"].split("|") for item in items]
    return Case(titles, tags, histories, validation, test)


def ndcg(score: Callable[[list[History]], np.ndarray], questions: list[Question]) -> float:
    """Return the mean nDCG@10 over the whole catalogue, less the items of each history.

    `score` returns a row of item scores for each history. A tie counts against the wanted item.
    """
    ranks = []
    for first in range(0, len(questions), 256):
        chunk = questions[first : first + 256]
        rows = score([question.history for question in chunk])
        for question, scores in zip(chunk, rows, strict=True):
            scores[[item for item, _ in question.history]] = -np.inf
            ranks.append(np.count_nonzero(scores >= scores[question.wanted]))
    ranks = np.array(ranks)
    return float(np.mean((ranks <= CUTOFF) / np.log2(ranks + 1)))
