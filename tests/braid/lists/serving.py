"""Recommenders over a ledger's records, for the tests of lists."""

from copy import deepcopy
from dataclasses import replace
from random import Random

import numpy as np

from braid import times
from braid.lists.recommender import Recommender
from braid.live.state import State
from braid.model.head import Head, Side, Term
from braid.model.ranker import Ranker
from braid_trainer.training_set import TrainingSet
from tests.ledger import Ledger, write_at_random
from tests.trainer.models.planted import train

NOW = times.now()


def factor_model(ledger, item_vectors=None, seed=0):
    """Return a snapshot with random or given item vectors. Lists need scores, not good ones."""
    data = TrainingSet.of(deepcopy(ledger).training_data())
    random = np.random.default_rng(seed)
    if item_vectors is None:
        item_vectors = random.normal(size=(data.item_count, 4))
    factor_count = item_vectors.shape[1]
    user_vectors = random.normal(size=(data.user_count, factor_count))

    precision = np.ones(factor_count, np.float32)
    terms = (Term("interest", (1, 0), (0, 1)),)
    users = Side(user_vectors.astype(np.float32), precision, terms)
    items = Side(item_vectors.astype(np.float32), precision, terms)
    return data.snapshot(ranking=Head(users, items))


def default_model(ledger, seed=0):
    """Return the model that users get, with a random ranker so that every feature counts."""
    snapshot = train("braid", deepcopy(ledger), factors=8, rating_iterations=2).snapshot
    names = snapshot.reranking.ranker.features
    random = np.random.default_rng(seed)
    shapes = [len(names), (len(names), 32), 32, 32]
    ranker = Ranker(names, *(random.normal(0, 0.3, shape).astype("f4") for shape in shapes))
    return replace(snapshot, reranking=replace(snapshot.reranking, ranker=ranker))


MODELS = {"none": lambda ledger: None, "factors": factor_model, "default": default_model}


def serving(ledger, snapshot):
    recommender = Recommender(State(ledger.training_data()))
    if snapshot:
        recommender.activate("braid", 1, snapshot)
    return recommender


def random_ledger(random):
    """Return the records of about 25 items and 12 users, after writes of every kind."""
    ledger = Ledger()
    for _ in range(150):
        write_at_random(ledger, random, NOW, items=25)
    return ledger


def large_ledger():
    """Return 600 items, far more than a list has candidates, and the clicks of 60 users."""
    random = Random(0)
    ledger = Ledger()
    for key in range(600):
        ledger.item(
            key,
            title=f"word{key % 37} word{key % 23}",
            tags=[f"tag{key % 5}"] + ["rare"] * (key % 100 == 99),
            attributes={"brand": f"brand{int(key**0.5)}", "size": key % 3, "price": key % 50},
        )
    for user in range(60):
        for _ in range(20):
            ledger.event(user, int(500 * random.random() ** 2), time=NOW - times.DAY)
    return ledger


def ids(answer):
    return [item["id"] for item in answer["items"]]


def scores(answer):
    return [item["score"] for item in answer["items"]]


def all_pages(ask, n):
    """Return the items of all the pages of `ask(n=, cursor=)`. Only the last may be short."""
    items = []
    cursor = None
    while True:
        answer = ask(n=n, cursor=cursor)
        assert answer["items"] or not cursor
        items += answer["items"]
        cursor = answer["next"]
        if not cursor:
            return items
        assert len(answer["items"]) == n
