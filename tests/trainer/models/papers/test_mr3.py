import random
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.special import log_softmax

from braid.arrays import CSRMatrix
from braid.changes import Review
from braid.errors import InvalidError
from braid_trainer import models
from braid_trainer.executor import SERIAL
from braid_trainer.models.contract import Run
from braid_trainer.models.papers.mr3.lbfgs import minimise
from braid_trainer.models.papers.mr3.model import Model
from braid_trainer.models.papers.mr3.objective import Implicit, Objective, Weights
from braid_trainer.models.papers.mr3.reviews import TERM_SMOOTHING, Reviews
from braid_trainer.models.papers.mr3.social import Social, pagerank, reputations
from braid_trainer.training_set import TrainingSet
from tests.trainer.library import library, subject, words
from tests.trainer.models.numerical import numerical_gradient
from tests.trainer.models.planted import catalogue, separation, serve, shelf, train

USERS = 6
ITEMS = 5
TERMS = 7
FACTORS = 3
MAX_SHARPNESS = 10
WEIGHTS = Weights(factors=0.7, user_bias=1.1, item_bias=1.3, implicit=0.9, reviews=0.2, trust=1.7)

_random = np.random.default_rng(0)
RATINGS = _random.integers(1, 6, (USERS, ITEMS)) * (_random.random((USERS, ITEMS)) < 0.7)
RATINGS[0] = [0, 4, 0, 0, 0]  # This user has one rating, and the next has none.
RATINGS[1] = 0
TRUST = (_random.random((USERS, USERS)) < 0.5) & ~np.eye(USERS, dtype=bool)
TRUST[5] = False
WORDS = _random.poisson(1, (ITEMS, TERMS))


def csr(matrix):
    return CSRMatrix.of(sparse.csr_array(matrix))


def small_model(implicit=None, factors=FACTORS):
    objective = Objective(
        ratings=csr(RATINGS),
        item_count=ITEMS,
        factors=factors,
        weights=WEIGHTS,
        reputations=reputations(csr(TRUST)),
        implicit=implicit,
        social=Social.of(csr(TRUST), csr(RATINGS), ITEMS, with_trust_values=True),
        max_sharpness=MAX_SHARPNESS,
    )
    reviews = Reviews.start(range(TERMS), csr(WORDS), factors, seed=0)
    return Model.start(objective, reviews, mean=0, deviation=1, seed=0)


def papers_loss(model, point):
    """Return Eq. 13, computed one entry at a time, without the words' probabilities in topics."""
    objective = model.objective
    factors = objective.factors
    parameters = objective.split(point)
    p = parameters.users[:, :factors]
    q = parameters.items[:, :factors]
    y = parameters.implicit[:, :factors]
    h = parameters.social[:factors, :factors]
    user_bias = parameters.users[:, factors]
    item_bias = parameters.items[:, factors + 1]

    loss = WEIGHTS.factors * sum(np.sum(part**2) for part in (p, q, h))
    loss += WEIGHTS.implicit * np.sum(y**2)
    loss += WEIGHTS.user_bias * user_bias @ user_bias + WEIGHTS.item_bias * item_bias @ item_bias

    for user, item in np.argwhere(RATINGS):
        vector = p[user]
        if implicit := objective.implicit:
            rated = np.flatnonzero(RATINGS[user])
            if implicit.fism:
                rated = rated[rated != item]
            if len(rated):
                vector = vector + y[rated].sum(axis=0) / len(rated) ** implicit.exponent
        error = RATINGS[user, item] - user_bias[user] - item_bias[item] - vector @ q[item]
        loss += objective.reputations[user] * error**2

    for truster, trustee in np.argwhere(TRUST):
        if norms := np.linalg.norm(RATINGS[truster]) * np.linalg.norm(RATINGS[trustee]):
            in_degree = TRUST[:, trustee].sum()
            trust_value = np.sqrt(in_degree / (TRUST[truster].sum() + in_degree))
            similarity = RATINGS[truster] @ RATINGS[trustee] / norms
            loss += WEIGHTS.trust * trust_value * (similarity - p[truster] @ h @ p[trustee]) ** 2

    kappa = MAX_SHARPNESS / (1 + np.exp(-parameters.sharpness[0, 0]))
    log_mixtures = log_softmax(kappa * q, axis=1)
    return loss - WEIGHTS.reviews * np.sum(model.reviews.topic_counts * log_mixtures)


