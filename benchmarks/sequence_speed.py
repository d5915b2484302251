"""The sequence model against RecTools' SASRec, each on one thread and in CPU time.

Both train on the same events, and neither is timed while it is compiled, loaded or scored.
"""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import results
from benchmarks.sequence_cases import Case, History, load_case, ndcg
from braid.arrays import CSRMatrix
from braid.model.sequence import SequenceModel
from braid.text import tokenize
from braid_trainer.models.default.sequence import Sequences, fit_sequence
from braid_trainer.models.default.sequence.hyperparameters import choose_hyperparameters

CASES = ["beauty", "movielens-small"]
EPOCHS = (0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, 6)
MICROSECONDS = 10**6


def by_sasrec(python: Path, name: str, max_seconds: float) -> list[dict]:
    """Return SASRec's record of each epoch. Those that improved on validation have a test score."""
    output = subprocess.check_output(
        [python, "-m", "benchmarks.sasrec", name, str(max_seconds)],
        env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
    )
    return list(map(json.loads, output.splitlines()))


def by_braid(case: Case) -> Iterator[tuple[float, float]]:
    """Yield CPU seconds and nDCG of ever longer fits of one network, each from the start."""
    sequences, content = _training_data(case)
    settings = choose_hyperparameters(sequences)
    fit_sequence(sequences, content, 0, settings=replace(settings, members=1, epochs=0.01))
    for epochs in EPOCHS:
        start = time.process_time()
        model = fit_sequence(
            sequences, content, 0, settings=replace(settings, members=1, epochs=epochs)
        )
        yield time.process_time() - start, ndcg(partial(_scores, model), case.test)


def by_default(case: Case) -> tuple[float, float]:
    """Return CPU seconds and nDCG of the fit that Braid chooses itself."""
    sequences, content = _training_data(case)
    start = time.process_time()
    model = fit_sequence(sequences, content, 0)
    return time.process_time() - start, ndcg(partial(_scores, model), case.test)


def _training_data(case: Case) -> tuple[Sequences, CSRMatrix]:
    """Return the histories, and the items' title words and tags."""
    items, seconds = np.concatenate(case.histories).T
    indptr = np.cumsum([0, *map(len, case.histories)])
    types = np.zeros(len(items), np.int32)
    sequences = Sequences(indptr, items.astype(np.int32), types, seconds * MICROSECONDS)

    columns: dict[str, int] = {}
    rows = []
    for title, tags in zip(case.titles, case.tags, strict=True):
        terms = dict.fromkeys(tokenize(title) + [f"#{tag}" for tag in tags])
        rows.append(np.array([columns.setdefault(term, len(columns)) for term in terms], np.int32))
    return sequences, CSRMatrix.ones(rows)


def _scores(model: SequenceModel, histories: list[History]) -> np.ndarray:
    """Return each history's logit for each item."""
    queries = []
    for history in histories:
        items, seconds = np.array(history[-model.max_history :]).T
        types = np.zeros(len(items), np.int32)
        queries.append(model.encode(model.item_vectors[items], types, seconds * MICROSECONDS))
    return np.array(queries) @ model.item_vectors.T + model.item_bias


def compare(name: str, epochs: list[dict]) -> Iterator[results.Row]:
    """Yield the times to the accuracy of SASRec's best epoch on validation, and Braid's own."""
    scored = [epoch for epoch in epochs if "test" in epoch]
    target = scored[-1]["test"]
    first = next(epoch for epoch in scored if epoch["test"] >= target)
    against = f"SASRec: {first['seconds']:.0f} CPU s (nDCG@10 {target:.4f})"
    if not epochs[-1]["converged"]:
        against += ", stopped by the time limit"

    case = load_case(name)
    work = f"Sequence model to equal nDCG@10, `{name}`"
    for seconds, score in by_braid(case):
        if score >= target:
            reached = f"{seconds:.2f} CPU s (nDCG@10 {score:.4f})"
            yield results.Row(work, reached, against, first["seconds"] / seconds)
            break
    else:
        yield results.Row(work, "not reached", against)

    seconds, score = by_default(case)
    yield results.Row(f"Sequence model, `{name}`", f"{seconds:.1f} CPU s (nDCG@10 {score:.4f})")


def main(python: Path, cases: list[str] = CASES, max_seconds: float = 1000) -> None:
    """The time that the sequence model takes to reach SASRec's nDCG@10.

    PYTHON is the interpreter of an environment that has `rectools[torch]`.
    """
    with threadpool_limits(1):
        rows = (
            row for name in cases for row in compare(name, by_sasrec(python, name, max_seconds))
        )
        results.report("sequence_speed", rows)
