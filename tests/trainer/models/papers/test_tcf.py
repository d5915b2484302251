import random

import numpy as np
import pytest
from scipy import sparse

from braid.model.entries import EXACT
from braid.model.papers.network import Layer, activations
from braid_trainer.executor import SERIAL
from braid_trainer.models.papers.tcf.autoencoder import (
    Autoencoder,
    Costs,
    Tie,
    corrupted,
    gradients,
)
from braid_trainer.models.papers.tcf.fit import coclicks
from braid_trainer.models.papers.tcf.model import Model, Weights
from braid_trainer.training_set import TrainingSet
from tests.trainer.library import subject
from tests.trainer.models.numerical import ridge, slope
from tests.trainer.models.planted import catalogue, separation, serve, shelf, train

SIZE, RATED, ITEMS, USERS = 3, 40, 56, 120
WEIGHTS = Weights(user=2, item=3, user_bias=4, item_bias=5, click=0.3, context=0.7)


def site(text=False, clicks=False, stars=(1, 5)):
    """Users like their own subject. Items from `RATED` on have no ratings."""
    ledger, chance = catalogue(ITEMS, text), random.Random(0)
    for user in range(USERS):
        for item in {*chance.sample(range(RATED), 6), *chance.sample(shelf(user, RATED), 3)}:
            ledger.event(user, item, "rating", rating=stars[subject(item) == subject(user)])
        for item in chance.sample(shelf(user, ITEMS), 7 if clicks else 0):
            ledger.event(user, item)
    return ledger


@pytest.fixture(scope="module")
def model():
    data = TrainingSet.of(site(clicks=True).training_data())
    return Model.start(data, WEIGHTS, None, coclicks(data, SERIAL), SIZE, seed=0).swept(SERIAL)


def dense(model):
    return (part.rows.csr(ITEMS).toarray() for part in (model.ratings, model.coclicks))


def objective(model):
    """Eq. 23 without text, with every matrix dense."""
    ratings, pmi = dense(model)
    users, items, contexts = (m.astype(float) for m in (model.users, model.items, model.contexts))
    given = ratings[ratings > 0]
    total = np.sum((ratings > 0) * (ratings - users @ items.T) ** 2)
    total += 2 * np.sum(users[:, :SIZE] ** 2) + 4 * np.sum((users[:, -1] - given.mean()) ** 2)
    total /= given.var()
    total += 0.3 * np.sum((pmi > 0) * (pmi - items @ contexts.T) ** 2)
    total += 3 * np.sum(items[:, :SIZE] ** 2) + 5 * np.sum(items[:, SIZE] ** 2)
    return (total + 0.7 * np.sum(contexts[:, :-1] ** 2) + 0.3 * np.sum(contexts[:, -1] ** 2)) / 2


def test_users_are_the_dense_solution(model):
    (ratings, _), free = dense(model), [0, 1, 2, 4]
    usual, deviation = ratings[ratings > 0].mean(), ratings[ratings > 0].std()
    for row, given in zip(model.with_users(SERIAL, EXACT).users, ratings, strict=True):
        targets, mean = given - deviation * model.items[:, SIZE], [0, 0, 0, usual]
        expected = ridge(model.items[:, free], targets, given > 0, [2, 2, 2, 4], mean)
        assert row == pytest.approx(np.insert(expected, SIZE, deviation), abs=1e-4)


def test_items_are_the_dense_solution(model):
    (ratings, pmi), table = dense(model), np.vstack([model.users, model.contexts])
    for item, row in enumerate(model.with_items(SERIAL, EXACT).items):
        targets = np.append(ratings[:, item], pmi[item]) - table[:, -1]
        weights = np.append(
            (ratings[:, item] > 0) / ratings[ratings > 0].var(), 0.3 * (pmi[item] > 0)
        )
        expected = ridge(table[:, :-1], targets, weights, [3, 3, 3, 5], 0)
        assert row == pytest.approx(np.append(expected, 1), abs=1e-4)


def test_contexts_are_the_dense_solution(model):
    _, pmi = dense(model)
    for row, column in zip(model.with_contexts(SERIAL, EXACT).contexts, pmi.T, strict=True):
        expected = ridge(
            np.delete(model.items, SIZE, 1), column, 0.3 * (column > 0), [0.7, 0.7, 0.7, 0.3], 0
        )
        assert row == pytest.approx(np.insert(expected, SIZE, 0), abs=1e-4)


def test_no_least_squares_update_raises_the_objective(model):
    values = [objective(model)]
    for update in ["users", "contexts", "items"] * 8:
        model = getattr(model, f"with_{update}")(SERIAL)
        values.append(objective(model))
    assert np.diff(values).max() < 1e-6 * values[0]
    assert values[-1] < 0.9 * values[0]


