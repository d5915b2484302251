"""Retrainings of the default model: what they keep, what they learn, and how they are judged."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from braid.changes import UNDATED
from braid.lists.options import RecommendRequest
from braid.lists.recommender import Recommender
from braid.live.state import State
from braid.model import format as snapshot_format
from braid.model.ranker import Ranker
from braid.records import Item
from braid.settings import Settings
from braid.store import Store, writes
from braid.store.schema import commits
from braid.times import SECOND
from braid_migrations import prepare
from braid_trainer import models
from braid_trainer.evaluation.newest import hold_out_newest
from braid_trainer.evaluation.validation import hold_out
from braid_trainer.executor import SERIAL
from braid_trainer.models.contract import Run
from braid_trainer.train import train
from braid_trainer.training_set import TrainingSet
from tests.ledger import Ledger
from tests.trainer import visits
from tests.trainer.library import ITEMS, USERS, WORDS, library, subject
from tests.trainer.models.planted import serve

GIVEN = {"factors": 8, "iterations": 4, "confidence": 10, "regularisation": 5, "content": 10}
GIVEN |= {"user_damping": 0, "item_damping": 0, "text": 1, "tags": 1}
VISITS = 400


@pytest.fixture(scope="module")
def trained_database(tmp_path_factory):
    folder = tmp_path_factory.mktemp("visits")
    url = f"sqlite:///{folder / 'braid.db'}"
    with Store(url, folder / "cache") as store, pytest.MonkeyPatch.context() as monkeypatch:
        visits.keep_sequence_model(monkeypatch)
        prepare(store)
        visits.fill(store, VISITS)
        train(store, Settings(database_url=url, threads=1), "braid", GIVEN)
    return folder


@pytest.fixture
def site(trained_database, tmp_path):
    """A site of anonymous visits, on which the default model has been trained once."""
    folder = shutil.copytree(trained_database, tmp_path / "site")
    with Store(f"sqlite:///{folder / 'braid.db'}", folder / "cache") as store:
        yield store


def add_visits(store, count):
    store.write(writes.PutEvents(visits.visits(range(VISITS, VISITS + count))))


def run_job(store, config):
    job = store.jobs.enqueue("braid", GIVEN)
    train(store, config, "braid", GIVEN, claim=store.jobs.claim())
    return store.jobs.get(job.id)


def active_snapshot(store):
    return snapshot_format.read(store.snapshots.download(store.snapshots.active("braid")))


def is_continued(report):
    return any("continues from" in note for note in report["notes"])


def test_a_site_of_anonymous_visits_gets_figures_from_a_replay(site):
    validation = site.snapshots.active("braid").report["validation"]
    assert validation["replayed"]
    assert validation["model"]["ndcg@20"] > 0.5 > 2 * validation["baseline"]["ndcg@20"]


def test_a_continuation_is_compared_with_the_active_snapshot_and_then_fits_all(site, config):
    first = site.snapshots.active("braid")
    add_visits(site, 40)
    with site.database.writing() as connection:  # The log of commits is kept for minutes only.
        connection.execute(commits.delete())

    _, report = train(site, config, "braid", GIVEN)
    assert is_continued(report)
    assert report["validation"]["split"] == "newest"
    comparison = report["comparison"]
    assert comparison["snapshot"] == first.id
    assert 80 < comparison["events"] <= 100
    assert comparison["model"]["ndcg@20"] > 0.9 * comparison["active"]["ndcg@20"] > 0.45
    assert len(active_snapshot(site).encoding.user_keys) == VISITS + 40
    assert active_snapshot(site).encoding.user_counts.sum() == len(
        TrainingSet.of(site.training_data()).pairs
    )


def test_with_few_new_events_the_last_figures_are_repeated(site, config):
    first = site.snapshots.active("braid").report
    add_visits(site, 2)
    _, report = train(site, config, "braid", GIVEN)
    assert (report["validation"], report["comparison"]) == (first["validation"], None)
    assert "repeated" in report["notes"][-1]


def test_new_events_that_only_repeat_old_choices_leave_the_last_figures(site, config):
    first = site.snapshots.active("braid").report
    later = 30 * visits.SECONDS_BETWEEN_VISITS * SECOND
    events = visits.visits(range(VISITS - 30, VISITS))
    repeats = [event.model_copy(update={"timestamp": event.timestamp + later}) for event in events]
    site.write(writes.PutEvents(repeats))

    _, report = train(site, config, "braid", GIVEN)
    assert report["comparison"]["events"] == 0
    assert report["validation"] == first["validation"]


def test_the_sequence_model_keeps_its_words_when_the_vocabulary_is_reordered(site, config):
    before = active_snapshot(site)
    site.write(
        writes.PutItems([Item(id=f"new{n}", title="novel", tags=["new"]) for n in range(30)])
    )
    train(site, config, "braid", GIVEN)
    after = active_snapshot(site)
    assert after.encoding.words.terms[0] == "novel"

    def word_vectors(snapshot):
        columns = [snapshot.encoding.words.columns[word] for word in before.encoding.words.terms]
        return snapshot.reranking.temporal.sequence.term_vectors[columns].ravel()

    assert np.corrcoef(word_vectors(before), word_vectors(after))[0, 1] > 0.9

    recommender = Recommender(State(site.training_data()))
    recommender.activate("braid", 1, after)
    request = RecommendRequest(n=1, history=[{"item": "i10"}, {"item": "i11"}])
    assert recommender.recommend(None, request)["items"][0]["id"] == "i12"


def test_a_model_that_beats_the_baseline_but_not_the_active_one_waits_for_an_erasure(
    site, config, monkeypatch
):
    fit = models.fit
    runs = []

    def fit_with_poor_ranker(model, data, settings, run):
        runs.append(run)
        fitted = fit(model, data, settings, run)
        reranking = replace(fitted.snapshot.reranking, ranker=Ranker.of_weights({"tags": 1}))
        return replace(fitted, snapshot=replace(fitted.snapshot, reranking=reranking))

    monkeypatch.setattr(models, "fit", fit_with_poor_ranker)
    first = site.snapshots.active("braid")
    add_visits(site, 40)

    refused = run_job(site, config)
    assert refused.status == "failed"
    assert f"for snapshot {first.id}" in refused.error
    assert site.snapshots.active("braid").id == first.id

    site.write(writes.EraseUser("v0"))
    runs.clear()
    assert run_job(site, config).snapshot == site.snapshots.active("braid").id

    # Of what was learned with the erased user, only the settings were kept.
    assert runs[0].start is None
    assert (
        "The last training's settings were kept." in site.snapshots.active("braid").report["notes"]
    )


def fit_after(ledger, earlier=None, on_trial=lambda trial, validation: None):
    data = TrainingSet.of(ledger.training_data())
    run = Run(SERIAL, hold_out(data, 0), on_trial=on_trial)
    if earlier:
        run = replace(run, previous=earlier.memory, start=earlier.snapshot)
    return models.fit("braid", data, models.parse_settings("braid", GIVEN), run)


def undated(ledger):
    ledger.events = {
        (user, item, UNDATED, type): values
        for (user, item, _, type), values in ledger.events.items()
    }
    return ledger


@pytest.fixture(scope="module")
def undated_library():
    ledger = undated(library())
    ledger.erase(0)
    return fit_after(ledger)


def test_a_continuation_rates_new_users_and_items_though_rows_and_words_have_moved(undated_library):
    ledger = undated(library())  # User 0 is new here, and so every other user's row moves.
    for item in range(ITEMS, ITEMS + 30):
        ledger.item(item, text=f"novel {WORDS[3]}", tags=["novel", "subject-3"])

    fitted = fit_after(ledger, undated_library, lambda *_: pytest.fail("it was fitted anew"))
    recommender = serve(ledger, fitted)
    items = np.array([*range(8), ITEMS], np.int32)
    is_own = subject(np.arange(USERS))[:, None] == [*subject(items[:-1]), 3]
    estimates = [recommender.estimates(user, items) for user in range(USERS)]
    scores, ratings = np.swapaxes(estimates, 0, 1)

    assert ratings[:, :-1][is_own[:, :-1]].min() > 3 > ratings[:, :-1][~is_own[:, :-1]].max()
    for new_item in (scores[:, -1], ratings[:, -1]):
        assert np.mean(new_item[is_own[:, -1], None] > new_item[~is_own[:, -1]]) > 0.9


def test_a_site_whose_events_became_dated_learns_its_rankers_anew(undated_library):
    splits = []
    fitted = fit_after(library(), undated_library, lambda _, split: splits.append(split))
    assert splits[0].future is not None
    assert fitted.snapshot.reranking.temporal


def test_a_site_that_had_too_few_examples_tries_again_to_learn_its_rankers():
    ledger = Ledger()
    for user in range(10):
        for step in range(150):
            ledger.event(user, user + 2 * step, time=UNDATED)
    first = fit_after(ledger)
    assert not first.memory["has_learned_rankers"]
    trials = []
    fit_after(ledger, first, lambda trial, _: trials.append(trial))
    assert trials


@pytest.mark.parametrize("is_backfill", [False, True])
def test_only_events_that_the_active_snapshot_never_saw_are_held_out(is_backfill):
    ledger = Ledger()
    for user in range(200):
        for item in range(10):
            ledger.event(user, item, time=1000 + user)
    ledger.training_data()
    for user in range(200):
        ledger.event(user, 10, time=user if is_backfill else 2000 + user)
    ledger.event(0, 0, time=5)  # The event is new, but its pair is not.
    new_events = ledger.changes().events

    newest = hold_out_newest(TrainingSet.of(ledger.training_data()), new_events, seed=0)
    assert newest.held["item"].tolist() == [10] * 100
    assert (newest.train.pairs["item"] == 10).sum() == 100
    assert (newest.future is None) == is_backfill
