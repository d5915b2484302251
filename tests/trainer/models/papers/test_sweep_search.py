from itertools import count

import numpy as np
import pytest

from braid.model.head import Head, Side
from braid_trainer.evaluation.validation import hold_out
from braid_trainer.executor import SERIAL
from braid_trainer.models.contract import Run
from braid_trainer.models.papers.sweep_search import SweepModel, Tunable, fit_by_search
from braid_trainer.models.settings import ModelSettings
from braid_trainer.training_set import TrainingSet
from tests.trainer.library import library, subject

DATA = TrainingSet.of(library().training_data())


class Settings(ModelSettings):
    up: float | None = None
    down: float | None = None


def search(validated=True, previous=None, **given):
    """Fit a model whose error is least with up = 9, down = 1/2, its text, and 4 sweeps."""
    starts, progress = [], []

    def sweeps(data, values, without):
        starts.append(data is DATA)
        error = abs(np.log(values["up"] / 9)) + abs(np.log(values["down"] * 2)) + bool(without)
        return (error + abs(sweep - 4) / 4 for sweep in count(1))

    def publish(data, error):
        users, items = (
            np.eye(4)[subject(np.arange(n))] for n in (data.user_count, data.item_count)
        )
        users = 3 + (3 * users - 1.5) / (1 + error / 4)
        sides = (Side(np.float32(rows), np.ones(4, np.float32), ()) for rows in (users, items))
        return data.snapshot(rating=Head(*sides))

    knobs = {"up": Tunable(1, 3), "down": Tunable(2, 2)}
    recipe = SweepModel(sweeps, publish, "rmse", knobs, ("text",), (1, 2, 4, 8), {"factors": 4}, ())
    validation = hold_out(DATA, 0) if validated else None
    run = Run(SERIAL, validation, lambda done, stage: progress.append(done), previous)
    fitted = fit_by_search(recipe, DATA, Settings(**given), run)
    assert progress == sorted(progress)
    assert progress[-1] == pytest.approx(1)
    return fitted, starts


def chosen(fitted):
    return [fitted.settings[name] for name in ("up", "down", "iterations")]


def test_the_best_settings_and_stop_are_found_and_only_the_last_fit_sees_all_the_data():
    fitted, starts = search()
    assert chosen(fitted) == [9, 0.5, 4]
    assert fitted.help["rmse"]["text"] > 0.05
    assert starts[-1]
    assert not any(starts[:-1])


def test_what_is_given_is_neither_tuned_nor_cut_short():
    fitted, _ = search(up=2, iterations=11)
    assert chosen(fitted) == [2, 0.5, 11]
    assert np.array_equal(fitted.trial.rating.users.vectors, fitted.snapshot.rating.users.vectors)


def test_the_next_run_skips_the_search_unless_other_settings_are_open():
    first, _ = search(up=2)
    again, starts = search(previous=first.memory, up=2)
    assert (chosen(again), again.help, starts) == (chosen(first), first.help, [False, True])
    assert chosen(search(previous=first.memory)[0]) == [9, 0.5, 4]


def test_without_validation_the_starting_values_apply():
    fitted, starts = search(validated=False)
    assert (chosen(fitted), fitted.trial, fitted.memory, starts) == ([1, 2, 2], None, {}, [True])
