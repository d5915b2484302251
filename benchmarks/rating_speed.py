"""The speed of the rating head against myFM's, each on one thread.

Neither is timed while its input is read. myFM has the features and the rank of `peers.rating`.
"""

from collections.abc import Iterator
from typing import NamedTuple

import myfm

from benchmarks import in_process, results
from benchmarks.cases import Case, load_case
from benchmarks.peers.rating import MYFM_RANK, myfm_inputs
from benchmarks.timing import Stopwatch
from braid_trainer.executor import threads
from braid_trainer.models.contract import Run
from braid_trainer.models.default.rating.fit import fit_rating
from braid_trainer.training_set import TrainingSet

CASES = ["movielens-small", "ciao", "epinions"]
MYFM_SWEEPS = 100
MYFM_KEPT_SAMPLES = 90
CHAIN_LENGTHS = (6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 200)


class Outcome(NamedTuple):
    sweeps: int
    cpu_seconds: float
    rmse: float

    def __str__(self) -> str:
        return f"{self.cpu_seconds:.2f} CPU s ({self.sweeps} sweeps, RMSE {self.rmse:.4f})"


def by_myfm(case: Case) -> Outcome:
    train, test, group_sizes = myfm_inputs(case)
    ratings = case.rated_train["rating"]
    model = myfm.MyFMRegressor(MYFM_RANK)
    with Stopwatch() as watch:
        model.fit(
            None,
            ratings,
            train,
            group_shapes=group_sizes,
            n_iter=MYFM_SWEEPS,
            n_kept_samples=MYFM_KEPT_SAMPLES,
        )
    predictions = model.predict(None, test).clip(ratings.min(), ratings.max())
    return Outcome(MYFM_SWEEPS, watch.cpu_seconds, case.rmse(predictions))


def by_braid(case: Case) -> Iterator[Outcome]:
    """Yield the outcomes of ever longer chains, each of which is run from the start."""
    records = case.changes()
    data = TrainingSet.of(records)
    with threads(1) as executor:
        run = Run(executor, None)
        fit_rating(data, run, iterations=1)  # This loads the kernels.

        for sweeps in CHAIN_LENGTHS:
            with Stopwatch() as watch:
                head = fit_rating(data, run, iterations=sweeps)
            recommender = in_process.serve(records, data.snapshot(rating=head))
            predictions = in_process.ratings(recommender, case.rated_test)
            yield Outcome(sweeps, watch.cpu_seconds, case.rmse(predictions))


def _compare(case: Case) -> results.Row:
    work = f"Rating head to equal RMSE, `{case.name}`"
    peer = by_myfm(case)
    against = f"myFM: {peer}"
    for outcome in by_braid(case):
        if outcome.rmse <= peer.rmse:
            return results.Row(work, str(outcome), against, peer.cpu_seconds / outcome.cpu_seconds)
    return results.Row(work, "not reached", against)


def main(cases: list[str] = CASES) -> None:
    """Measure the time that the rating head takes to reach myFM's RMSE."""
    results.report("rating_speed", (_compare(load_case(name)) for name in cases))
