"""Sites in which feedback is too thin to show the subjects, and one other source shows them."""

import random

import numpy as np

from braid.lists.recommender import Recommender
from braid.live.state import State
from braid_trainer import models
from braid_trainer.executor import SERIAL
from braid_trainer.models.contract import Run
from braid_trainer.training_set import TrainingSet
from tests.ledger import Ledger
from tests.trainer.library import SUBJECTS, subject, words


def shelf(key, count):
    """The first `count` keys, as far as they share this one's subject."""
    return range(subject(key), count, SUBJECTS)


def catalogue(size, text=False, links=False):
    ledger = Ledger()
    chance = random.Random(0)
    for item in range(size):
        related = chance.sample(shelf(item, size), 3) if links else []
        ledger.item(item, related, text=words(subject(item), chance) if text else None)
    return ledger


def train(model, ledger, **given):
    data = TrainingSet.of(ledger.training_data())
    settings = models.parse_settings(model, given)
    return models.fit(model, data, settings, Run(SERIAL, None))


def serve(ledger, fitted):
    recommender = Recommender(State(ledger.training_data()))
    recommender.activate("braid", 1, fitted.snapshot)
    return recommender


def separation(recommender, users, items):
    """How often a user scores an item of their subject above one of another; 1/2 is chance."""
    items, wins = np.array(items, np.int32), []
    for user in users:
        scores = recommender.estimates(user, items)[0]
        own = subject(items) == subject(user)
        wins.append(np.mean(np.sign(scores[own, None] - scores[~own]) + 1) / 2)
    return np.mean(wins)
