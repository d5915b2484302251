import random
from dataclasses import replace

import numpy as np
import pytest

from braid.errors import InvalidError
from braid.model.entries import EXACT
from braid_trainer.executor import SERIAL
from braid_trainer.models import parse_settings
from braid_trainer.models.contract import Run
from braid_trainer.models.papers.rctr.links import Links
from braid_trainer.models.papers.rctr.model import Feedback, Model, Weights
from braid_trainer.models.papers.rctr.text import TERM_SMOOTHING, Text
from braid_trainer.models.papers.terms import choose_bag
from braid_trainer.training_set import TrainingSet
from tests.trainer.library import WORDS, subject
from tests.trainer.models.numerical import numerical_gradient, ridge
from tests.trainer.models.planted import catalogue, separation, serve, shelf, train

ITEMS = 16
WARM_ITEMS = 12
USERS = 12
FACTORS = 3
WEIGHTS = Weights(unseen=0.1, user=0.4, item=2, link=1.5)


def with_clicks(ledger, users, items, per_user):
    """Let each user click on some of the first `items` that are of their own subject."""
    rng = random.Random(0)
    for user in range(users):
        for item in rng.sample(shelf(user, items), per_user):
            ledger.event(user, item)
    return ledger


def small_site():
    return with_clicks(catalogue(ITEMS, text=True, links=True), USERS, WARM_ITEMS, per_user=2)


DATA = TrainingSet.of(small_site().training_data())
CLICKED = DATA.users("interest").csr(ITEMS).toarray()
CONFIDENCE = np.where(CLICKED, 1, WEIGHTS.unseen) * CLICKED.any(axis=0)


def untrained(with_text=True, with_links=True, weights=WEIGHTS, **given):
    given = {"link_regularisation": 0.05, "relation_regularisation": 3} | given
    settings = parse_settings("rctr", given)
    bag = choose_bag(DATA, ("words",), 100)
    text = Text.from_lda(bag, bag.count(DATA.items), FACTORS, settings, Run(SERIAL, None))
    links = Links.start(DATA.items("links"), FACTORS, settings)
    return Model.start(
        Feedback.of(DATA),
        weights,
        text if with_text else None,
        links if with_links else None,
        ITEMS,
        FACTORS,
        seed=0,
    )


def objective(model):
    """Return minus the paper's Eq. 4, computed with dense matrices."""
    weights = model.weights
    users = model.users.astype(float)
    items = model.items.astype(float)
    prior_means = model.text.mixtures if model.text else 0
    total = np.sum(CONFIDENCE * (CLICKED - users @ items.T) ** 2) / 2
    total += weights.user * np.sum(users**2) / 2
    total += weights.item * np.sum((items - prior_means) ** 2) / 2

    if text := model.text:
        mixtures = text.mixtures.astype(float)
        table = text.topics.table.astype(float)
        total -= np.sum(text.by_item.csr(len(table)).toarray() * np.log(mixtures @ table.T))
        total -= text.topics.smoothing * np.log(mixtures).sum()
        total -= TERM_SMOOTHING * np.log(table).sum()

    if links := model.links:
        relations = model.relations.astype(float)
        pairs = np.triu(links.pairs.csr(ITEMS).toarray())
        logits = relations * links.coefficients @ relations.T + links.intercept
        total += weights.link * np.sum(np.abs(pairs) * np.logaddexp(0, -np.sign(pairs) * logits))
        squared_norm = np.sum(links.coefficients.astype(float) ** 2) + links.intercept**2
        total += weights.link * links.regularisation * squared_norm / 2
        if model.relation_offsets is not None:
            total += links.relation_precision * np.sum((relations - items) ** 2) / 2

    return total


def test_users_equal_the_dense_solution():
    model = untrained().sweep(SERIAL).with_users(SERIAL, EXACT)
    for user, vector in enumerate(model.users):
        expected = ridge(model.items, CLICKED[user], CONFIDENCE[user], WEIGHTS.user, 0)
        assert vector == pytest.approx(expected, abs=1e-4)


def test_items_equal_the_dense_solution_and_without_feedback_their_topics():
    model = untrained(with_links=False).sweep(SERIAL).with_items(SERIAL, EXACT)
    mixtures = model.text.mixtures
    for item, vector in enumerate(model.items):
        confidence = CONFIDENCE[:, item]
        expected = ridge(model.users, CLICKED[:, item], confidence, WEIGHTS.item, mixtures[item])
        assert vector == pytest.approx(expected, abs=1e-4)
    assert np.array_equal(model.items[WARM_ITEMS:], mixtures[WARM_ITEMS:])


@pytest.mark.parametrize(
    "variant",
    [
        {},
        {"tied": True},
        {"non_links": 0},
        {"with_links": False},
        {"with_text": False},
        {"with_text": False, "with_links": False},
        {"weights": WEIGHTS._replace(link=300)},  # Here full steps overshoot.
    ],
    ids=str,
)
def test_no_update_raises_the_objective(variant):
    model = untrained(**variant)
    losses = [objective(model)]
    for block in ["links", "users", "items", "relation_offsets", "text"] * 8:
        model = getattr(model, f"with_{block}")(SERIAL)
        losses.append(objective(model))

    assert np.diff(losses).max() < 1e-6 * losses[0]
    assert losses[-1] < losses[0] - 1


