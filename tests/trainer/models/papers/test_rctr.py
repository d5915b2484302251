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
from tests.trainer.models.numerical import ridge, slope
from tests.trainer.models.planted import catalogue, separation, serve, shelf, train

ITEMS, KNOWN, USERS, SIZE = 16, 12, 12, 3
WEIGHTS = Weights(unseen=0.1, user=0.4, item=2, link=1.5)


def clicking(ledger, users, items, each):
    chance = random.Random(0)
    for user in range(users):
        for item in chance.sample(shelf(user, items), each):
            ledger.event(user, item)
    return ledger


DATA = TrainingSet.of(clicking(catalogue(ITEMS, True, True), USERS, KNOWN, 2).training_data())
LIKED = DATA.users("interest").csr(ITEMS).toarray()
CONFIDENCE = np.where(LIKED, 1, WEIGHTS.unseen) * LIKED.any(axis=0)


def started(text=True, links=True, weights=WEIGHTS, **given):
    given = {"link_regularisation": 0.05, "relation_regularisation": 3} | given
    settings, bag = parse_settings("rctr", given), choose_bag(DATA, ("words",), 100)
    return Model.start(
        Feedback.of(DATA),
        weights,
        Text.start(bag, bag.count(DATA.items), SIZE, settings, Run(SERIAL, None)) if text else None,
        Links.start(DATA.items("links"), SIZE, settings) if links else None,
        (ITEMS, SIZE),
        seed=0,
    )


def objective(model):
    """Minus Eq. 4, with every matrix dense."""
    weights, text, links = model.weights, model.text, model.links
    users, items = model.users.astype(float), model.items.astype(float)
    total = np.sum(CONFIDENCE * (LIKED - users @ items.T) ** 2) / 2
    total += weights.user * np.sum(users**2) / 2
    total += weights.item * np.sum((items - (text.mixtures if text else 0)) ** 2) / 2
    if text:
        mixtures, table = text.mixtures.astype(float), text.topics.table.astype(float)
        total -= np.sum(text.by_item.csr(len(table)).toarray() * np.log(mixtures @ table.T))
        total -= text.topics.smoothing * np.log(mixtures).sum()
        total -= TERM_SMOOTHING * np.log(table).sum()
    if links:
        relations, pairs = model.relations.astype(float), np.triu(links.pairs.csr(ITEMS).toarray())
        logits = relations * links.slopes @ relations.T + links.offset
        total += weights.link * np.sum(np.abs(pairs) * np.logaddexp(0, -np.sign(pairs) * logits))
        lambda_e = weights.link * links.regularisation
        total += lambda_e * (np.sum(links.slopes.astype(float) ** 2) + links.offset**2) / 2
        if model.shifts is not None:
            total += links.stiffness * np.sum((relations - items) ** 2) / 2
    return total


def test_users_are_the_dense_solution():
    model = started().swept(SERIAL).with_users(SERIAL, EXACT)
    for user, row in enumerate(model.users):
        expected = ridge(model.items, LIKED[user], CONFIDENCE[user], WEIGHTS.user, 0)
        assert row == pytest.approx(expected, abs=1e-4)


def test_items_are_the_dense_solution_and_without_feedback_their_topics():
    model = started(links=False).swept(SERIAL).with_items(SERIAL, EXACT)
    for item, (row, topics) in enumerate(zip(model.items, model.text.mixtures, strict=True)):
        expected = ridge(model.users, LIKED[:, item], CONFIDENCE[:, item], WEIGHTS.item, topics)
        assert row == pytest.approx(expected, abs=1e-4)
    assert np.array_equal(model.items[KNOWN:], model.text.mixtures[KNOWN:])


@pytest.mark.parametrize(
    "form",
    [
        {},
        {"tied": True},
        {"non_links": 0},
        {"links": False},
        {"text": False},
        {"text": False, "links": False},
        {"weights": WEIGHTS._replace(link=300)},  # where whole steps overshoot
    ],
    ids=str,
)
def test_no_update_raises_the_objective(form):
    model = started(**form)
    values = [objective(model)]
    for update in ["links", "users", "items", "shifts", "text"] * 8:
        model = getattr(model, f"with_{update}")(SERIAL)
        values.append(objective(model))
    assert np.diff(values).max() < 1e-6 * values[0]
    assert values[-1] < values[0] - 1


@pytest.mark.parametrize("name", ["items", "shifts"])
def test_linked_updates_settle_where_the_objective_is_flat(name):
    model = started().swept(SERIAL).with_links(SERIAL)

    def steepest():
        slopes = slope(lambda x: objective(replace(model, **{name: x})), getattr(model, name))
        return np.abs(slopes).max()

    assert steepest() > 0.02
    for _ in range(40):
        model = getattr(model, f"with_{name}")(SERIAL)
    assert steepest() < 3e-3


