"""The experiments of Hu et al.'s paper on Ciao and Epinions, and of HFT on data sets with text."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from benchmarks import in_process, results
from benchmarks.cases import Case, event_hashes, load_case, positions_in_groups
from benchmarks.timing import Stopwatch
from braid.arrays import Array

DATA_SETS = ["ciao", "epinions"]
TRAINING_PERCENTS = [20, 50, 80]
REGULARISATIONS = ("regularisation", "user_bias_regularisation", "item_bias_regularisation")

# These data sets have no text, so on them `hft` is the same as `pmf`, and `esmf` the same as `mr3`.
COLUMNS: dict[str, tuple[str, dict[str, Any]]] = {
    "`pmf`, λ = 0.5": ("pmf", dict.fromkeys(REGULARISATIONS, 0.5)),
    **{f"`{model}`": (model, {}) for model in ("pmf", "svd++", "locabal", "mr3", "mr3++")},
}

TEXT_CASES = ("amazon-instruments", "movielens-small:cold")
TEXT_MODELS = ("pmf", "hft", "svd++", "mr3++")


class Outcome(NamedTuple):
    predictions: Array
    cpu_seconds: float


def main(sets: list[str] = DATA_SETS, percents: list[int] = TRAINING_PERCENTS) -> None:
    """Measure the MR3 family: its ablations by share of training data, recall, and topics."""
    recall_rows: list[list[str]] = []

    def rmse_rows() -> Iterator[list[str]]:
        for name in sets:
            for percent in percents:
                case = _thinned(load_case(name), percent)
                outcomes = [_predict(case, model, **given) for model, given in COLUMNS.values()]
                yield [f"`{name}`", f"{percent}%", *_rmse_cells(case, outcomes)]

            # Recall is measured at the last share only.
            for stars in (5, 1):
                cells = [f"{recall(case, each.predictions, stars):.2%}" for each in outcomes]
                recall_rows.append([f"`{name}`", str(stars), *cells])

    results.print_table(["RMSE", "Training", "Mean", *COLUMNS, "Most CPU seconds"], rmse_rows())
    results.print_table([f"Recall at {percents[-1]}%", "Rating", *COLUMNS], recall_rows)

    text_header = ["RMSE", *(f"`{model}`" for model in TEXT_MODELS)]
    results.print_table(text_header, (_text_row(load_case(name)) for name in TEXT_CASES))


def _rmse_cells(case: Case, outcomes: list[Outcome]) -> list[str]:
    """Return the RMSE of the mean rating and of each outcome, then the longest training's time."""
    mean = np.full(len(case.rated_test), case.rated_train["rating"].mean())
    errors = [case.rmse(mean), *(case.rmse(outcome.predictions) for outcome in outcomes)]
    longest = max(outcome.cpu_seconds for outcome in outcomes)
    return [*(f"{error:.4f}" for error in errors), f"{longest:.0f}"]


def _text_row(case: Case) -> list[str]:
    errors = [case.rmse(_predict(case, model).predictions) for model in TEXT_MODELS]
    return [f"`{case.name}`", *(f"{error:.4f}" for error in errors)]


def _thinned(case: Case, percent: int) -> Case:
    """Return a case that trains on `percent` of all events, at most 80, and tests on the rest."""
    # The usual split has used each hash's remainder by 5, so this uses the quotient.
    is_dropped = event_hashes(case.data) // 5 % 80 >= percent
    return replace(case, held_out=case.held_out | is_dropped)


def _predict(case: Case, model: str, **given: Any) -> Outcome:
    records = case.changes()
    with Stopwatch() as watch:
        snapshot = in_process.fit(records, model, **given)
    predictions = in_process.ratings(in_process.serve(records, snapshot), case.rated_test)
    return Outcome(predictions, watch.cpu_seconds)


def recall(case: Case, predictions: Array, stars: int) -> float:
    """Return the paper's Eq. 24, pooled over the users.

    Of a user's k test ratings of `stars`, it is the share that are among the k whose predictions
    are nearest to `stars`.
    """
    users = case.rated_test["user"]
    is_relevant = case.rated_test["rating"] == stars
    nearest_first = np.lexsort((np.abs(predictions - stars), users))

    relevant_counts = np.bincount(users, is_relevant)
    is_in_top = positions_in_groups(users) < relevant_counts[users]
    return float(is_relevant[nearest_first][is_in_top].sum() / is_relevant.sum())