@pytest.mark.parametrize("block", ["items", "relation_offsets"])
def test_linked_vectors_converge_to_a_stationary_point(block):
    def largest_gradient(model):
        def loss(values):
            return objective(replace(model, **{block: values}))

        return np.abs(numerical_gradient(loss, getattr(model, block))).max()

    model = untrained().sweep(SERIAL).with_links(SERIAL)
    assert largest_gradient(model) > 0.02

    for _ in range(40):
        model = getattr(model, f"with_{block}")(SERIAL)
    assert largest_gradient(model) < 3e-3


def test_the_link_function_converges_to_a_stationary_point():
    model = untrained().sweep(SERIAL)
    for _ in range(40):
        model = model.with_links(SERIAL)

    def loss(parameters):
        links = replace(model.links, coefficients=parameters[:-1], intercept=parameters[-1])
        return objective(replace(model, links=links))

    parameters = np.append(model.links.coefficients, model.links.intercept)
    assert np.abs(parameters).min() > 0.1
    assert numerical_gradient(loss, parameters) == pytest.approx(0, abs=1e-3)


def test_topics_converge_to_a_stationary_point_on_the_simplex():
    model = untrained(topic_smoothing=1).sweep(SERIAL)
    for _ in range(300):
        model = model.with_text(SERIAL)
    text = model.text

    def loss_of_mixtures(mixtures):
        return objective(replace(model, text=replace(text, mixtures=mixtures)))

    def loss_of_table(table):
        topics = replace(text.topics, table=table)
        return objective(replace(model, text=replace(text, topics=topics)))

    # There, the gradient is the same for all the probabilities that must sum to 1.
    mixture_gradient = numerical_gradient(loss_of_mixtures, text.mixtures, 1e-6)
    table_gradient = numerical_gradient(loss_of_table, text.topics.table, 1e-8)
    assert np.ptp(mixture_gradient, axis=1).max() < 0.01
    assert np.ptp(table_gradient, axis=0).max() < 0.01


def test_a_link_counts_once_and_no_non_link_is_a_link_or_a_loop():
    ledger = catalogue(6)
    ledger.item(0, [0, 1, 2])
    ledger.item(1, [0])
    data = TrainingSet.of(ledger.training_data())

    links = Links.start(data.items("links"), 2, parse_settings("rctr", {"non_links": 20}))

    pairs = links.unique_pairs.csr(6).toarray()
    assert np.argwhere(pairs == 1).tolist() == [[0, 1], [0, 2]]
    assert set(pairs.ravel()) == {1, 0, np.float32(-1 / 20)}
    assert not np.tril(pairs).any()


@pytest.mark.parametrize(
    ("source", "model", "ablation", "given"),
    [
        ("text", "ctr", "wmf", {}),
        ("links", "rctr", "ctr", {}),
        ("links", "rctr", "ctr", {"tied": True}),
    ],
)
def test_a_planted_source_shows_what_feedback_cannot(source, model, ablation, given):
    ledger = with_clicks(catalogue(160, **{source: True}), users=120, items=120, per_user=2)
    with_source = serve(ledger, train(model, ledger, factors=8, **given))
    without_source = serve(ledger, train(ablation, ledger, factors=8))

    warm_items = range(120)
    cold_items = range(120, 160)
    for items in (warm_items, cold_items):
        baseline = separation(without_source, range(40), items)
        assert separation(with_source, range(40), items) > max(0.75, baseline + 0.1)


def test_new_items_are_folded_in_by_their_links_alone():
    ledger = with_clicks(catalogue(80, links=True), users=160, items=80, per_user=5)
    recommender = serve(ledger, train("rctr", ledger, factors=8))

    rng = random.Random(0)
    new_items = range(80, 96)
    for item in new_items:
        ledger.item(item, rng.sample(shelf(item, 80), 2))
    recommender.apply(ledger.changes())

    assert separation(recommender, range(40), new_items) > 0.9


def test_topics_are_the_planted_subjects():
    ledger = with_clicks(catalogue(80, text=True), users=40, items=80, per_user=3)
    items = train("ctr", ledger, factors=4).snapshot.ranking.items

    top_terms = items.prior.describe(8)
    for item in range(4):
        main_topic = items.vectors[item].argmax()
        assert set(top_terms[main_topic]) == set(WORDS[subject(item)].split())


def test_missing_sources_are_switched_off_and_noted():
    ledger = with_clicks(catalogue(16), users=12, items=16, per_user=2)
    rctr = train("rctr", ledger)
    wmf = train("wmf", ledger)

    topics_note, links_note = rctr.notes
    assert "topics" in topics_note
    assert "links" in links_note
    assert wmf.notes == ()
    assert np.array_equal(rctr.snapshot.ranking.items.vectors, wmf.snapshot.ranking.items.vectors)


def test_a_preset_refuses_the_settings_of_a_source_that_it_lacks():
    with pytest.raises(InvalidError, match="ctr has no such setting"):
        parse_settings("ctr", {"link_weight": 1})


@pytest.mark.parametrize("extreme", [1e-6, 1e6])
@pytest.mark.parametrize(
    "setting",
    [
        "link_weight",
        "user_regularisation",
        "item_regularisation",
        "relation_regularisation",
        "link_regularisation",
    ],
)
def test_any_allowed_weight_gives_finite_vectors(setting, extreme):
    head = train("rctr", small_site(), **{setting: extreme}).snapshot.ranking
    assert np.isfinite(head.users.vectors @ head.items.vectors.T).all()
