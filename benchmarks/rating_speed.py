"""The rating head against myFM, each on one thread.

Neither side is timed while its input is read. myFM has the features and rank of `peers.rating`.
"""

import time
from collections.abc import Iterator

import myfm

from benchmarks import in_process, results
from benchmarks.cases import Case, load_case
from benchmarks.peers.rating import MYFM_RANK, myfm_inputs
from braid_trainer.executor import threads
from braid_trainer.models.contract import Run
from braid_trainer.models.default.rating.fit import fit_rating
from braid_trainer.training_set import TrainingSet

CASES = ["movielens-small", "ciao", "epinions"]
MYFM_SWEEPS = 100
SWEEPS = (6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 200)


def by_myfm(case: Case) -> tuple[float, float]:
    """CPU seconds and RMSE."""
    (train, test, sizes), model = myfm_inputs(case), myfm.MyFMRegressor(MYFM_RANK)
    ratings, start = case.rated_train["rating"], time.process_time()
    kept = MYFM_SWEEPS * 9 // 10
    model.fit(None, ratings, train, group_shapes=sizes, n_iter=MYFM_SWEEPS, n_kept_samples=kept)
    seconds = time.process_time() - start
    return seconds, case.rmse(model.predict(None, test).clip(ratings.min(), ratings.max()))


def by_braid(case: Case) -> Iterator[tuple[int, float, float]]:
    """Sweeps, CPU seconds and RMSE of ever longer chains, each from the start."""
    records = case.changes()
    data = TrainingSet.of(records)
    with threads(1) as executor:
        fit_rating(data, Run(executor, None), iterations=1)
        for sweeps in SWEEPS:
            start = time.process_time()
            head = fit_rating(data, Run(executor, None), iterations=sweeps)
            seconds = time.process_time() - start
            recommender = in_process.serve(records, data.snapshot(rating=head))
            yield sweeps, seconds, case.rmse(in_process.ratings(recommender, case.rated_test))


def _row(case: Case) -> results.Row:
    work, (theirs, target) = f"Rating head to equal RMSE, `{case.name}`", by_myfm(case)
    against = f"myFM: {theirs:.1f} CPU s ({MYFM_SWEEPS} sweeps, RMSE {target:.4f})"
    for sweeps, ours, rmse in by_braid(case):
        if rmse <= target:
            reached = f"{ours:.2f} CPU s ({sweeps} sweeps, RMSE {rmse:.4f})"
            return results.Row(work, reached, against, theirs / ours)
    return results.Row(work, "not reached", against)


def main(cases: list[str] = CASES) -> None:
    """The time that the rating head takes to reach myFM's RMSE."""
    results.report("rating_speed", (_row(load_case(name)) for name in cases))
