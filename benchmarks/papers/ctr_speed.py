"""The speed of `ctr` against Cornac's CTR, with the same texts, factors, sweeps and weights.

Neither is tuned, or timed while it tokenises. Braid's time includes the LDA that it starts from.
"""

from typing import NamedTuple

import cornac

from benchmarks import in_process, results
from benchmarks.cases import Case, load_case
from benchmarks.papers.cornac_data import cornac_data_set
from benchmarks.timing import Stopwatch
from braid.settings import Settings
from braid_trainer import models
from braid_trainer.executor import threads
from braid_trainer.models.contract import Run
from braid_trainer.models.papers.rctr.settings import CtrSettings
from braid_trainer.training_set import TrainingSet

VOCABULARY_SIZE = 8000
LDA_SWEEPS = 30

# These three were chosen for `ctr` on validation data.
UNSEEN_CONFIDENCE = 0.01
USER_REGULARISATION = 10
ITEM_REGULARISATION = 0.1


class Outcome(NamedTuple):
    time: Stopwatch
    metrics: dict[str, float]

    def __str__(self) -> str:
        accuracy = ", ".join(f"{name} {value:.4f}" for name, value in self.metrics.items())
        return f"{self.time.seconds:.1f} s ({self.time.cpu_seconds:.1f} CPU s; {accuracy})"


def by_braid(case: Case, factors: int, iterations: int) -> Outcome:
    settings = CtrSettings(
        factors=factors,
        iterations=iterations,
        vocabulary=VOCABULARY_SIZE,
        lda_iterations=LDA_SWEEPS,
        unseen_confidence=UNSEEN_CONFIDENCE,
        user_regularisation=USER_REGULARISATION,
        item_regularisation=ITEM_REGULARISATION,
    )
    records = case.changes()
    data = TrainingSet.of(records)
    with threads(Settings().threads) as executor:
        run = Run(executor, None)
        warm_up = settings.model_copy(update={"iterations": 1, "lda_iterations": 1})
        models.fit("ctr", data, warm_up, run)
        with Stopwatch() as watch:
            fitted = models.fit("ctr", data, settings, run)

    lists = in_process.lists(in_process.serve(records, fitted.snapshot), case)
    return Outcome(watch, case.ranking_metrics(lists))


def by_cornac(case: Case, factors: int, iterations: int) -> Outcome:
    seen = case.seen.tocoo()
    texts = [item.text or "" for item in case.data.items]
    data = cornac_data_set(case, (seen.row, seen.col, seen.data), texts, VOCABULARY_SIZE)
    model = cornac.models.CTR(
        k=factors,
        max_iter=iterations,
        lambda_u=USER_REGULARISATION,
        lambda_v=ITEM_REGULARISATION,
        b=UNSEEN_CONFIDENCE,
        verbose=False,
        seed=0,
    )
    with Stopwatch() as watch:
        model.fit(data)

    lists = case.lists(lambda users: model.U[users] @ model.V.T)
    return Outcome(watch, case.ranking_metrics(lists))


def main(case: str = "citeulike-t", factors: int = 50, iterations: int = 10) -> None:
    """Measure the time to train CTR, against Cornac."""
    split = load_case(case)
    braid = by_braid(split, factors, iterations)
    peer = by_cornac(split, factors, iterations)
    row = results.Row(
        work=f"`ctr`, `{case}`, {factors} factors, {iterations} sweeps",
        braid=str(braid),
        against=f"Cornac: {peer}",
        ratio=peer.time.seconds / braid.time.seconds,
    )
    results.report("ctr_speed", [row])
