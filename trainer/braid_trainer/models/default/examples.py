"""The ranker's training examples: held-out users' candidates, found by the code that serves."""

from typing import NamedTuple

import numpy as np

from braid.arrays import Indices, Mask, Vector
from braid.lists.retrievers import retrieve
from braid.lists.strategies.personal import Personal
from braid.live.state import State
from braid.model.loaded_model import LoadedModel
from braid.model.scoring import Scorer
from braid.model.snapshot import Snapshot
from braid_trainer.evaluation.validation import SHARE, Validation
from braid_trainer.models.default.ranker_fit import Example

_MAX_USERS = 5000
_LIST_LENGTH = 50
_RANDOM_NEGATIVES = 20  # They teach the ranker to score any pair, and not only candidates.
_NEW_ITEM_LIST_WEIGHT = 0.5


class Positives(NamedTuple):
    """The held-out items that one user went on to like."""

    user: int
    items: Indices


def held_out_positives(validation: Validation, among: Mask, max_users: int) -> list[Positives]:
    """Return the positives among some held-out pairs, for users spread evenly over all."""
    pairs = validation.held[among & validation.train.encoding.liked(validation.held)]
    users, starts = np.unique(pairs["user"], return_index=True)
    groups = np.split(pairs["item"].copy(), starts[1:])
    chosen = np.unique(np.linspace(0, len(users) - 1, min(max_users, len(users))).astype(int))
    return [Positives(int(users[position]), groups[position]) for position in chosen]


def held_out_examples(snapshot: Snapshot, validation: Validation, seed: int) -> list[Example]:
    """Return lists over the whole catalogue, and lists of new items alone."""
    scorer = Scorer(LoadedModel(snapshot, State(validation.train.records)))
    is_usable = ~validation.for_report
    is_present = validation.train.content.present
    is_new = validation.new_items

    # A new item lost all its pairs, and an old one only a share of them. The weights even that out.
    mixed = _examples(
        scorer,
        held_out_positives(validation, is_usable, _MAX_USERS),
        is_present,
        np.where(is_new, SHARE, 1).astype(np.float32),
        seed,
    )
    of_new_items = _examples(
        scorer,
        held_out_positives(
            validation, is_usable & is_new[validation.held["item"]], _MAX_USERS // 3
        ),
        is_present & is_new,
        np.full(len(is_new), _NEW_ITEM_LIST_WEIGHT, np.float32),
        seed,
    )
    return mixed + [example._replace(is_whole_catalogue=False) for example in of_new_items]


def _examples(
    scorer: Scorer, asked: list[Positives], among: Mask, item_weights: Vector, seed: int
) -> list[Example]:
    """Return an example for each user whose candidates hold any of their positives."""
    assert scorer.ranker
    model = scorer.model
    random = np.random.default_rng(seed)
    pool = np.flatnonzero(among).astype(np.int32)

    examples = []
    for key, positives in asked:
        user = model.user_with(key, model.state.events_of_user(key))
        eligible = among.copy()
        eligible[user.pairs["item"]] = False

        negatives = pool[random.integers(len(pool), size=_RANDOM_NEGATIVES)]
        candidates = retrieve(Personal(scorer, user), eligible, _LIST_LENGTH)
        items = np.union1d(candidates, negatives[eligible[negatives]])

        targets = np.isin(items, positives, assume_unique=True) * item_weights[items]
        if targets.any():
            # Each user counts about the same in the metrics, however many items they like.
            targets /= np.sqrt(max(item_weights[positives].sum(), 1))
            examples.append(Example(scorer.ranker.features(user, items).T, targets))
    return examples
