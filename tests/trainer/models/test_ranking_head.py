import random
from dataclasses import astuple, replace

import numpy as np
import pytest
from scipy.special import log_softmax, logsumexp

from braid.arrays import CSRMatrix
from braid.changes import Review
from braid.lists.options import ListOptions
from braid.model.features.group import FeatureSet
from braid.model.features.structure import ITEM_STRUCTURE
from braid_trainer import models
from braid_trainer.evaluation.validation import hold_out
from braid_trainer.executor import SERIAL
from braid_trainer.models.contract import Run
from braid_trainer.models.default import neighbours
from braid_trainer.models.default.ranker_fit import (
    LEVELLING_WEIGHT,
    Example,
    Weights,
    fit_ranker,
    gradients,
)
from braid_trainer.training_set import TrainingSet
from tests.ledger import Ledger
from tests.trainer.library import SUBJECTS, library, subject, words
from tests.trainer.models.numerical import numerical_gradient
from tests.trainer.models.planted import catalogue, separation, serve, shelf, train

SIZE = 40


def keys(answer):
    return [int(item["id"][1:]) for item in answer["items"]]


def one_click_each(ledger):
    """So no two items share a user, and feedback alone shows no subject."""
    for user in range(SIZE):
        ledger.event(user, user)
    return ledger


def tagged():
    ledger = Ledger()
    for item in range(SIZE):
        ledger.item(item, tags=[f"subject-{subject(item)}"])
    return ledger


SITES = {
    "text": lambda: catalogue(SIZE, text=True),
    "tags": tagged,
    "links": lambda: catalogue(SIZE, links=True),
}


@pytest.mark.parametrize("source", SITES)
def test_content_alone_shows_the_subject_and_is_given_as_the_reason(source):
    ledger = one_click_each(SITES[source]())
    recommender = serve(ledger, train("braid", ledger))
    assert separation(recommender, range(SIZE), range(SIZE)) > 0.9
    [best] = recommender.recommend("u5", ListOptions(n=1, explain=True))["items"]
    assert (best["because"][0]["item"], best["because"][0]["source"]) == ("i5", source)


def test_titles_count_though_long_texts_say_nothing():
    ledger = Ledger()
    chance = random.Random(0)
    for item in range(SIZE):
        text = " ".join(f"w{chance.randrange(400)}" for _ in range(300))
        ledger.item(item, title=words(subject(item), chance, 3), text=text)
    recommender = serve(one_click_each(ledger), train("braid", ledger))
    assert separation(recommender, range(SIZE), range(SIZE)) > 0.8
    [best] = recommender.recommend("u5", ListOptions(n=1, explain=True))["items"]
    assert (best["because"][0]["item"], best["because"][0]["source"]) == ("i5", "text")


def test_with_one_event_a_user_the_few_items_that_draw_everyone_come_first():
    ledger = catalogue(400, text=True)
    chance = random.Random(0)
    for user in range(100):
        ledger.event(user, user % 5 if user < 80 else chance.randrange(400))
    listed = keys(serve(ledger, train("braid", ledger)).recommend("u99", ListOptions(n=10)))
    assert len(set(listed) & set(range(5))) >= 4


def test_a_poor_rating_never_attracts_even_on_a_site_where_it_foretells_likings():
    ledger = catalogue(100, text=True)
    chance = random.Random(0)
    for user in range(1200):
        for item in chance.sample(shelf(user, 100), 2):
            ledger.event(user, item, "rating", rating=chance.choice([1, 5]))
    data = TrainingSet.of(ledger.training_data())
    settings = models.parse_settings("braid", {"factors": 8})
    fitted = models.fit("braid", data, settings, Run(SERIAL, hold_out(data, 0)))
    ledger.event(2000, 1, "rating", rating=1)
    ledger.event(2001, 1, "dislike")
    ledger.event(2002, 1, "rating", rating=5)
    recommender = serve(ledger, fitted)
    for user, is_liked in (("u2000", False), ("u2001", False), ("u2002", True)):
        answer = recommender.recommend(user, ListOptions(n=5, explain=True))
        assert {subject(item) == 1 for item in keys(answer)} == {is_liked}
        assert answer["strategy"] == ("personal" if is_liked else "popular")
        named = {reason["item"] for item in answer["items"] for reason in item["because"]}
        assert ("i1" in named) == is_liked


