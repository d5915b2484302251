import random

import numpy as np
import pytest

from braid.lists.options import ListOptions, RecommendRequest
from braid.model import format as snapshot_format
from tests.ledger import Ledger
from tests.trainer.library import SUBJECTS, subject
from tests.trainer.models.planted import catalogue, separation, serve, shelf, train

SIZE = 60
WIDTH = 200
CENTRES = np.random.default_rng(0).standard_normal((SUBJECTS, WIDTH))


def vector(topic, seed, scale=1):
    """Return a noisy vector of a subject. All have a large part in common, as embeddings do."""
    noise = np.random.default_rng(seed + 1).standard_normal(WIDTH)
    return (scale * (CENTRES[topic] + noise + 3)).astype("<f4").tobytes()


def site():
    """Return items that have only vectors, and users who share no item."""
    ledger = Ledger()
    for item in range(SIZE):
        ledger.item(item, vector=vector(subject(item), item))
        ledger.event(item, item)
    return ledger


@pytest.fixture(scope="module")
def fitted():
    return train("braid", site())


def subjects(entries):
    return {subject(int(entry["id"][1:])) for entry in entries}


def neighbours(recommender, item):
    return recommender.similar(f"i{item}", ListOptions(n=5))["items"]


def test_vectors_alone_show_the_subject_and_are_given_as_the_reason(fitted):
    recommender = serve(site(), fitted)
    assert separation(recommender, range(SIZE), range(SIZE)) > 0.95
    [best] = recommender.recommend("u5", ListOptions(n=1, explain=True))["items"]
    assert (best["because"][0]["item"], best["because"][0]["source"]) == ("i5", "vector")


@pytest.mark.parametrize("scale", [1, 1e-20, 1e8])
def test_a_new_item_with_only_a_vector_finds_its_audience_and_neighbours(fitted, scale, tmp_path):
    with (tmp_path / "snapshot").open("wb") as file:
        snapshot_format.write(fitted.snapshot, file)
    ledger = site()
    recommender = serve(ledger, fitted)
    recommender.activate("braid", 2, snapshot_format.read(tmp_path / "snapshot"))
    ledger.item(SIZE, vector=vector(3, SIZE, scale))
    recommender.apply(ledger.changes())

    assert subjects(neighbours(recommender, SIZE)) == {3}
    assert subjects(recommender.audience(f"i{SIZE}", 5)["users"]) == {3}


def test_a_changed_vector_counts_at_once_and_changing_it_back_restores_the_item(fitted):
    ledger = site()
    recommender = serve(ledger, fitted)
    before = neighbours(recommender, 0)

    ledger.item(0, vector=vector(2, 0))
    recommender.apply(ledger.changes())
    assert subjects(neighbours(recommender, 0)) == {2}
    visit = RecommendRequest(n=5, history=[{"item": "i0"}])
    assert subjects(recommender.recommend(None, visit)["items"]) == {2}

    ledger.item(0, vector=vector(0, 0))
    recommender.apply(ledger.changes())
    assert neighbours(recommender, 0) == before


@pytest.mark.parametrize("unusable", [bytes(4 * WIDTH), np.ones(3, "<f4").tobytes()])
def test_a_vector_of_zeros_or_of_another_length_counts_as_none(fitted, unusable):
    ledger = site()
    recommender = serve(ledger, fitted)
    ledger.item(SIZE, vector=unusable)
    recommender.apply(ledger.changes())
    assert neighbours(recommender, SIZE) == []


@pytest.mark.parametrize("vectors", [[[1]], [[1, 2]] * 9, [[0, 0]] * 3, [[1, 0], [0, 1]]])
def test_too_few_or_equal_vectors_train_a_finite_model(vectors):
    ledger = catalogue(12, text=True)
    for item, numbers in enumerate(vectors):
        ledger.item(item, vector=np.array(numbers, "<f4").tobytes())
    fitted = train("braid", ledger)
    assert snapshot_format.is_finite(fitted.snapshot)
    assert neighbours(serve(ledger, fitted), 0)


def test_vectors_of_noise_leave_what_text_and_feedback_show():
    ledger = catalogue(SIZE, text=True)
    chance = random.Random(0)
    for item in range(SIZE):
        ledger.item(item, vector=vector(0, item))
        ledger.event(item, chance.choice(shelf(item, SIZE)))
    recommender = serve(ledger, train("braid", ledger))
    assert separation(recommender, range(SIZE), range(SIZE)) > 0.95
    assert subjects(neighbours(recommender, 1)) == {1}
