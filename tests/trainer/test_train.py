from dataclasses import replace

import numpy as np
import pytest

from braid.errors import BraidError, ConflictError, UnavailableError
from braid.model import format as snapshot_format
from braid.records import Event
from braid.store import writes
from braid_trainer import models
from braid_trainer import train as training
from braid_trainer.train import train
from tests.trainer.library import ITEMS, USERS, fill

QUICK = {"factors": 4, "iterations": 4}


def run_job(store, config, **asked):
    job = store.jobs.enqueue("wmf", QUICK, **asked)
    train(store, config, "wmf", QUICK, claim=store.jobs.claim())
    return store.jobs.get(job.id)


@pytest.fixture
def spoil(monkeypatch):
    """Return a function that multiplies the user vectors of all later fits by a factor."""
    fit = models.fit

    def scaled(snapshot, factor):
        users = replace(snapshot.ranking.users, vectors=snapshot.ranking.users.vectors * factor)
        return replace(snapshot, ranking=replace(snapshot.ranking, users=users))

    def by(factor):
        def spoiled(model, data, settings, run):
            def on_trial(trial, validation):
                run.on_trial(scaled(trial, factor), validation)

            fitted = fit(model, data, settings, replace(run, on_trial=on_trial))
            return replace(fitted, snapshot=scaled(fitted.snapshot, factor))

        monkeypatch.setattr(models, "fit", spoiled)

    return by


def test_training_activates_a_snapshot_with_its_report(store, config):
    fill(store)
    steps = []
    id, report = train(store, config, "wmf", QUICK, lambda fraction, _: steps.append(fraction))
    active = store.snapshots.active("wmf")
    assert (active.id, active.change_number) == (id, store.poll().number)
    assert report == active.report
    assert snapshot_format.read(store.snapshots.download(active)).encoding.item_count == ITEMS
    sizes = {"users": USERS, "items": ITEMS, "events": 11 * USERS, "ratings": 11 * USERS}
    assert report["data"] == sizes | {"links": 0, "trust": 0}
    assert report["given"] == QUICK
    assert steps == sorted(steps)
    assert 0.9 < steps[-1] <= 1


def test_an_empty_database_is_not_trained(empty, config):
    with pytest.raises(BraidError, match="nothing to train on"):
        train(empty, config, "wmf", {})


def test_with_little_feedback_the_report_says_that_nothing_was_measured(empty, config):
    empty.write(writes.PutEvents([Event(user="u", item="i")]))
    _, report = train(empty, config, "wmf", QUICK)
    assert report["validation"] is None
    assert "not measured" in report["notes"][-1]


def test_a_job_worse_than_popularity_replaces_nothing_unless_forced(filled, config, spoil):
    good = run_job(filled, config).snapshot
    spoil(-1)
    refused = run_job(filled, config)
    assert refused.status == "failed"
    assert refused.error.startswith("the new model's nDCG@20")
    assert "popularity" in refused.error
    assert "force" in refused.error
    assert filled.snapshots.active("wmf").id == good
    assert run_job(filled, config, force=True).snapshot == filled.snapshots.active("wmf").id != good


def test_a_poor_model_is_activated_with_a_note_if_first_or_in_the_foreground(filled, config, spoil):
    spoil(-1)
    assert run_job(filled, config).status == "succeeded"
    id, report = train(filled, config, "wmf", QUICK)
    assert filled.snapshots.active("wmf").id == id
    assert "clearly worse" in report["notes"][-1]


def test_a_model_that_is_not_finite_is_never_stored(filled, config, spoil):
    spoil(np.float32("nan"))
    with pytest.raises(BraidError, match="not finite"):
        run_job(filled, config, force=True)
    assert filled.snapshots.all() == []


def test_a_job_cancelled_at_the_last_moment_publishes_nothing(filled, config):
    job = filled.jobs.enqueue("wmf")
    claim = filled.jobs.claim()
    filled.jobs.cancel(job.id)
    with pytest.raises(ConflictError):
        train(filled, config, "wmf", QUICK, claim=claim)
    assert filled.snapshots.all() == []


def test_publishing_outlasts_a_short_outage(filled, config, monkeypatch):
    publish, outages = filled.snapshots.publish, [UnavailableError("away")] * 2

    def flaky(file, **details):
        if outages:
            file.read(100)
            raise outages.pop()
        return publish(file, **details)

    monkeypatch.setattr(filled.snapshots, "publish", flaky)
    monkeypatch.setattr(training, "_PUBLISH_RETRY_SECONDS", (0, 0))
    train(filled, config, "wmf", QUICK)
    assert snapshot_format.read(filled.snapshots.download(filled.snapshots.active("wmf"))).ranking


def test_the_search_starts_afresh_after_growth_or_new_settings_but_not_an_erasure(filled, config):
    def runs(**given):
        train(filled, config, "wmf", QUICK | given)
        return filled.snapshots.active("wmf").resume["runs"]

    assert [runs(), runs()] == [1, 2]
    filled.write(writes.PutEvents([Event(user=n, item="i0") for n in range(3 * USERS)]))
    assert [runs(), runs()] == [1, 2]
    filled.write(writes.EraseUser("u0"))
    assert [runs(), runs(seed=1)] == [3, 1]


def test_a_foreground_training_ends_an_earlier_rollback_but_not_a_later_one(filled, config):
    def train_quickly(**options):
        return train(filled, config, "wmf", {"factors": 2, "iterations": 1}, **options)[0]

    def roll_back(fraction, stage):
        if stage == "validating":
            filled.snapshots.activate(first)

    first = train_quickly()
    train_quickly()

    train_quickly(progress=roll_back)
    assert filled.snapshots.active("wmf").id == first

    assert train_quickly() == filled.snapshots.active("wmf").id