@pytest.mark.parametrize(
    ("implicit", "factors"),
    [(None, FACTORS), (Implicit(0.5, False), FACTORS), (Implicit(0.8, True), FACTORS), (None, 15)],
)
def test_the_gradient_is_that_of_the_papers_objective(implicit, factors):
    model = small_model(implicit, factors)
    is_free = model.objective.preconditioner(model.point, model.reviews) > 0
    assert [part.sum() for part in model.objective.split(is_free)] == [
        USERS * (factors + 1),
        ITEMS * (factors + 1),
        ITEMS * factors if implicit else 0,
        factors**2,
        1,
    ]
    noise = np.random.default_rng(1).standard_normal(is_free.shape, np.float32)
    point = model.point + is_free * noise / 3

    def loss_at(free_values):
        moved = point.astype(np.float64)
        moved[is_free] = free_values
        return papers_loss(model, moved)

    loss, gradient = model.objective.evaluate(point, model.reviews)
    assert loss == pytest.approx(loss_at(point[is_free]), rel=1e-5)
    expected = numerical_gradient(loss_at, point[is_free])
    assert gradient[is_free] == pytest.approx(expected, rel=1e-3, abs=1e-3)


def test_words_are_assigned_by_theta_times_phi_and_phi_follows_from_the_counts():
    reviews = small_model().reviews
    mixtures = np.random.default_rng(1).dirichlet(np.ones(FACTORS), ITEMS).astype(np.float32)

    after = reviews.reassigned(mixtures)

    counts = mixtures[:, None] * reviews.table  # The axes are items, terms and topics.
    counts *= WORDS[:, :, None] / counts.sum(axis=2, keepdims=True)
    term_counts = counts.sum(axis=0) + TERM_SMOOTHING
    assert after.topic_counts == pytest.approx(counts.sum(axis=1), abs=1e-5)
    assert after.table == pytest.approx(term_counts / term_counts.sum(axis=0), abs=1e-5)


def test_no_sweep_raises_the_objective():
    def full_loss(model):
        objective = model.objective
        table = model.reviews.table
        mixtures = np.exp(objective.log_mixtures(objective.split(model.point))).T
        log_likelihood = np.sum(WORDS * np.log(mixtures @ table.T))
        log_likelihood += TERM_SMOOTHING * np.log(table).sum()
        loss_without_reviews, _ = objective.evaluate(model.point, None)
        return loss_without_reviews - WEIGHTS.reviews * log_likelihood

    model = small_model(Implicit(0.5, False))
    losses = []
    for _ in range(12):
        losses.append(full_loss(model))
        model = model.sweep()

    assert np.all(np.diff(losses) < 1e-4)
    assert losses[-1] < losses[0] / 2


def test_lbfgs_reaches_the_least_squares_solution_and_leaves_fixed_parameters_alone():
    design = np.random.default_rng(0).standard_normal((20, 5), np.float32)
    start = np.float32([[0, 0, 0, 0, 2]])
    preconditioner = np.float32([[1, 1, 1, 1, 0]])

    def squared_error(point):
        errors = design @ point[0] - 1
        return float(errors @ errors), 2 * (errors @ design)[None]

    [found] = minimise(squared_error, start, preconditioner, 30)

    best = np.linalg.lstsq(design[:, :4], 1 - 2 * design[:, 4])[0]
    assert found == pytest.approx([*best, 2], abs=2e-3)


def test_pagerank_is_the_stationary_distribution():
    transitions = np.where(TRUST.any(axis=1)[:, None], TRUST, 1.0)
    transitions /= transitions.sum(axis=1)[:, None]
    exact = np.linalg.solve(np.eye(USERS) - 0.85 * transitions.T, np.full(USERS, 0.15 / USERS))
    assert pagerank(csr(TRUST)) == pytest.approx(exact, abs=1e-5)


