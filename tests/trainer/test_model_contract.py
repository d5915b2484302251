"""What every model promises, whatever its name."""

import io
import json
import random
from functools import cache

import numpy as np
import pytest

from braid.errors import InvalidError
from braid.lists.options import ListOptions
from braid.lists.recommender import Recommender
from braid.lists.warm_up import warm_up
from braid.live.state import State
from braid.model import format as snapshot_format
from braid_trainer import executor, models
from braid_trainer.evaluation.report import judge, judge_trial
from braid_trainer.evaluation.validation import hold_out
from braid_trainer.models.contract import Run
from braid_trainer.training_set import TrainingSet
from tests.ledger import Ledger
from tests.trainer.library import ITEMS, NEW_ITEMS, USERS, library, reviewed, subject, words

BLIND_TO_CONTENT = {"wmf", "esmf", "locabal", "svd++", "pmf", "emb-mf"}
NEED_RATINGS = set(models.NAMES) - {"braid", "rctr", "ctr", "wmf"}

pytestmark = pytest.mark.parametrize("model", models.NAMES)


def fit(model, records, threads=1, tuned=True, **given):
    data = TrainingSet.of(records)
    validation = hold_out(data, 0) if tuned else None
    trials = [None]
    with executor.threads(threads) as pool:
        run = Run(pool, validation, on_trial=lambda *trial: trials.append(judge_trial(*trial)))
        fitted = models.fit(model, data, models.parse_settings(model, given), run)
    return fitted, judge(data, trials[-1], fitted)


@cache
def trained(model):
    return fit(model, reviewed(library().training_data()), factors=8)


def serving(ledger, snapshot):
    recommender = Recommender(State(ledger.training_data()))
    recommender.activate("braid", 1, snapshot)
    return recommender


@pytest.fixture
def ledger():
    return library()


@pytest.fixture
def recommender(model, ledger):
    return serving(ledger, trained(model)[0].snapshot)


def keys(answer):
    return [int(item["id"][1:]) for item in answer["items"]]


def share_in_subject(recommender, user, topic):
    listed = keys(recommender.recommend(f"u{user}", ListOptions(n=5)))
    return np.mean([subject(item) == topic for item in listed])


def preference(recommender, item, topic):
    """How often a reader of the subject scores an item above how a reader of another one does."""
    scores = np.array([recommender.predict(f"u{u}", f"i{item}")["score"] for u in range(40)])
    inside = subject(np.arange(40)) == topic
    return np.mean(scores[inside, None] > scores[~inside])


def as_bytes(snapshot):
    snapshot_format.write(snapshot, file := io.BytesIO())
    return file.getvalue()


def test_lists_hold_unseen_items_of_the_readers_subject(recommender, ledger):
    assert np.mean([share_in_subject(recommender, u, subject(u)) for u in range(20)]) > 0.8
    answer = recommender.recommend("u0", ListOptions(n=1000))
    seen = {item for user, item, *_ in ledger.events if user == 0}
    assert sorted(keys(answer)) == sorted(set(range(ITEMS)) - seen)
    scores = [item["score"] for item in answer["items"]]
    assert scores == sorted(scores, reverse=True)
    alone = [recommender.predict("u0", item["id"])["score"] for item in answer["items"]]
    assert scores == pytest.approx(alone, rel=1e-4, abs=1e-4)


def test_an_item_with_feedback_is_in_matrix_and_rated_within_the_scale(model, recommender):
    answers = [recommender.predict(user, "i0") for user in ("u0", "u1", "a stranger")]
    assert {answer["mode"] for answer in answers} == {"in_matrix"}
    assert preference(recommender, 0, subject(0)) > 0.9
    if model in {"braid", *NEED_RATINGS}:
        fan, other, stranger = (answer["rating"] for answer in answers)
        assert 1 <= other < 3 < fan <= 5
        assert 1 <= stranger <= 5


def test_an_item_without_feedback_is_scored_from_its_content(model, recommender, ledger):
    ledger.item(ITEMS, text=words(2, random.Random(1)), tags=["subject-2"])
    recommender.apply(ledger.changes())
    for item, topic in [(NEW_ITEMS[1], subject(NEW_ITEMS[1])), (ITEMS, 2)]:
        assert recommender.predict("u0", f"i{item}")["mode"] == "out_of_matrix"
        assert model in BLIND_TO_CONTENT or preference(recommender, item, topic) > 0.8


def test_a_new_users_events_count_at_once_and_as_after_a_restart(model, recommender, ledger):
    for item, stars in {1: 5, 5: 5, 9: 5, 13: 5, 0: 1, 2: 1, 3: 1}.items():
        ledger.event(USERS, item, "rating", rating=stars)
        recommender.apply(ledger.changes())
    assert share_in_subject(recommender, USERS, 1) >= 0.8
    restarted = serving(ledger, trained(model)[0].snapshot)
    for user in ("u1", f"u{USERS}"):
        live, fresh = (r.recommend(user, ListOptions()) for r in (recommender, restarted))
        assert keys(live) == keys(fresh)