@pytest.mark.parametrize("widths", [(6, 3, 6), (6, 4, 3, 4, 6), (6, 5, 4, 3, 4, 5, 6)], ids=str)
@pytest.mark.parametrize("kind", [np.array, sparse.csr_array])
def test_back_propagation_matches_finite_differences(widths, kind):
    normal, middle = np.random.default_rng(0).standard_normal, len(widths) // 2
    layers = [
        Layer(normal(widths[at : at + 2]) / 2, normal(widths[at + 1]), (at + 1) % middle > 0)
        for at in range(len(widths) - 1)
    ]
    clean = np.maximum(normal((5, 6)), 0)
    noisy, tie = clean * (normal((5, 6)) > -0.5), Tie(normal((5, 3)), normal((5, 3)) ** 2)

    def loss(layers):
        outputs, total = noisy, 0
        for at, (weights, bias, squashed) in enumerate(layers, 1):
            outputs = np.tanh(outputs @ weights + bias) if squashed else outputs @ weights + bias
            total += 0.2 * (np.sum(weights**2) + np.sum(bias**2))
            if at == middle:
                total += np.sum(tie.precision * (outputs - tie.vectors) ** 2) / 5
        return (total + 1.7 * np.sum((outputs - clean) ** 2) / 5) / 2

    def expected(at, name):
        def varied(x):
            return loss([*layers[:at], layers[at]._replace(**{name: x}), *layers[at + 1 :]])

        return slope(varied, getattr(layers[at], name))

    slopes = iter(gradients(layers, kind(noisy), kind(clean), tie, Costs(1.7, 0.2, 0, 0)))
    for at in range(len(layers)):
        for name in "weights", "bias":
            assert next(slopes) == pytest.approx(expected(at, name), abs=1e-6)


def test_corruption_masks_a_share_and_keeps_the_mean():
    clean = sparse.csr_array(np.ones((100, 100), np.float32))
    noisy = corrupted(clean, 0.3, np.random.default_rng(0)).toarray()
    assert (np.mean(noisy == 0), noisy.mean()) == pytest.approx((0.3, 1), abs=0.02)
    assert clean.min() == 1


def test_pretraining_restores_masked_words_and_rescaling_keeps_that():
    clean = np.tile(np.repeat(np.eye(4, dtype=np.float32), 9, axis=1) / 3, (50, 1))
    costs = Costs(reconstruction=1, decay=0, corruption=0.3, rate=0.01)
    pretrained = Autoencoder.pretrained(clean, [12, 4], costs, 20, 0, lambda done: None)
    rescaled = pretrained.rescaled(clean, np.full(4, 0.05))
    noisy = corrupted(clean, 0.3, np.random.default_rng(1))
    restored = activations(pretrained.layers, noisy)[-1]
    assert np.sum((restored - clean) ** 2) < 0.2 * np.sum((noisy - clean) ** 2)
    assert activations(rescaled.layers, noisy)[-1] == pytest.approx(restored, abs=1e-4)
    assert activations(rescaled.encoder, clean)[-1].std() == pytest.approx(0.05, rel=0.02)


@pytest.mark.parametrize(
    ("source", "model", "blind"), [("text", "cdl", "emb-mf"), ("clicks", "emb-mf", "cdl")]
)
def test_a_planted_source_places_items_that_have_no_ratings(source, model, blind):
    ledger = site(**{source: True})
    seeing, guessing = (
        separation(serve(ledger, train(name, ledger)), range(40), range(RATED, ITEMS))
        for name in (model, blind)
    )
    assert seeing > 0.9
    assert guessing == pytest.approx(0.5, abs=0.1)


def test_new_items_are_placed_live_by_their_clicks_alone():
    ledger, new = site(clicks=True), range(ITEMS, ITEMS + 8)
    recommender = serve(ledger, train("tcf", ledger))
    for item in new:
        for user in shelf(item, USERS)[-6:]:
            ledger.event(user, item)
    recommender.apply(ledger.changes())
    assert separation(recommender, range(40), new) > 0.9


def test_an_item_solved_live_gets_its_trained_scores():
    ledger, items = site(text=True, clicks=True), np.arange(ITEMS, dtype=np.int32)
    fitted = train("tcf", ledger, iterations=30)
    recommender = serve(ledger, fitted)
    trained = recommender.estimates(0, items)[0]
    for item in range(ITEMS):
        ledger.item(item, title="!")  # a change that adds no word
    recommender.apply(ledger.changes())
    live = recommender.estimates(0, items)[0]
    assert not np.array_equal(live, trained)
    assert live == pytest.approx(trained, abs=0.05)


def test_predictions_follow_the_scale_of_the_ratings():
    stars, points = (
        serve(ledger, train("tcf", ledger)).estimates(0, np.arange(ITEMS, dtype=np.int32))[1]
        for ledger in (site(True, True, (1, 5)), site(True, True, (0, 100)))
    )
    assert (stars - 1) * 25 == pytest.approx(points, abs=0.5)


def test_missing_sources_are_switched_off_and_noted():
    ledger = catalogue(4)
    for user in range(4):
        ledger.event(user, user, "rating", rating=user)
    fitted = train("tcf", ledger)
    assert "autoencoder" in fitted.notes[0]
    assert "co-clicks" in fitted.notes[1]
    assert fitted.snapshot.rating.items.prior is None


@pytest.mark.parametrize("extreme", [1e-6, 1e6])
@pytest.mark.parametrize(
    "name",
    [
        *("click_weight", "reconstruction_weight"),
        *(f"{p}_regularisation" for p in ("user", "item", "item_bias", "context", "network")),
    ],
)
def test_any_allowed_weight_gives_finite_vectors(name, extreme):
    given = {name: extreme, "pretraining_epochs": 1, "iterations": 4}
    head = train("tcf", site(True, True), **given).snapshot.rating
    assert np.isfinite(head.users.vectors @ head.items.vectors.T).all()
