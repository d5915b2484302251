import random
from itertools import pairwise

import numpy as np
import pytest
from scipy import sparse

from braid.model.entries import EXACT
from braid.model.papers.network import Layer, activations
from braid_trainer.executor import SERIAL
from braid_trainer.models.papers.tcf.autoencoder import (
    Autoencoder,
    CodeTargets,
    TrainingOptions,
    corrupted,
    gradients,
)
from braid_trainer.models.papers.tcf.fit import coclick_matrix
from braid_trainer.models.papers.tcf.model import Model, Weights
from braid_trainer.training_set import TrainingSet
from tests.trainer.library import subject
from tests.trainer.models.numerical import numerical_gradient, ridge
from tests.trainer.models.planted import catalogue, separation, serve, shelf, train

FACTORS = 3
ITEM_BIAS_AXIS = FACTORS
USER_BIAS_AXIS = FACTORS + 1
USERS = 120
ITEMS = 56
RATED_ITEMS = 40
ALL_ITEMS = np.arange(ITEMS, dtype=np.int32)
WEIGHTS = Weights(user=2, item=3, user_bias=4, item_bias=5, click=0.3, context=0.7)


def site(text=False, clicks=False, low=1, high=5):
    """Users rate their own subject high and the rest low. Only the first items have ratings."""
    ledger = catalogue(ITEMS, text)
    rng = random.Random(0)
    for user in range(USERS):
        rated = {*rng.sample(range(RATED_ITEMS), 6), *rng.sample(shelf(user, RATED_ITEMS), 3)}
        for item in rated:
            rating = high if subject(item) == subject(user) else low
            ledger.event(user, item, "rating", rating=rating)
        if clicks:
            for item in rng.sample(shelf(user, ITEMS), 7):
                ledger.event(user, item)
    return ledger


@pytest.fixture(scope="module")
def model():
    data = TrainingSet.of(site(clicks=True).training_data())
    coclicks = coclick_matrix(data, SERIAL)
    return Model.start(data, WEIGHTS, None, coclicks, FACTORS, seed=0).sweep(SERIAL)


def dense(matrix):
    return matrix.rows.csr(ITEMS).toarray()


def objective(model):
    """Return the paper's Eq. 23 without text, computed with dense matrices."""
    ratings = dense(model.ratings)
    pmi = dense(model.coclicks)
    observed = ratings[ratings > 0]
    users = model.users.astype(float)
    items = model.items.astype(float)
    contexts = model.contexts.astype(float)

    # The users' vectors are in the ratings' own units.
    total = np.sum((ratings > 0) * (ratings - users @ items.T) ** 2)
    total += WEIGHTS.user * np.sum(users[:, :FACTORS] ** 2)
    total += WEIGHTS.user_bias * np.sum((users[:, USER_BIAS_AXIS] - observed.mean()) ** 2)
    total /= observed.var()

    total += WEIGHTS.item * np.sum(items[:, :FACTORS] ** 2)
    total += WEIGHTS.item_bias * np.sum(items[:, ITEM_BIAS_AXIS] ** 2)
    total += WEIGHTS.click * np.sum((pmi > 0) * (pmi - items @ contexts.T) ** 2)
    total += WEIGHTS.context * np.sum(contexts[:, :-1] ** 2)
    total += WEIGHTS.click * np.sum(contexts[:, -1] ** 2)
    return total / 2


def test_users_equal_the_dense_solution(model):
    ratings = dense(model.ratings)
    observed = ratings[ratings > 0]
    design = np.delete(model.items, ITEM_BIAS_AXIS, axis=1)
    precision = [WEIGHTS.user] * FACTORS + [WEIGHTS.user_bias]
    prior_mean = [0] * FACTORS + [observed.mean()]

    for user, vector in enumerate(model.with_users(SERIAL, EXACT).users):
        targets = ratings[user] - observed.std() * model.items[:, ITEM_BIAS_AXIS]
        solution = ridge(design, targets, ratings[user] > 0, precision, prior_mean)
        expected = np.insert(solution, ITEM_BIAS_AXIS, observed.std())
        assert vector == pytest.approx(expected, abs=1e-4)


