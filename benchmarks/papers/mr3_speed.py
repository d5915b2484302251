"""The speed of `hft` against Cornac's HFT, and of `svd++` against Surprise's, on one thread.

The peers are given their settings, so Braid is timed both with its own search and with the
settings that the search chose. Nothing is timed while it reads or tokenises.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import cornac
import numpy as np

from benchmarks import in_process, results
from benchmarks.cases import Case, load_case
from benchmarks.papers.cornac_data import cornac_data_set
from benchmarks.peers.surprise_models import surprise_predictions, surprise_trainset, svdpp_model
from benchmarks.timing import Stopwatch
from braid_trainer import models
from braid_trainer.evaluation.validation import hold_out
from braid_trainer.executor import threads
from braid_trainer.models.contract import Run
from braid_trainer.training_set import TrainingSet

FACTORS = 10
VOCABULARY_SIZE = 8000
CORNAC_PASSES = 5
"""This is a tenth of Cornac's default."""


class Outcome(NamedTuple):
    cpu_seconds: float
    rmse: float

    def __str__(self) -> str:
        return f"{self.cpu_seconds:.2f} CPU s (RMSE {self.rmse:.4f})"


def by_cornac(case: Case) -> Outcome:
    texts = [""] * len(case.data.items)
    for review in case.changes().reviews:
        texts[review.item] += f" {review.text}"
    train = case.rated_train
    ratings = (train["user"], train["item"], train["rating"].astype(np.float64))
    data = cornac_data_set(case, ratings, texts, VOCABULARY_SIZE)

    model = cornac.models.HFT(
        k=FACTORS, vocab_size=VOCABULARY_SIZE, max_iter=CORNAC_PASSES, verbose=False, seed=0
    )
    with Stopwatch() as watch:
        model.fit(data)

    pairs = case.rated_test[["user", "item"]].tolist()
    predictions = np.array([model.rate(user, item) for user, item in pairs])
    return Outcome(watch.cpu_seconds, case.rmse(predictions))


def by_surprise(case: Case) -> Outcome:
    trainset = surprise_trainset(case)
    model = svdpp_model(FACTORS)
    with Stopwatch() as watch:
        model.fit(trainset)
    return Outcome(watch.cpu_seconds, case.rmse(surprise_predictions(model, case)))


def by_braid(model: str, case: Case) -> Iterator[tuple[str, Outcome]]:
    """Yield the label and outcome of a training with the search, then of one with its choices."""
    records = case.changes()
    data = TrainingSet.of(records)
    given: dict[str, Any] = {"factors": FACTORS}

    with threads(1) as executor:
        # The first fit loads the kernels.
        models.fit(model, data, models.parse_settings(model, given), Run(executor, None))

        for label, validation in (("with its search", hold_out(data, 0)), ("settings given", None)):
            settings = models.parse_settings(model, given)
            with Stopwatch() as watch:
                fitted = models.fit(model, data, settings, Run(executor, validation))
            given = dict(fitted.settings)

            recommender = in_process.serve(records, fitted.snapshot)
            predictions = in_process.ratings(recommender, case.rated_test)
            yield label, Outcome(watch.cpu_seconds, case.rmse(predictions))


def _compare(
    model: str, name: str, peer_name: str, by_peer: Callable[[Case], Outcome]
) -> Iterator[results.Row]:
    case = load_case(name)
    peer = by_peer(case)
    for label, braid in by_braid(model, case):
        yield results.Row(
            work=f"`{model}`, `{name}`, {label}",
            braid=str(braid),
            against=f"{peer_name}: {peer}",
            ratio=peer.cpu_seconds / braid.cpu_seconds,
        )


def main() -> None:
    """Measure the time to train HFT and SVD++, against Cornac and Surprise."""

    def rows() -> Iterator[results.Row]:
        yield from _compare("svd++", "movielens-small", "Surprise", by_surprise)
        yield from _compare("svd++", "ciao", "Surprise", by_surprise)
        yield from _compare("hft", "amazon-instruments", "Cornac", by_cornac)

    results.report("mr3_speed", rows())
