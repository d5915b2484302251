"""`ctr` against Cornac's CTR: the same texts, factors, sweeps and weights, and no tuning.

Neither side is timed while it tokenises. Braid's time includes the LDA that it starts from.
"""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import cornac

from benchmarks import in_process, results
from benchmarks.cases import Case, load_case
from braid.settings import Settings
from braid_trainer import models
from braid_trainer.executor import threads
from braid_trainer.models.contract import Run
from braid_trainer.models.papers.rctr.settings import CtrSettings
from braid_trainer.training_set import TrainingSet

VOCABULARY, LDA_SWEEPS = 8000, 30
UNSEEN, USER_REGULARISATION, ITEM_REGULARISATION = 0.01, 10, 0.1  # chosen on validation data


class Outcome(NamedTuple):
    seconds: float
    cpu_seconds: float
    metrics: dict[str, float]

    def __str__(self) -> str:
        accuracy = ", ".join(f"{name} {value:.4f}" for name, value in self.metrics.items())
        return f"{self.seconds:.1f} s ({self.cpu_seconds:.1f} CPU s; {accuracy})"


def _timed(work: Callable[[], Any]) -> tuple[Any, float, float]:
    start, cpu_start = time.perf_counter(), time.process_time()
    return work(), time.perf_counter() - start, time.process_time() - cpu_start


def by_braid(case: Case, factors: int, iterations: int) -> Outcome:
    settings = CtrSettings(
        factors=factors,
        iterations=iterations,
        vocabulary=VOCABULARY,
        lda_iterations=LDA_SWEEPS,
        unseen_confidence=UNSEEN,
        user_regularisation=USER_REGULARISATION,
        item_regularisation=ITEM_REGULARISATION,
    )
    data = TrainingSet.of(case.changes())
    with threads(Settings().threads) as executor:
        run = Run(executor, None)
        warm_up = settings.model_copy(update={"iterations": 1, "lda_iterations": 1})
        models.fit("ctr", data, warm_up, run)
        fitted, seconds, cpu_seconds = _timed(lambda: models.fit("ctr", data, settings, run))
    lists = in_process.lists(in_process.serve(case.changes(), fitted.snapshot), case)
    return Outcome(seconds, cpu_seconds, case.ranking_metrics(lists))


def by_cornac(case: Case, factors: int, iterations: int) -> Outcome:
    users, items = ({key: key for key in range(count)} for count in case.shape)
    seen = case.seen.tocoo()
    data = cornac.data.Dataset(*case.shape, users, items, (seen.row, seen.col, seen.data))
    texts = [item.text or "" for item in case.data.items]
    text = cornac.data.TextModality(texts, list(items), max_vocab=VOCABULARY)
    data.add_modalities(item_text=text.build(items))
    model = cornac.models.CTR(
        k=factors,
        max_iter=iterations,
        lambda_u=USER_REGULARISATION,
        lambda_v=ITEM_REGULARISATION,
        b=UNSEEN,
        verbose=False,
        seed=0,
    )
    _, seconds, cpu_seconds = _timed(lambda: model.fit(data))
    lists = case.lists(lambda some: model.U[some] @ model.V.T)
    return Outcome(seconds, cpu_seconds, case.ranking_metrics(lists))


def main(case: str = "citeulike-t", factors: int = 50, iterations: int = 10) -> None:
    """The time to train CTR, against Cornac."""
    ours, theirs = (fit(load_case(case), factors, iterations) for fit in (by_braid, by_cornac))
    work = f"`ctr`, `{case}`, {factors} factors, {iterations} sweeps"
    row = results.Row(work, str(ours), f"Cornac: {theirs}", theirs.seconds / ours.seconds)
    results.report("ctr_speed", [row])
