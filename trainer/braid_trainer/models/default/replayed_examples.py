"""The ranker's training examples on dated data, each built as it would have been at its moment."""

from dataclasses import dataclass, field

import numpy as np

from braid.arrays import Indices, Mask
from braid.changes import Events
from braid.lists.options import ListOptions
from braid.lists.query import Query
from braid.lists.strategies.personal import FirstVisit, Personal, Together
from braid.model.snapshot import Snapshot
from braid_trainer.evaluation.replay import (
    Question,
    Replay,
    choose_questions,
    future_likings,
    step_starts,
)
from braid_trainer.evaluation.validation import Validation, is_for_report
from braid_trainer.models.default.examples import ExampleMaker
from braid_trainer.models.default.ranker_fit import Example
from braid_trainer.models.default.temporal import Orders, visit_starts

_MAX_QUESTIONS = 8_000
_MIN_WANTED_EXAMPLES = 2_000
_EVENTS_PER_EXAMPLE = 30  # On small data, the replay would otherwise be most of a training.
_FIRST_VISITS = 800
_EXAMPLES_PER_CART = 5
_CARTS_PER_ORDER = 3
_MAX_CART_SIZE = 3
_MAX_CATCH_UPS = 1_000
_LIST_LENGTH = 20


class _Cart(Question):
    """An order, of which some items are given and the others are asked for."""


@dataclass
class ReplayedExamples:
    personal: list[Example] = field(default_factory=list)
    first_visits: list[Example] = field(default_factory=list)
    together: list[Example] = field(default_factory=list)


def replayed_examples(
    snapshot: Snapshot, validation: Validation, orders: Orders, seed: int
) -> ReplayedExamples:
    """Return examples of the next choice and of the rest of an order, from the held-out events."""
    likings = future_likings(validation)
    likings = likings[~is_for_report(likings["user"])]
    questions = choose_questions(likings, step_starts(likings), _MAX_QUESTIONS, seed)
    affordable = validation.train.event_count // _EVENTS_PER_EXAMPLE
    wanted_count = min(max(affordable, _MIN_WANTED_EXAMPLES), _MAX_QUESTIONS)
    wanted_per_question = wanted_count / max(len(questions), 1)

    new_user_count = _new_user_count(validation, questions)
    has_first_visits = new_user_count >= _FIRST_VISITS
    first_visit_share = _FIRST_VISITS / max(
        new_user_count if has_first_visits else len(questions), 1
    )

    ordered = likings[orders.is_order_type[likings["type"]]]
    questions += _carts(ordered, wanted_count // _EXAMPLES_PER_CART, seed)
    questions.sort(key=lambda question: question.time)

    replay = Replay(validation, snapshot)
    scorer = replay.recommender.context(Query("personal", ListOptions())).scorer
    assert scorer
    model = scorer.model
    random = np.random.default_rng(seed)
    maker = ExampleMaker(validation.train.content.present, _LIST_LENGTH, random)
    examples = ReplayedExamples()
    wanted_so_far = 0.0

    for question in replay.through(questions, _MAX_CATCH_UPS):
        if isinstance(question, _Cart):
            size = random.integers(min(_MAX_CART_SIZE, len(question.items) - 1)) + 1
            cart = random.choice(question.items, size, replace=False)
            strategy: Personal = Together.of_cart(scorer, cart)
            eligible = _without(replay.on_offer, cart)
            rest = question.items[eligible[question.items]]
            examples.together += maker.make(strategy, eligible, rest)
            continue

        # Only a question whose answer is retrieved gives an example, so harder data is asked more.
        wanted_so_far += wanted_per_question
        if len(examples.personal) >= wanted_so_far:
            continue

        user = model.user_with(question.user, replay.events_before(question))
        if user.is_known:
            left_out = user.pairs["item"]
            if model.temporal.has_repeats:
                left_out = np.setdiff1d(left_out, user.liked, assume_unique=True)
            eligible = _without(replay.on_offer, left_out)
            examples.personal += maker.make(Personal(scorer, user), eligible, question.items)

        # Where few visitors are new, known ones are asked for as if nothing were known of them.
        if (not user.is_known or not has_first_visits) and random.random() < first_visit_share:
            strategy = FirstVisit(scorer, model.user(None))
            eligible = _without(replay.on_offer, user.pairs["item"])
            examples.first_visits += maker.make(strategy, eligible, question.items)
    return examples


def _carts(likings: Events, count: int, seed: int) -> list[_Cart]:
    """Return up to `count` orders of more than one item, several times over if there are few."""
    starts = np.flatnonzero(visit_starts(likings["user"], likings["time"]))
    orders = choose_questions(likings, starts, _CARTS_PER_ORDER * count, seed)
    carts = [_Cart(*order) for order in orders if len(order.items) > 1] * _CARTS_PER_ORDER
    chosen = np.linspace(0, len(carts), min(len(carts), count), endpoint=False, dtype=int)
    return [carts[position] for position in chosen]


def _new_user_count(validation: Validation, questions: list[Question]) -> int:
    users = np.unique([question.user for question in questions])
    return int(np.isin(users, validation.train.pairs["user"], invert=True).sum())


def _without(mask: Mask, items: Indices) -> Mask:
    mask = mask.copy()
    mask[items] = False
    return mask
