"""The part of the records that is held out to choose settings and to judge a model."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from braid.arrays import Mask
from braid.changes import UNDATED
from braid.feedback import Pairs, latest_time
from braid_trainer.training_set import TrainingSet

SHARE = 0.15
_NEW_ITEM_SHARE = 0.08
_FEWEST_PAIRS = 200
_FEWEST_RETURNING_USERS = 300
_REPORT_EVERY = 5
_ENOUGH_PAIRS, _MOST_PARTS = 40_000, 4

Split = Literal["time", "latest", "random"]


@dataclass(frozen=True)
class Validation:
    train: TrainingSet
    held: Pairs
    """Users by key. Each has at least one pair left in `train`."""
    new_items: Mask
    """Items whose pairs were all held out, to stand for those that have just arrived."""
    split: Split

    @property
    def for_report(self) -> Mask:
        """The held pairs on which no weights may be fitted, so that the report stays fair."""
        reserved: Mask = self.held["user"] % _REPORT_EVERY == 0
        return reserved

    def with_contrast(self, contrast: float) -> Self:
        return replace(self, train=self.train.with_contrast(contrast))


def _has_history(rows: Pairs, held: Mask) -> Mask:
    kept = np.bincount(rows["user"][~held], minlength=rows["user"][-1] + 1)
    found: Mask = kept[rows["user"]] > 0
    return found


def _latest_of_each_user(rows: Pairs, random: np.random.Generator) -> Mask:
    order = np.lexsort((random.random(len(rows)), -rows["time"], rows["user"]))
    position = np.empty(len(rows), np.int64)
    position[order] = np.arange(len(rows)) - rows["user"].searchsorted(rows["user"])
    counts = np.bincount(rows["user"])
    held: Mask = position < (SHARE * counts + random.random(len(counts))).astype(int)[rows["user"]]
    return held


def _choose(rows: Pairs, random: np.random.Generator) -> tuple[Mask, Split]:
    """The latest pairs of all if enough users come back, else each user's, else a random part."""
    times = np.minimum(rows["time"], latest_time(rows))
    dated = times[times != UNDATED]
    if len(dated) > len(rows) / 2:
        late = times > np.quantile(dated, 1 - SHARE, method="lower")
        returning = np.unique(rows["user"][late & _has_history(rows, late)])
        if len(returning) >= _FEWEST_RETURNING_USERS:
            return late, "time"
        return _latest_of_each_user(rows, random), "latest"
    return random.random(len(rows)) < SHARE, "random"


def hold_out(data: TrainingSet, seed: int) -> Validation | None:
    """None where too little can be held out to tell anything."""
    rows, content, random = data.pairs, data.content, np.random.default_rng(seed)
    if len(rows) < _FEWEST_PAIRS:
        return None
    held, split = _choose(rows, random)
    described = content.word_counts.lengths + content.tag_counts.lengths + content.links.lengths > 0
    new_items = described & (random.random(data.item_count) < _NEW_ITEM_SHARE)
    held |= new_items[rows["item"]]
    judged = held & _has_history(rows, held)
    if judged.sum() < _FEWEST_PAIRS:
        return None
    return Validation(data.without(held), rows[judged], new_items, split)


def with_others(first: Validation, data: TrainingSet, seed: int) -> list[Validation]:
    """A small part tells little, and mostly of its own few new items: hold out others too."""
    count = int(np.clip(_ENOUGH_PAIRS // len(first.held), 1, _MOST_PARTS))
    return [first, *filter(None, (hold_out(data, seed + at) for at in range(1, count)))]
