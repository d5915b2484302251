import pytest

from braid.errors import InvalidError
from braid.records import Event
from braid.store import EventColumns
from braid_trainer.evaluation.comparison import evaluate
from tests.trainer.library import USERS


@pytest.mark.parametrize("split", ["random", "time", "cold"])
def test_the_default_model_beats_the_baselines_and_nothing_is_published(filled, config, split):
    report = evaluate(filled, config, ["braid"], split)
    assert report["train_events"] + report["test_events"] == 11 * USERS
    assert report["test_events"] / (11 * USERS) == pytest.approx(0.2, abs=0.04)
    braid, popularity, *_, biases = report["results"]
    baselines = ["popularity", "trending"] if split == "time" else ["popularity"]
    assert [row["model"] for row in report["results"]] == ["braid", *baselines, "biases"]
    assert braid["ndcg@20"] > 1.2 * popularity["ndcg@20"]
    assert braid["mae"] < braid["rmse"] < 0.9 * biases["rmse"]
    assert filled.snapshots.all() == []


@pytest.mark.parametrize(
    ("model", "split", "cause"),
    [("wmf", "time", "timestamps"), ("wmf", "cold", "too few"), ("best", "random", "no 'best'")],
)
def test_what_cannot_be_evaluated_says_why(empty, config, model, split, cause):
    empty.import_events(EventColumns.of([Event(user="u", item="i")]))
    with pytest.raises(InvalidError, match=cause):
        evaluate(empty, config, [model], split)