def test_a_site_whose_ratings_are_mostly_poor_is_tuned_and_shows_the_subject():
    ledger = catalogue(SIZE)
    chance = random.Random(0)
    for user in range(400):
        for item in chance.sample(shelf(user, SIZE), 6):
            ledger.event(user, item, "rating", rating=chance.choice([1, 1, 1, 2, 2, 4]))
    data = TrainingSet.of(ledger.training_data())
    settings = models.parse_settings("braid", {"factors": 8})
    fitted = models.fit("braid", data, settings, Run(SERIAL, hold_out(data, 0)))
    assert separation(serve(ledger, fitted), range(SIZE), range(SIZE)) > 0.8


def test_trust_alone_shows_the_subject():
    ledger = one_click_each(catalogue(SIZE))
    chance = random.Random(0)
    assert separation(serve(ledger, train("braid", ledger)), range(SIZE), range(SIZE)) < 0.7
    for user in range(SIZE):
        ledger.trusts(user, chance.sample(shelf(user, SIZE), 4))
    assert separation(serve(ledger, train("braid", ledger)), range(SIZE), range(SIZE)) > 0.8


def test_reviews_alone_show_the_subject():
    ledger = one_click_each(catalogue(SIZE))
    chance = random.Random(0)
    reviews = [Review(user, user, 0, words(subject(user), chance)) for user in range(SIZE)]
    data = TrainingSet.of(replace(ledger.training_data(), reviews=reviews))
    fitted = models.fit("braid", data, models.parse_settings("braid", {}), Run(SERIAL, None))
    assert separation(serve(ledger, fitted), range(SIZE), range(SIZE)) > 0.9


def test_a_catalogue_without_events_serves_from_the_first_click():
    ledger = catalogue(SIZE, text=True)
    recommender = serve(ledger, train("braid", ledger))
    assert {subject(item) for item in keys(recommender.similar("i1", ListOptions(n=5)))} == {1}
    ledger.event(0, 2)
    recommender.apply(ledger.changes())
    assert {subject(i) for i in keys(recommender.recommend("u0", ListOptions(n=5)))} == {2}


def test_the_first_trust_and_the_first_link_of_a_site_count_without_retraining():
    ledger = catalogue(SIZE)
    chance = random.Random(0)
    for user in range(SIZE):
        for item in chance.sample(shelf(user, SIZE), 4):
            ledger.event(user, item)
    recommender = serve(ledger, train("braid", ledger))
    ledger.trusts(SIZE, [3])
    ledger.item(SIZE, links=list(shelf(1, SIZE)))
    recommender.apply(ledger.changes())
    listed = keys(recommender.recommend(f"u{SIZE}", ListOptions(n=3)))
    assert {subject(item) for item in listed} == {3}
    assert {subject(i) for i in keys(recommender.similar(f"i{SIZE}", ListOptions(n=5)))} == {1}


@pytest.fixture(scope="module")
def tuned():
    data = TrainingSet.of(library().training_data())
    settings = models.parse_settings("braid", {})
    return models.fit("braid", data, settings, Run(SERIAL, hold_out(data, 0)))


@pytest.mark.parametrize("event", [{"type": "dislike"}, {"type": "rating", "rating": 1}])
def test_a_dislike_or_a_low_rating_steers_away_from_its_like(tuned, event):
    ledger = library()
    for item in (1, 5, 9):
        ledger.event(500, item, **event)
    listed = keys(serve(ledger, tuned).recommend("u500", ListOptions(n=10)))
    assert 1 not in {subject(item) for item in listed}


