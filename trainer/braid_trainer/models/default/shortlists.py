"""The blend's training examples: validation users' shortlists, made by the code that serves."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from braid.arrays import Indices, Mask, Matrix, Vector
from braid.live.state import State
from braid.model.head import Head
from braid.model.scorer import Scorer
from braid_trainer.evaluation.validation import SHARE, Validation
from braid_trainer.models.default.weights import Example

_USERS, _LENGTH = 5000, 50
_STRANGERS = 20  # items drawn at random, so that the blend can score any pair


class Wishes(NamedTuple):
    """What one user went on to like."""

    user: int
    items: Indices


def wishes(validation: Validation, among: Mask, most: int) -> list[Wishes]:
    """For at most `most` users, spread evenly over those with a liked pair in `among`."""
    rows = validation.held[among & validation.train.encoding.liked(validation.held)]
    users, starts = np.unique(rows["user"], return_index=True)
    groups = np.split(rows["item"].copy(), starts[1:])
    chosen = np.unique(np.linspace(0, len(users) - 1, min(most, len(users))).astype(int))
    return [Wishes(int(users[at]), groups[at]) for at in chosen]


def shortlists(
    scorer: Scorer, wanted: list[Wishes], among: Mask, seed: int
) -> Iterator[tuple[Wishes, Indices, Matrix]]:
    random, pool = np.random.default_rng(seed), np.flatnonzero(among).astype(np.int32)
    for wish in wanted:
        taste = scorer.taste(wish.user, scorer.state.events_of_user(wish.user))
        allowed = among.copy()
        allowed[taste.features.pairs["item"]] = False
        strangers = np.unique(pool[random.integers(len(pool), size=_STRANGERS)])
        yield wish, *scorer.shortlist(taste, allowed, _LENGTH, strangers)


def examples(head: Head, validation: Validation, seed: int) -> list[Example]:
    """Lists over the whole catalogue, and lists of new items alone."""
    scorer = Scorer(validation.train.snapshot(ranking=head), State(validation.train.records))
    usable, new = ~validation.for_report, validation.new_items
    present = validation.train.content.present
    # A new item lost all its pairs and an old one only a share: even that out in mixed lists.
    worth: Vector = np.where(new, SHARE, 1).astype(np.float32)
    kinds = [
        (wishes(validation, usable, _USERS), present, worth),
        (
            wishes(validation, usable & new[validation.held["item"]], _USERS // 3),
            new,
            worth * 0 + 0.5,
        ),
    ]
    found = []
    for wanted, among, weights in kinds:
        for wish, items, inputs in shortlists(scorer, wanted, among & present, seed):
            hits = np.isin(items, wish.items, assume_unique=True) * weights[items]
            if hits.any():
                # Every user counts about alike in the metrics, however much they like.
                hits /= np.sqrt(max(weights[wish.items].sum(), 1))
                found.append(Example(inputs, hits, whole=among is present))
    return found
