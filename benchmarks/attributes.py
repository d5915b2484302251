"""What a customer's country adds to their first list, on `next/retail-reorder`."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.cases import crc
from benchmarks.in_process import serve
from benchmarks.public_data import read_rows
from benchmarks.results import print_table
from braid.arrays import Indices
from braid.changes import EVENT, Changes, EventType, StoredItem
from braid.times import DAY, SECOND
from braid_trainer import models
from braid_trainer.evaluation.metrics import ndcg
from braid_trainer.executor import SERIAL
from braid_trainer.models.contract import Run
from braid_trainer.training_set import TrainingSet

LENGTH = 10
FOLDS = 4
PERIOD = 60 * DAY
HOME_COUNTRY = "United Kingdom"
SETTINGS = {"factors": 8, "iterations": 1, "sequence": False}  # A first list uses none of these.


def main(part: str = "validation") -> None:
    """Measure lists for customers whose events are removed, against what they buy next.

    The "test" part is the last 60 days, and the "validation" part the 60 days before those.
    """
    records = _records()
    end = records.events["time"].max() - (0 if part == "test" else PERIOD)
    scores = _scores(records, end)
    is_abroad = [records.user_attributes[user]["country"] != HOME_COUNTRY for user in scores]
    everyone = np.array(list(scores.values()))
    rows = [
        [label, len(group), *(f"{mean:.4f}" for mean in group.mean(0))]
        for label, group in [("All", everyone), ("Abroad", everyone[is_abroad])]
    ]
    print_table(["Customers", "Number", "nDCG@10, one list for all", "With countries"], rows)


def _records() -> Changes:
    folder = Path(os.environ.get("BRAID_PUBLIC_DATA", "")) / "next" / "retail-reorder"
    users = list(read_rows(folder, "users"))
    user_keys = {row["id"]: key for key, row in enumerate(users)}
    item_keys = {row["id"]: key for key, row in enumerate(read_rows(folder, "items"))}
    events = {
        (user_keys[row["user"]], item_keys[row["item"]], int(row["timestamp"]) * SECOND)
        for row in read_rows(folder, "events")
    }
    return Changes(
        1,
        {"purchase": EventType(0, 4)},
        users={key: id_ for id_, key in user_keys.items()},
        items=[StoredItem(key, id_) for id_, key in item_keys.items()],
        events=np.array([(*event, 0, np.nan, 1) for event in sorted(events)], EVENT),
        user_attributes={key: {"country": row["country"]} for key, row in enumerate(users)},
    )


def _scores(records: Changes, end: int) -> dict[int, list[float]]:
    """Return the nDCG, without and with attributes, of each who bought in the last period."""
    events = records.events[records.events["time"] <= end]
    folds = (crc(map(str, records.users.values())) % FOLDS)[events["user"]]
    is_past = events["time"] <= end - PERIOD
    settings = models.parse_settings("braid", SETTINGS)

    scores = {}
    for fold in range(FOLDS):
        known = replace(records, events=events[is_past & (folds != fold)])
        fitted = models.fit("braid", TrainingSet.of(known), settings, Run(SERIAL, None))
        without_attributes = replace(known, user_attributes={})
        recommenders = [serve(each, fitted.snapshot) for each in (without_attributes, known)]

        bought = events[~is_past & (folds == fold)]
        for user in np.unique(bought["user"]).tolist():
            wanted: Indices = np.unique(bought["item"][bought["user"] == user])
            lists = [recommender.ranked(user, LENGTH)[0] for recommender in recommenders]
            scores[user] = [ndcg(np.isin(items, wanted), len(wanted), LENGTH) for items in lists]
    return scores
