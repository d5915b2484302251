"""`hft` against Cornac's HFT and `svd++` against Surprise's, with ten factors, on one thread.

The peers are given their settings, so Braid is timed both with its own search and with the
settings that the search chose. Neither side is timed while it reads or tokenises.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator

import cornac
import numpy as np
import pandas as pd
import surprise

from benchmarks import in_process, results
from benchmarks.cases import Case, load_case
from braid.arrays import Array
from braid_trainer import models
from braid_trainer.evaluation.validation import hold_out
from braid_trainer.executor import threads
from braid_trainer.models.contract import Run
from braid_trainer.training_set import TrainingSet

FACTORS, VOCABULARY = 10, 8000
CORNAC_PASSES = 5  # a tenth of its default

Peer = Callable[[Case], tuple[float, Array]]
"""Gives its CPU seconds of training, and its predictions."""


def by_cornac(case: Case) -> tuple[float, Array]:
    users, items = ({key: key for key in range(count)} for count in case.shape)
    train, reviews = case.rated_train, defaultdict(str)
    for review in case.changes().reviews:
        reviews[review.item] += f" {review.text}"
    columns = train["user"], train["item"], train["rating"].astype(np.float64)
    data = cornac.data.Dataset(*case.shape, users, items, columns)
    text = cornac.data.TextModality([reviews[i] for i in items], list(items), max_vocab=VOCABULARY)
    data.add_modalities(item_text=text.build(items))
    model = cornac.models.HFT(
        k=FACTORS, vocab_size=VOCABULARY, max_iter=CORNAC_PASSES, verbose=False, seed=0
    )
    start = time.process_time()
    model.fit(data)
    seconds, pairs = time.process_time() - start, case.rated_test[["user", "item"]].tolist()
    return seconds, np.array([model.rate(*pair) for pair in pairs])


def by_surprise(case: Case) -> tuple[float, Array]:
    frame = pd.DataFrame(case.rated_train)[["user", "item", "rating"]]
    reader = surprise.Reader(rating_scale=(frame.rating.min(), frame.rating.max()))
    train = surprise.Dataset.load_from_df(frame, reader).build_full_trainset()
    model = surprise.SVDpp(
        FACTORS, init_std_dev=0.03, reg_all=0.05, cache_ratings=True, random_state=0
    )
    start = time.process_time()
    model.fit(train)
    seconds, pairs = time.process_time() - start, case.rated_test[["user", "item"]].tolist()
    return seconds, np.array([model.predict(*pair).est for pair in pairs])


def _rows(model: str, case: Case, peer: str, by_peer: Peer) -> Iterator[results.Row]:
    records, (theirs, predictions) = case.changes(), by_peer(case)
    against = f"{peer}: {theirs:.1f} CPU s (RMSE {case.rmse(predictions):.4f})"
    data, given = TrainingSet.of(records), {"factors": FACTORS}
    with threads(1) as executor:
        models.fit(model, data, models.parse_settings(model, given), Run(executor, None))
        for label, validation in (("with its search", hold_out(data, 0)), ("settings given", None)):
            settings, start = models.parse_settings(model, given), time.process_time()
            fitted = models.fit(model, data, settings, Run(executor, validation))
            ours, given = time.process_time() - start, dict(fitted.settings)
            ratings = in_process.ratings(
                in_process.serve(records, fitted.snapshot), case.rated_test
            )
            reached = f"{ours:.2f} CPU s (RMSE {case.rmse(ratings):.4f})"
            yield results.Row(f"`{model}`, `{case.name}`, {label}", reached, against, theirs / ours)


def main() -> None:
    """The time to train HFT and SVD++, against Cornac and Surprise."""
    contests = (
        ("svd++", "movielens-small", "Surprise", by_surprise),
        ("svd++", "ciao", "Surprise", by_surprise),
        ("hft", "amazon-instruments", "Cornac", by_cornac),
    )
    rows = (row for m, name, peer, fit in contests for row in _rows(m, load_case(name), peer, fit))
    results.report("mr3_speed", rows)
