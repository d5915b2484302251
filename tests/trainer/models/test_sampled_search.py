import pytest

from braid_trainer.evaluation.validation import hold_out
from braid_trainer.executor import SERIAL
from braid_trainer.models.contract import Run
from braid_trainer.models.default import sampled_search, trials, tuning
from braid_trainer.models.default.trials import Fold
from braid_trainer.training_set import TrainingSet
from tests.trainer.library import USERS, library


@pytest.fixture
def fold(monkeypatch):
    monkeypatch.setattr(sampled_search, "_MAX_PAIRS", 1_000)
    monkeypatch.setattr(sampled_search, "_SAMPLE_PAIRS", 800)
    data = TrainingSet.of(library().training_data())
    return Fold(hold_out(data, 0), {}, 0)


@pytest.mark.parametrize("is_better", [True, False])
def test_what_a_sample_of_users_chooses_is_kept_only_if_it_is_better_for_all(
    fold, monkeypatch, is_better
):
    good = tuning.untuned(fold.matrices)
    poor = good | {"regularisation": 0.001, "confidence": 0.001, "content": 0.001}
    start, choice = (poor, good) if is_better else (good, poor)
    search = tuning.search

    def choose(folds, *arguments):
        assert 0.3 * USERS < folds[0].matrices.feedback.rows.height < 0.6 * USERS
        return choice, search(folds, *arguments)[1]

    monkeypatch.setattr(tuning, "search", choose)
    chosen, gains = sampled_search.search([fold], start, [], False, Run(SERIAL, None))
    assert chosen == good
    assert list(gains) == fold.matrices.sources


def test_trials_on_a_sample_of_a_large_catalogue_still_tell_good_settings_from_poor(
    fold, monkeypatch
):
    content_entries = fold.matrices.content_entry_count
    monkeypatch.setattr(trials, "_MAX_CONTENT_ENTRIES", content_entries - 1)
    monkeypatch.setattr(trials, "_SAMPLE_CONTENT_ENTRIES", 0.8 * content_entries)
    sample = fold.task.matrices
    assert 0.4 * content_entries < sample.content_entry_count < 0.8 * content_entries
    assert sample.has_feedback[fold.matrices.feedback.columns.lengths.argmax()]

    good = tuning.untuned(fold.matrices)
    poor = good | {"regularisation": 0.001, "confidence": 0.001, "content": 0.001}
    good_score, poor_score = trials.trial_scores([good, poor], [fold], SERIAL).sum(axis=1)
    assert good_score > poor_score