def test_a_new_item_reaches_its_readers_and_its_first_clicks_do_not_sink_it(tuned):
    ledger = library()
    recommender = serve(ledger, tuned)
    ledger.item(64, text=words(0, random.Random(1)), tags=["subject-0"])
    for clicker in (100, 104, 108, 112):
        recommender.apply(ledger.changes())
        lists = [keys(recommender.recommend(f"u{u}", ListOptions(n=9))) for u in range(40)]
        # A reader has eight unseen items of their own subject, besides this one.
        assert np.mean([64 in listed for listed in lists[::SUBJECTS]]) >= 0.8
        assert not any(64 in listed[:6] for user, listed in enumerate(lists) if subject(user))
        ledger.event(clicker, 64)


def test_one_bot_leaves_other_users_lists_as_good():
    ledger = library()
    for item in range(64):
        ledger.event(999, item, "purchase", time=10**17, rating=1e6 if item % 2 else 1, weight=1e9)
    assert separation(serve(ledger, train("braid", ledger)), range(40), range(64)) > 0.95


def test_the_regression_equals_a_ridge_regression_for_each_item():
    liked = (np.random.default_rng(0).random((60, 6)) < 0.4).astype("f4")
    table = neighbours.regression(CSRMatrix.ones([np.int32(r.nonzero()[0]) for r in liked]), 6)
    penalties = 4 * liked.sum(0).mean() + 40 + 0.6 * liked.sum(0)
    others = liked[:, 1:]
    expected = np.linalg.solve(others.T @ others + np.diag(penalties[1:]), others.T @ liked[:, 0])
    np.testing.assert_allclose(table.csr(6).toarray()[1:, 0], expected, atol=1e-5)


def test_a_hub_stands_out_in_the_structure_and_an_item_without_feedback_is_typical():
    ledger = catalogue(12)
    for user in range(1, 11):
        ledger.event(user, 0)
        ledger.event(user, user)
    table = train("braid", ledger).snapshot.reranking.structure

    columns = dict(zip(ITEM_STRUCTURE, table.T, strict=True))
    assert columns["hubness"].argmax() == 0
    assert columns["neighbours' likers"].argmin() == 0
    np.testing.assert_allclose(table[:11].mean(0), 0, atol=1e-5)
    assert table.shape[0] == 13
    assert not table[11:].any()


def network(inputs, linear, hidden, bias, output):
    return inputs @ linear + np.maximum(inputs @ hidden + bias, 0) @ output


def test_the_rankers_gradients_equal_finite_differences():
    chance = np.random.default_rng(0)
    examples = [Example(chance.normal(size=(n, 4)), chance.random(n), n < 6) for n in (3, 5, 6)]
    masses = [example.targets.sum() for example in examples[:2]]
    values = [chance.normal(size=shape) for shape in (4, (4, 3), 3, 3)]
    for at, gradient in enumerate(gradients(Weights(*values), examples)):

        def loss(value, at=at):
            changed = *values[:at], value, *values[at + 1 :]
            scores = [network(example.features, *changed) for example in examples]
            levels = np.array([logsumexp(each) for each in scores[:2]])
            uneven = masses @ (levels - np.average(levels, weights=masses)) ** 2
            fit = sum(e.targets @ log_softmax(s) for e, s in zip(examples, scores, strict=True))
            return LEVELLING_WEIGHT * uneven / 2 - fit

        np.testing.assert_allclose(gradient, numerical_gradient(loss, values[at]), atol=1e-5)


def test_the_ranker_learns_what_decides_and_no_similarity_ever_lowers_a_score():
    feature_set = FeatureSet.covering(["factor cosine", "text", "trend"])
    names = feature_set.names
    trend = names.index("trend")
    lists = np.random.default_rng(0).random((300, 10, len(names)), "f4")
    chosen = (lists[:, :, trend] - lists[:, :, names.index("text")]).argmax(1)
    ranker = fit_ranker(list(map(Example, lists, np.eye(10, dtype="f4")[chosen])), feature_set, 0)

    features = lists.reshape(-1, len(names)).T.copy()
    scores = ranker.score(features)
    assert np.corrcoef(scores, features[trend])[0, 1] > 0.7
    for name in ("factor cosine", "text", "recent cooccurrence"):
        raised = features + np.float32([[each == name] for each in names])
        assert (ranker.score(raised) >= scores - 1e-4).all()
    np.testing.assert_allclose(scores, network(features.T, *astuple(ranker)[1:]), atol=1e-3)
