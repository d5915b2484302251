"""The ranker's training examples: held-out users' candidates, found by the code that serves."""

from typing import NamedTuple

import numpy as np

from braid.arrays import Indices, Mask, Vector, distinct, isin_sorted
from braid.lists.retrievers import retrieve
from braid.lists.strategies.personal import Personal
from braid.live.state import State
from braid.live.trends import Trends
from braid.model.loaded_model import LoadedModel
from braid.model.scoring import Scorer
from braid.model.snapshot import Snapshot
from braid_trainer.evaluation.validation import SHARE, Validation
from braid_trainer.models.default.ranker_fit import Example

_MAX_USERS = 8000
_LIST_LENGTH = 20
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
    state = State(validation.train.records)
    scorer = Scorer(LoadedModel(snapshot, state, Trends(state)))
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
            validation, is_usable & is_new[validation.held["item"]], _MAX_USERS // 5
        ),
        is_present & is_new,
        np.full(len(is_new), _NEW_ITEM_LIST_WEIGHT, np.float32),
        seed,
    )
    return mixed + [example._replace(is_whole_catalogue=False) for example in of_new_items]


def _examples(
    scorer: Scorer, asked: list[Positives], among: Mask, item_weights: Vector, seed: int
) -> list[Example]:
    model = scorer.model
    maker = ExampleMaker(among, _LIST_LENGTH, np.random.default_rng(seed), item_weights)
    examples = []
    for key, positives in asked:
        user = model.user_with(key, model.state.events_of_user(key))
        eligible = among.copy()
        eligible[user.pairs["item"]] = False
        examples += maker.make(Personal(scorer, user), eligible, positives)
    return examples


class ExampleMaker:
    """Makes an example from a strategy's candidates and some random negatives."""

    def __init__(
        self,
        pool: Mask,
        list_length: int,
        random: np.random.Generator,
        item_weights: Vector | None = None,
    ) -> None:
        self._pool = np.flatnonzero(pool).astype(np.int32)
        self._list_length = list_length
        self._random = random
        self._item_weights = (
            np.ones(len(pool), np.float32) if item_weights is None else item_weights
        )

    def make(self, strategy: Personal, eligible: Mask, positives: Indices) -> list[Example]:
        """Return one example, or none if no candidate is among the sorted `positives`."""
        assert strategy.scorer.ranker
        negatives = self._pool[self._random.integers(len(self._pool), size=_RANDOM_NEGATIVES)]
        candidates = retrieve(strategy, eligible, self._list_length)
        items = distinct(np.concatenate([candidates, negatives[eligible[negatives]]]))

        targets = isin_sorted(items, positives) * self._item_weights[items]
        if not targets.any():
            return []
        # Each user counts about the same in the metrics, however many items they like.
        targets /= np.sqrt(max(self._item_weights[positives].sum(), 1))
        return [Example(strategy.scorer.ranker.features(strategy.user, items).T, targets)]