def test_items_equal_the_dense_solution(model):
    ratings = dense(model.ratings)
    pmi = dense(model.coclicks)
    table = np.vstack([model.users, model.contexts])
    precision = [WEIGHTS.item] * FACTORS + [WEIGHTS.item_bias]

    for item, vector in enumerate(model.with_items(SERIAL, EXACT).items):
        targets = np.append(ratings[:, item], pmi[item]) - table[:, -1]
        rating_weights = (ratings[:, item] > 0) / ratings[ratings > 0].var()
        weights = np.append(rating_weights, WEIGHTS.click * (pmi[item] > 0))
        solution = ridge(table[:, :-1], targets, weights, precision, 0)
        assert vector == pytest.approx(np.append(solution, 1), abs=1e-4)


def test_contexts_equal_the_dense_solution(model):
    pmi = dense(model.coclicks)
    design = np.delete(model.items, ITEM_BIAS_AXIS, axis=1)
    precision = [WEIGHTS.context] * FACTORS + [WEIGHTS.click]

    for context, vector in enumerate(model.with_contexts(SERIAL, EXACT).contexts):
        targets = pmi[:, context]
        solution = ridge(design, targets, WEIGHTS.click * (targets > 0), precision, 0)
        assert vector == pytest.approx(np.insert(solution, ITEM_BIAS_AXIS, 0), abs=1e-4)


def test_no_least_squares_update_raises_the_objective(model):
    losses = [objective(model)]
    for block in ["users", "contexts", "items"] * 8:
        model = getattr(model, f"with_{block}")(SERIAL)
        losses.append(objective(model))

    assert np.diff(losses).max() < 1e-6 * losses[0]
    assert losses[-1] < 0.9 * losses[0]


@pytest.mark.parametrize("widths", [(6, 3, 6), (6, 4, 3, 4, 6), (6, 5, 4, 3, 4, 5, 6)], ids=str)
@pytest.mark.parametrize("input_type", [np.array, sparse.csr_array])
def test_back_propagation_matches_finite_differences(widths, input_type):
    normal = np.random.default_rng(0).standard_normal
    code_depth = len(widths) // 2
    linear_depths = (code_depth, len(widths) - 1)
    layers = [
        Layer(normal((fan_in, fan_out)) / 2, normal(fan_out), squashed=depth not in linear_depths)
        for depth, (fan_in, fan_out) in enumerate(pairwise(widths), 1)
    ]
    clean = np.maximum(normal((5, 6)), 0)
    noisy = clean * (normal((5, 6)) > -0.5)
    targets = CodeTargets(vectors=normal((5, 3)), precision=normal((5, 3)) ** 2)
    options = TrainingOptions(1.7, weight_decay=0.2, corruption=0, learning_rate=0)

    def loss(layers):
        outputs = noisy
        total = 0
        for depth, (weights, bias, squashed) in enumerate(layers, 1):
            outputs = outputs @ weights + bias
            outputs = np.tanh(outputs) if squashed else outputs
            total += options.weight_decay * (np.sum(weights**2) + np.sum(bias**2))
            if depth == code_depth:
                total += np.sum(targets.precision * (outputs - targets.vectors) ** 2) / len(clean)
        total += options.reconstruction_weight * np.sum((outputs - clean) ** 2) / len(clean)
        return total / 2

    def expected(index, field):
        def loss_with(values):
            changed = layers[index]._replace(**{field: values})
            return loss([*layers[:index], changed, *layers[index + 1 :]])

        return numerical_gradient(loss_with, getattr(layers[index], field))

    found = iter(gradients(layers, input_type(noisy), input_type(clean), targets, options))
    for index in range(len(layers)):
        for field in ("weights", "bias"):
            assert next(found) == pytest.approx(expected(index, field), abs=1e-6)


