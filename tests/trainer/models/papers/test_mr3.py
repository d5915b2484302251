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
from braid_trainer.models.papers.mr3.descent import descend
from braid_trainer.models.papers.mr3.model import Model
from braid_trainer.models.papers.mr3.objective import Implicit, Objective, Weights
from braid_trainer.models.papers.mr3.reviews import TERM_SMOOTHING, Reviews
from braid_trainer.models.papers.mr3.social import Social, pagerank, reputations
from braid_trainer.training_set import TrainingSet
from tests.trainer.library import library, subject, words
from tests.trainer.models.numerical import slope
from tests.trainer.models.planted import catalogue, separation, serve, shelf, train

USERS, ITEMS, TERMS, SIZE = 6, 5, 7, 3
WEIGHTS = Weights(0.7, 1.1, 1.3, implicit=0.9, reviews=0.2, trust=1.7)

_random = np.random.default_rng(0)
RATINGS = _random.integers(1, 6, (USERS, ITEMS)) * (_random.random((USERS, ITEMS)) < 0.7)
RATINGS[0], RATINGS[1] = [0, 4, 0, 0, 0], 0  # one rating, and none
TRUST = (_random.random((USERS, USERS)) < 0.5) & ~np.eye(USERS, dtype=bool)
TRUST[5] = False
WORDS = _random.poisson(1, (ITEMS, TERMS))


def rows(matrix):
    return CSRMatrix.of(sparse.csr_array(matrix))


def small_model(implicit=None, size=SIZE):
    social = Social.of(rows(TRUST), rows(RATINGS), ITEMS, valued=True)
    weights = reputations(rows(TRUST))
    objective = Objective(rows(RATINGS), ITEMS, size, WEIGHTS, weights, implicit, social, 10)
    return Model.start(objective, Reviews.start(range(TERMS), rows(WORDS), size, 0), 0, 1, 0)


def printed_loss(model, point):
    """Eq. 13, one entry at a time, without the words' chances within their topics."""
    objective, size = model.objective, model.objective.size
    at, form = objective.split(point), objective.implicit
    p, q, y, h = (
        at.users[:, :size],
        at.items[:, :size],
        at.implicit[:, :size],
        at.social[:size, :size],
    )
    user_bias, item_bias = at.users[:, size], at.items[:, size + 1]
    loss = WEIGHTS.factors * sum(np.sum(part**2) for part in (p, q, h))
    loss += WEIGHTS.implicit * np.sum(y**2)
    loss += WEIGHTS.user_bias * user_bias @ user_bias + WEIGHTS.item_bias * item_bias @ item_bias
    for u, i in np.argwhere(RATINGS):
        rated = [j for j in np.flatnonzero(RATINGS[u]) if form and not (form.fism and j == i)]
        taste = p[u] + (y[rated].sum(axis=0) / len(rated) ** form.exponent if rated else 0)
        error = RATINGS[u, i] - user_bias[u] - item_bias[i] - taste @ q[i]
        loss += objective.reputations[u] * error**2
    for u, v in np.argwhere(TRUST):
        if norms := np.linalg.norm(RATINGS[u]) * np.linalg.norm(RATINGS[v]):
            value = np.sqrt(TRUST[:, v].sum() / (TRUST[u].sum() + TRUST[:, v].sum()))
            loss += WEIGHTS.trust * value * (RATINGS[u] @ RATINGS[v] / norms - p[u] @ h @ p[v]) ** 2
    kappa = 10 / (1 + np.exp(-at.sharpness[0, 0]))
    return loss - WEIGHTS.reviews * np.sum(model.reviews.counts * log_softmax(kappa * q, axis=1))


@pytest.mark.parametrize(
    ("implicit", "size"),
    [(None, SIZE), (Implicit(0.5, False), SIZE), (Implicit(0.8, True), SIZE), (None, 15)],
)
def test_the_gradient_is_that_of_the_papers_objective(implicit, size):
    model = small_model(implicit, size)
    free = model.objective.ease(model.point, model.reviews) > 0
    parts = model.objective.split(free)
    assert [part.sum() for part in parts] == [
        *(USERS * (size + 1), ITEMS * (size + 1), ITEMS * size * bool(implicit), size**2, 1)
    ]
    point = model.point + free * np.random.default_rng(1).standard_normal(free.shape, "f4") / 3

    def loss_at(values):
        moved = point.astype(np.float64)
        moved[free] = values
        return printed_loss(model, moved)

    loss, gradient = model.objective.evaluate(point, model.reviews)
    assert loss == pytest.approx(loss_at(point[free]), rel=1e-5)
    assert gradient[free] == pytest.approx(slope(loss_at, point[free]), rel=1e-3, abs=1e-3)


def test_words_are_shared_out_by_theta_times_phi_and_phi_follows_from_the_counts():
    reviews, mixtures = small_model().reviews, _random.dirichlet(np.ones(SIZE), ITEMS).astype("f4")
    shares = mixtures[:, None] * reviews.table
    shares *= WORDS[:, :, None] / shares.sum(axis=2, keepdims=True)
    tallies, after = shares.sum(axis=0) + TERM_SMOOTHING, reviews.reassigned(mixtures)
    assert after.counts == pytest.approx(shares.sum(axis=1), abs=1e-5)
    assert after.table == pytest.approx(tallies / tallies.sum(axis=0), abs=1e-5)