def test_reputation_falls_with_rank_and_is_equal_for_ties():
    all_trust_the_first = np.zeros((4, 4))
    all_trust_the_first[1:, 0] = 1
    tied = 1 / (1 + np.log(3))
    assert reputations(csr(all_trust_the_first)) == pytest.approx([1, tied, tied, tied])


def rated_catalogue(item_count, user_count, liked, disliked):
    """Each user gives 5 stars to some items of their subject, and 1 to some of the rest."""
    ledger = catalogue(item_count)
    rng = random.Random(0)
    for user in range(user_count):
        others = [item for item in range(item_count) if subject(item) != subject(user)]
        for item in rng.sample(shelf(user, item_count), liked):
            ledger.event(user, item, "rating", rating=5)
        for item in rng.sample(others, disliked):
            ledger.event(user, item, "rating", rating=1)
    return ledger


def test_reviews_help_where_ratings_are_few():
    ledger = rated_catalogue(item_count=400, user_count=80, liked=4, disliked=4)
    records = ledger.training_data()
    rng = random.Random(0)
    reviews = [
        Review(user, item, time, words(subject(item), rng, 30))
        for user, item, time in records.events[["user", "item", "time"]].tolist()
    ]
    data = TrainingSet.of(replace(records, reviews=reviews))

    def accuracy(model, **given):
        fitted = models.fit(model, data, models.parse_settings(model, given), Run(SERIAL, None))
        return separation(serve(ledger, fitted), range(80), np.unique(records.events["item"]))

    assert accuracy("hft", review_weight=0.3) > max(0.85, accuracy("pmf") + 0.15)


def test_trust_helps_users_with_few_ratings():
    ledger = rated_catalogue(item_count=16, user_count=80, liked=4, disliked=6)
    quiet_users = range(80, 120)
    for user in quiet_users:
        ledger.event(user, subject(user), "rating", rating=3)
    rng = random.Random(0)
    for user in range(120):
        ledger.trusts(user, rng.sample(shelf(user, 80), 8))

    def accuracy(model, **given):
        return separation(serve(ledger, train(model, ledger, **given)), quiet_users, range(16))

    assert accuracy("esmf", trust_weight=30) > max(0.8, accuracy("pmf") + 0.15)


@pytest.mark.parametrize("form", ["svd++", "fism"])
def test_what_a_user_chose_to_rate_helps_where_the_ratings_say_nothing(form):
    ledger = rated_catalogue(item_count=40, user_count=200, liked=8, disliked=4)
    neutral_users = range(200, 240)
    for user in neutral_users:
        for item in shelf(user, 20):
            ledger.event(user, item, "rating", rating=3.7)

    def accuracy(model, **given):
        recommender = serve(ledger, train(model, ledger, **given))
        return separation(recommender, neutral_users, range(20, 40))

    assert accuracy("svd++", implicit_form=form) > max(0.85, accuracy("pmf") + 0.15)


@pytest.mark.parametrize("model", ["pmf", "svd++"])
def test_a_new_user_gets_the_scores_of_a_trained_user_with_the_same_ratings(model):
    ledger = library()
    fitted = train(model, ledger, iterations=30)
    trained_user = 0
    new_user = 500
    for (user, item, time, _), (rating, _) in list(ledger.events.items()):
        if user == trained_user:
            ledger.event(new_user, item, "rating", time, rating)

    recommender = serve(ledger, fitted)
    items = np.arange(60, dtype=np.int32)
    expected = recommender.estimates(trained_user, items)[0]
    assert recommender.estimates(new_user, items)[0] == pytest.approx(expected, abs=0.01)


def test_missing_sources_are_switched_off_and_noted():
    ledger = rated_catalogue(item_count=40, user_count=40, liked=4, disliked=4)
    mr3 = train("mr3", ledger)
    pmf = train("pmf", ledger)

    topics_note, trust_note = mr3.notes
    assert "topics" in topics_note
    assert "trust" in trust_note
    assert np.array_equal(mr3.snapshot.rating.items.vectors, pmf.snapshot.rating.items.vectors)


def test_a_preset_refuses_the_settings_of_a_term_that_it_lacks():
    with pytest.raises(InvalidError, match="hft has no such setting"):
        models.parse_settings("hft", {"trust_weight": 1})
