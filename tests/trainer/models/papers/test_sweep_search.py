from dataclasses import replace
from itertools import count

import numpy as np
import pytest

from braid.model.head import Head, Side
from braid_trainer import models
from braid_trainer.evaluation.validation import hold_out
from braid_trainer.executor import SERIAL
from braid_trainer.models.contract import Run
from braid_trainer.models.papers import sweep_search
from braid_trainer.models.papers.rctr.settings import WmfSettings
from braid_trainer.models.papers.sweep_search import SweepModel, Tunable, fit_by_search
from braid_trainer.models.settings import ModelSettings
from braid_trainer.training_set import TrainingSet
from tests.trainer.library import library, subject

DATA = TrainingSet.of(library().training_data())


class Settings(ModelSettings):
    up: float | None = None
    down: float | None = None


def publish(data, error):
    """Return a snapshot that knows the planted subjects, the less well the larger `error` is."""
    user_subjects = np.eye(4)[subject(np.arange(data.user_count))]
    item_subjects = np.eye(4)[subject(np.arange(data.item_count))]
    user_ratings = 3 + (3 * user_subjects - 1.5) / (1 + error / 4)

    precision = np.ones(4, np.float32)
    users = Side(np.float32(user_ratings), precision, ())
    items = Side(np.float32(item_subjects), precision, ())
    return data.snapshot(rating=Head(users, items))


def search(validated=True, previous=None, on_trial=lambda trial, validation: None, **given):
    """Tune a model whose error is least with up = 9, down = 1/2, its text, and 4 sweeps.

    Returns the outcome, and for each fit whether it was given all the data.
    """
    saw_all_data = []
    progress = []

    def sweeps(data, values, omitted):
        saw_all_data.append(data is DATA)
        error = abs(np.log(values["up"] / 9)) + abs(np.log(values["down"] * 2)) + bool(omitted)
        return (error + abs(sweep - 4) / 4 for sweep in count(1))

    model = SweepModel(
        sweeps=sweeps,
        publish=publish,
        metric="rmse",
        tunables={"up": Tunable(1, step=3), "down": Tunable(2, step=2)},
        sources=("text",),
        checkpoints=(1, 2, 4, 8),
        fixed_settings={"factors": 4},
        notes=(),
    )
    validation = hold_out(DATA, 0) if validated else None
    run = Run(SERIAL, validation, lambda fraction, stage: progress.append(fraction), previous)
    run = replace(run, on_trial=on_trial)
    fitted = fit_by_search(model, DATA, Settings(**given), run)

    assert progress == sorted(progress)
    assert progress[-1] == pytest.approx(1)
    return fitted, saw_all_data


def chosen(fitted):
    return [fitted.settings[name] for name in ("up", "down", "iterations")]


def test_the_best_settings_and_sweeps_are_found_and_only_the_last_fit_sees_all_the_data():
    fitted, saw_all_data = search()
    assert chosen(fitted) == [9, 0.5, 4]
    assert fitted.help["rmse"]["text"] > 0.05
    assert saw_all_data[-1]
    assert not any(saw_all_data[:-1])


def test_what_is_given_is_neither_tuned_nor_stopped_early():
    trials = []
    fitted, _ = search(on_trial=lambda trial, _: trials.append(trial), up=2, iterations=11)
    assert chosen(fitted) == [2, 0.5, 11]
    assert np.array_equal(trials[0].rating.users.vectors, fitted.snapshot.rating.users.vectors)


def test_the_next_training_skips_the_search_unless_other_settings_are_open():
    first, _ = search(up=2)

    again, saw_all_data = search(previous=first.memory, up=2)
    assert chosen(again) == chosen(first)
    assert again.help == first.help
    assert saw_all_data == [False, True]

    with_up_open, _ = search(previous=first.memory)
    assert chosen(with_up_open) == [9, 0.5, 4]


def test_without_validation_the_starting_values_apply():
    fitted, saw_all_data = search(validated=False, on_trial=lambda *_: pytest.fail("a trial"))
    assert chosen(fitted) == [1, 2, 2]
    assert fitted.memory == {}
    assert saw_all_data == [True]


def test_wmf_finds_a_gain_that_needs_its_two_weights_to_move_together(monkeypatch):
    start = models.fit("wmf", DATA, WmfSettings(), Run(SERIAL, None)).settings

    def along_a_ridge(search, values, sweeps, done, sweep_count):
        """Score a trial in place of fitting it. The best has a third of both starting values."""
        regularisation = np.log(values["user_regularisation"] / start["user_regularisation"])
        confidence = np.log(values["unseen_confidence"] / start["unseen_confidence"])
        score = 10 - 3 * abs(regularisation - confidence) - abs(confidence + np.log(3))
        return sweep_search._PausedFit(values, np.array([score]), sweep_count, sweeps, None)

    monkeypatch.setattr(sweep_search._Search, "_advance", along_a_ridge)
    tuned = models.fit("wmf", DATA, WmfSettings(), Run(SERIAL, hold_out(DATA, 0))).settings

    for name in ("user_regularisation", "unseen_confidence"):
        assert tuned[name] == pytest.approx(start[name] / 3, rel=0.01)