def test_no_pass_raises_the_objective():
    model, losses = small_model(Implicit(0.5, False)), []
    for _ in range(12):
        table, at = model.reviews.table, model.objective.split(model.point)
        chances = np.exp(model.objective.log_mixtures(at)).T @ table.T
        likelihood = np.sum(WORDS * np.log(chances)) + TERM_SMOOTHING * np.log(table).sum()
        losses.append(model.objective.evaluate(model.point, None)[0] - WEIGHTS.reviews * likelihood)
        model = model.swept()
    assert np.all(np.diff(losses) < 1e-4)
    assert losses[-1] < losses[0] / 2


def test_descent_reaches_the_dense_solution_and_leaves_fixed_parameters():
    design = np.random.default_rng(0).standard_normal((20, 5), np.float32)
    start, ease = np.float32([[0, 0, 0, 0, 2]]), np.float32([[1, 1, 1, 1, 0]])

    def squares(point):
        misses = design @ point[0] - 1
        return float(misses @ misses), 2 * (misses @ design)[None]

    best = np.linalg.lstsq(design[:, :4], 1 - 2 * design[:, 4])[0]
    assert descend(squares, start, ease, 30)[0] == pytest.approx([*best, 2], abs=2e-3)


def test_pagerank_is_the_stationary_distribution():
    moves = np.where(TRUST.any(axis=1)[:, None], TRUST, 1.0)
    moves /= moves.sum(axis=1)[:, None]
    exact = np.linalg.solve(np.eye(USERS) - 0.85 * moves.T, np.full(USERS, 0.15 / USERS))
    assert pagerank(rows(TRUST)) == pytest.approx(exact, abs=1e-5)


def test_reputation_falls_with_rank_and_equals_share_one():
    star = np.zeros((4, 4))
    star[1:, 0] = 1
    assert reputations(rows(star)) == pytest.approx([1, *[1 / (1 + np.log(3))] * 3])


def rate(ledger, users, items, own, others):
    """Each user loves some items of their subject and hates some of the rest."""
    chance = random.Random(0)
    for user in users:
        rest = [item for item in range(items) if subject(item) != subject(user)]
        for item in chance.sample(shelf(user, items), own):
            ledger.event(user, item, "rating", rating=5)
        for item in chance.sample(rest, others):
            ledger.event(user, item, "rating", rating=1)
    return ledger


def test_reviews_help_where_ratings_are_few():
    ledger, chance = rate(catalogue(400), range(80), 400, 4, 4), random.Random(0)
    records = ledger.training_data()
    events = records.events[["user", "item", "time"]].tolist()
    records = replace(
        records, reviews=[Review(*e, words(subject(e[1]), chance, 30)) for e in events]
    )
    data, found = TrainingSet.of(records), {}
    for model, given in (("pmf", {}), ("hft", {"review_weight": 0.3})):
        fitted = models.fit(model, data, models.parse_settings(model, given), Run(SERIAL, None))
        found[model] = separation(
            serve(ledger, fitted), range(80), np.unique(records.events["item"])
        )
    assert found["hft"] > max(0.85, found["pmf"] + 0.15)


def test_trust_helps_users_with_few_ratings():
    ledger, chance, quiet = (
        rate(catalogue(16), range(80), 16, 4, 6),
        random.Random(0),
        range(80, 120),
    )
    for user in quiet:
        ledger.event(user, subject(user), "rating", rating=3)
    for user in range(120):
        ledger.trusts(user, chance.sample(shelf(user, 80), 8))
    without, trusting = (
        separation(serve(ledger, train(model, ledger, **given)), quiet, range(16))
        for model, given in (("pmf", {}), ("esmf", {"trust_weight": 30}))
    )
    assert trusting > max(0.8, without + 0.15)


@pytest.mark.parametrize("form", ["svd++", "fism"])
def test_what_a_user_chose_to_rate_helps_where_the_ratings_say_nothing(form):
    ledger, neutral = rate(catalogue(40), range(200), 40, 8, 4), range(200, 240)
    for user in neutral:
        for item in shelf(user, 20):
            ledger.event(user, item, "rating", rating=3.7)
    without, implicit = (
        separation(serve(ledger, train(model, ledger, **given)), neutral, range(20, 40))
        for model, given in (("pmf", {}), ("svd++", {"implicit_form": form}))
    )
    assert implicit > max(0.85, without + 0.15)


@pytest.mark.parametrize("model", ["pmf", "svd++"])
def test_a_live_user_gets_the_vector_that_training_gives_their_twin(model):
    ledger = library()
    fitted = train(model, ledger, iterations=30)
    for (user, item, time, _), (rating, _) in list(ledger.events.items()):
        if user == 0:
            ledger.event(500, item, "rating", time, rating)
    recommender, items = serve(ledger, fitted), np.arange(60, dtype=np.int32)
    trained, live = (recommender.estimates(user, items)[0] for user in (0, 500))
    assert live == pytest.approx(trained, abs=0.01)


def test_a_missing_source_is_switched_off_and_the_report_says_so():
    ledger = rate(catalogue(40), range(40), 40, 4, 4)
    whole, plain = train("mr3", ledger), train("pmf", ledger)
    assert [("topics" in note, "trust" in note) for note in whole.notes] == [(1, 0), (0, 1)]
    assert np.array_equal(whole.snapshot.rating.items.vectors, plain.snapshot.rating.items.vectors)


def test_a_preset_refuses_the_settings_of_a_term_that_it_lacks():
    with pytest.raises(InvalidError, match="hft has no such setting"):
        models.parse_settings("hft", {"trust_weight": 1})