def test_an_item_without_content_is_placed_by_its_first_events(recommender, ledger):
    for user in range(40, 72):
        if subject(user) == 3 or user < 52:
            ledger.event(user, ITEMS, "rating", rating=5 if subject(user) == 3 else 1)
    recommender.apply(ledger.changes())
    assert preference(recommender, ITEMS, 3) > 0.8


def test_deleting_an_event_undoes_it(recommender, ledger):
    before = recommender.recommend("u0", ListOptions())
    ledger.event(0, NEW_ITEMS[1], "rating", rating=5)
    recommender.apply(ledger.changes())
    assert recommender.recommend("u0", ListOptions()) != before
    ledger.delete_events(0, NEW_ITEMS[1])
    recommender.apply(ledger.changes())
    assert recommender.recommend("u0", ListOptions()) == before


def test_a_snapshot_answers_the_same_from_its_file(model, recommender, ledger, tmp_path):
    (path := tmp_path / "snapshot").write_bytes(as_bytes(trained(model)[0].snapshot))
    loaded = serving(ledger, snapshot_format.read(path))
    ledger.item(ITEMS, [1], text=words(1, random.Random(1)))
    ledger.event(0, ITEMS)
    changes, answers = ledger.changes(), []
    for one in (recommender, loaded):
        one.apply(changes)
        answers.append((one.recommend("u0", ListOptions()), one.similar("i1", ListOptions())))
    assert answers[0] == answers[1]


def test_the_report_is_json_and_shows_the_model_ahead_of_the_baselines(model):
    fitted, (report, verdict) = trained(model)
    json.dumps([report, fitted.memory], allow_nan=False)
    assert report["settings"]["factors"] == 8
    ours, plain = report["validation"]["model"], report["validation"]["baseline"]
    assert ours.get("ndcg@20", 1) > plain.get("ndcg@20", 0)
    assert ours.get("rmse", 0) < plain.get("rmse", 1)
    assert ours
    assert verdict.below_baseline is None


def test_the_model_depends_on_the_seed_and_not_on_the_threads(model, ledger, monkeypatch):
    monkeypatch.setattr(executor, "_MIN_BLOCK_WORK", 500)  # so that this much data is split up
    records = reviewed(ledger.training_data())
    one, three, reseeded = (
        as_bytes(
            fit(model, records, threads, False, factors=4, iterations=3, seed=seed)[0].snapshot
        )
        for threads, seed in ((1, 0), (3, 0), (1, 1))
    )
    assert one == three != reseeded


def degenerate(case):
    ledger = Ledger()
    everything = [(user, item) for user in range(4) for item in range(5)]
    rated = {
        "no events": [],
        "one event": [(0, 0)],
        "one item": [(user, 0) for user in range(4)],
        "a user who has seen everything": [pair for pair in everything if pair[1] >= pair[0]],
    }.get(case, everything[::2])
    for item in range(1 if case == "one item" else 5):
        ledger.item(item, text=None if case == "no text" else f"some words about thing{item % 2}")
    for user, item in rated:
        stars = 3 if case == "equal ratings" else 1 + (user + 2 * item) % 5
        ledger.event(user, item, "rating", rating=stars)
    if case == "links to unknown items":
        ledger.item(0, [5, 6])
        ledger.item(5, presence="cited")
        ledger.item(6, presence="cited")
    return ledger


@pytest.mark.parametrize(
    "case",
    [
        *("no events", "one event", "one item", "equal ratings", "a user who has seen everything"),
        *("no text", "more factors than items", "links to unknown items"),
    ],
)
def test_degenerate_data_trains_and_serves(model, case):
    ledger = degenerate(case)
    given = {"factors": 12 if case == "more factors than items" else 2, "iterations": 3}
    if case == "no events" and model in NEED_RATINGS:
        with pytest.raises(InvalidError, match="rating"):
            fit(model, ledger.training_data(), **given)
        return
    snapshot = fit(model, ledger.training_data(), **given)[0].snapshot
    assert snapshot_format.is_finite(snapshot)
    recommender = serving(ledger, snapshot)
    warm_up(recommender)
    ledger.item(new := len(ledger.items), text="new words about thing1")
    ledger.event(4, 0, "rating", rating=4)
    recommender.apply(ledger.changes())
    answers = [recommender.similar("i0", ListOptions()), recommender.audience(f"i{new}", 3)]
    for user in ("u0", "u4", "a stranger"):
        answers += recommender.predictions([(user, "i0"), (user, f"i{new}")])
        answers.append(recommender.recommend(user, ListOptions(explain=True, diversity=0.3)))
        assert new in keys(answers[-1])
        assert all(ledger.items[item].presence == "present" for item in keys(answers[-1]))
    json.dumps(answers, allow_nan=False)