def test_corruption_masks_a_share_and_keeps_the_mean():
    clean = sparse.csr_array(np.ones((100, 100), np.float32))
    noisy = corrupted(clean, 0.3, np.random.default_rng(0)).toarray()

    assert np.mean(noisy == 0) == pytest.approx(0.3, abs=0.02)
    assert noisy.mean() == pytest.approx(1, abs=0.02)
    assert clean.min() == 1


def test_pretraining_restores_masked_words_and_rescaling_keeps_that():
    four_texts = np.repeat(np.eye(4, dtype=np.float32), 9, axis=1) / 3
    clean = np.tile(four_texts, (50, 1))
    noisy = corrupted(clean, 0.3, np.random.default_rng(1))
    options = TrainingOptions(1, weight_decay=0, corruption=0.3, learning_rate=0.01)

    pretrained = Autoencoder.pretrained(clean, [12, 4], options, 20, 0, lambda fraction: None)
    restored = activations(pretrained.layers, noisy)[-1]
    assert np.sum((restored - clean) ** 2) < 0.2 * np.sum((noisy - clean) ** 2)

    rescaled = pretrained.rescaled(clean, np.full(4, 0.05))
    assert activations(rescaled.layers, noisy)[-1] == pytest.approx(restored, abs=1e-4)
    assert activations(rescaled.encoder, clean)[-1].std() == pytest.approx(0.05, rel=0.02)


@pytest.mark.parametrize(
    ("source", "model", "ablation"), [("text", "cdl", "emb-mf"), ("clicks", "emb-mf", "cdl")]
)
def test_a_planted_source_places_items_that_have_no_ratings(source, model, ablation):
    ledger = site(**{source: True})

    def accuracy(name):
        return separation(serve(ledger, train(name, ledger)), range(40), range(RATED_ITEMS, ITEMS))

    assert accuracy(model) > 0.9
    assert accuracy(ablation) == pytest.approx(0.5, abs=0.1)


def test_new_items_are_folded_in_by_their_clicks_alone():
    ledger = site(clicks=True)
    recommender = serve(ledger, train("tcf", ledger))

    new_items = range(ITEMS, ITEMS + 8)
    for item in new_items:
        for user in shelf(item, USERS)[-6:]:
            ledger.event(user, item)
    recommender.apply(ledger.changes())

    assert separation(recommender, range(40), new_items) > 0.9


def test_an_item_that_is_folded_in_again_keeps_its_trained_scores():
    ledger = site(text=True, clicks=True)
    recommender = serve(ledger, train("tcf", ledger, iterations=30))
    trained = recommender.estimates(0, ALL_ITEMS)[0]

    for item in range(ITEMS):
        ledger.item(item, title="!")  # This change adds no word.
    recommender.apply(ledger.changes())

    folded_in = recommender.estimates(0, ALL_ITEMS)[0]
    assert not np.array_equal(folded_in, trained)
    assert folded_in == pytest.approx(trained, abs=0.05)


def test_predictions_follow_the_scale_of_the_ratings():
    def predictions(low, high):
        ledger = site(text=True, clicks=True, low=low, high=high)
        return serve(ledger, train("tcf", ledger)).estimates(0, ALL_ITEMS)[1]

    assert (predictions(1, 5) - 1) * 25 == pytest.approx(predictions(0, 100), abs=0.5)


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
    "setting",
    [
        "click_weight",
        "reconstruction_weight",
        "user_regularisation",
        "item_regularisation",
        "item_bias_regularisation",
        "context_regularisation",
        "network_regularisation",
    ],
)
def test_any_allowed_weight_gives_finite_vectors(setting, extreme):
    given = {setting: extreme, "pretraining_epochs": 1, "iterations": 4}
    head = train("tcf", site(text=True, clicks=True), **given).snapshot.rating
    assert np.isfinite(head.users.vectors @ head.items.vectors.T).all()