def test_the_link_function_settles_where_the_objective_is_flat():
    model = started().swept(SERIAL)
    for _ in range(40):
        model = model.with_links(SERIAL)

    def with_parameters(x):
        return objective(replace(model, links=replace(model.links, slopes=x[:-1], offset=x[-1])))

    parameters = np.append(model.links.slopes, model.links.offset)
    assert np.abs(parameters).min() > 0.1
    assert slope(with_parameters, parameters) == pytest.approx(0, abs=1e-3)


def test_topics_settle_where_no_shift_of_mass_helps():
    model = started(topic_smoothing=1).swept(SERIAL)
    for _ in range(300):
        model = model.with_text(SERIAL)
    text = model.text

    def with_mixtures(x):
        return objective(replace(model, text=replace(text, mixtures=x)))

    def with_table(x):
        return objective(replace(model, text=replace(text, topics=replace(text.topics, table=x))))

    assert np.ptp(slope(with_mixtures, text.mixtures, 1e-6), axis=1).max() < 0.01
    assert np.ptp(slope(with_table, text.topics.table, 1e-8), axis=0).max() < 0.01


def test_a_link_counts_once_and_no_non_link_is_a_link_or_a_loop():
    ledger = catalogue(6)
    ledger.item(0, [0, 1, 2])
    ledger.item(1, [0])
    links = TrainingSet.of(ledger.training_data()).items("links")
    pairs = Links.start(links, 2, parse_settings("rctr", {"non_links": 20})).once.csr(6).toarray()
    assert np.argwhere(pairs == 1).tolist() == [[0, 1], [0, 2]]
    assert set(pairs.ravel()) == {1, 0, np.float32(-1 / 20)}
    assert not np.tril(pairs).any()


@pytest.mark.parametrize(
    ("source", "model", "blind", "given"),
    [
        ("text", "ctr", "wmf", {}),
        ("links", "rctr", "ctr", {}),
        ("links", "rctr", "ctr", {"tied": True}),
    ],
)
def test_a_planted_source_shows_what_feedback_cannot(source, model, blind, given):
    ledger = clicking(catalogue(160, **{source: True}), 120, 120, 2)
    for items in range(120), range(120, 160):  # with feedback, and without
        seeing, guessing = (
            separation(serve(ledger, train(name, ledger, factors=8, **extra)), range(40), items)
            for name, extra in ((model, given), (blind, {}))
        )
        assert seeing > max(0.75, guessing + 0.1)


def test_new_items_are_placed_live_by_their_links_alone():
    ledger, chance = clicking(catalogue(80, links=True), 160, 80, 5), random.Random(0)
    recommender = serve(ledger, train("rctr", ledger, factors=8))
    for item in range(80, 96):
        ledger.item(item, chance.sample(shelf(item, 80), 2))
    recommender.apply(ledger.changes())
    assert separation(recommender, range(40), range(80, 96)) > 0.9


def test_topics_are_the_planted_subjects():
    ledger = clicking(catalogue(80, text=True), 40, 80, 3)
    items = train("ctr", ledger, factors=4).snapshot.ranking.items
    described = items.prior.describe(8)
    for item in range(4):
        leading = described[items.vectors[item].argmax()]
        assert set(leading) == set(WORDS[subject(item)].split())


def test_missing_sources_are_switched_off_and_noted():
    ledger = clicking(catalogue(16), 12, 16, 2)
    full, plain = train("rctr", ledger), train("wmf", ledger)
    assert np.array_equal(full.snapshot.ranking.items.vectors, plain.snapshot.ranking.items.vectors)
    assert ["topics" in full.notes[0], "links" in full.notes[1], plain.notes] == [True, True, ()]


def test_a_preset_refuses_the_settings_of_a_source_that_it_lacks():
    with pytest.raises(InvalidError, match="ctr has no such setting"):
        parse_settings("ctr", {"link_weight": 1})


@pytest.mark.parametrize("extreme", [1e-6, 1e6])
@pytest.mark.parametrize(
    "name",
    [
        "link_weight",
        *(f"{part}_regularisation" for part in ("user", "item", "relation", "link")),
    ],
)
def test_any_allowed_weight_gives_finite_vectors(name, extreme):
    ledger = clicking(catalogue(16, True, True), 12, 12, 2)
    head = train("rctr", ledger, **{name: extreme}).snapshot.ranking
    assert np.isfinite(head.users.vectors @ head.items.vectors.T).all()
