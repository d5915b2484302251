"""The experiments of Hu et al.'s paper, on Ciao and Epinions, and HFT on a set with reviews."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks import in_process, results
from benchmarks.cases import Case, crc, load_case
from braid.arrays import Array

SETS = ["ciao", "epinions"]
PERCENTS = [20, 50, 80]
PENALTIES = ("regularisation", "user_bias_regularisation", "item_bias_regularisation")
# These sets have no text, so `hft` is `pmf` on them, and `mr3` is `esmf`.
COLUMNS: dict[str, tuple[str, dict[str, Any]]] = {
    "`pmf`, λ = 0.5": ("pmf", dict.fromkeys(PENALTIES, 0.5)),
    **{f"`{model}`": (model, {}) for model in ("pmf", "svd++", "locabal", "mr3", "mr3++")},
}
WITH_TEXT = ("amazon-instruments", "movielens-small:cold")


def main(sets: list[str] = SETS, percents: list[int] = PERCENTS) -> None:
    """The MR3 family: ablations by share of training data, recall, and topics."""
    recalls: list[list[str]] = []

    def errors() -> Iterator[list[str]]:
        for name in sets:
            for percent in percents:
                case = _thinned(load_case(name), percent)
                found = [_predict(case, model, **given) for model, given in COLUMNS.values()]
                mean = np.full(len(case.rated_test), case.rated_train["rating"].mean())
                scores = [case.rmse(each) for each in (mean, *(ratings for ratings, _ in found))]
                slowest = max(seconds for _, seconds in found)
                yield [f"`{name}`", f"{percent}%", *(f"{s:.4f}" for s in scores), f"{slowest:.0f}"]
            for stars in (5, 1):
                shares = (f"{recall(case, ratings, stars):.2%}" for ratings, _ in found)
                recalls.append([f"`{name}`", str(stars), *shares])

    results.print_table(["RMSE", "Training", "Mean", *COLUMNS, "Most CPU seconds"], errors())
    results.print_table([f"Recall at {percents[-1]}%", "Rating", *COLUMNS], recalls)
    models = ("pmf", "hft", "svd++", "mr3++")
    results.print_table(
        ["RMSE", *(f"`{model}`" for model in models)],
        (
            [f"`{case.name}`", *(f"{case.rmse(_predict(case, m)[0]):.4f}" for m in models)]
            for case in map(load_case, WITH_TEXT)
        ),
    )


def _thinned(case: Case, percent: int) -> Case:
    """Keeps `percent` of all events, at most the usual 80, for training and tests on the rest."""
    data = case.data
    pairs = data.events[["user", "item"]].tolist()
    hashes = crc(f"{data.users[user]},{data.items[item].id}" for user, item in pairs)
    return Case(case.name, data, case.held_out | (hashes // 5 % 80 >= percent))


def _predict(case: Case, model: str, **given: Any) -> tuple[Array, float]:
    records, start = case.changes(), time.process_time()
    snapshot = in_process.fit(records, model, **given)
    seconds = time.process_time() - start
    return in_process.ratings(in_process.serve(records, snapshot), case.rated_test), seconds


def recall(case: Case, predictions: Array, stars: int) -> float:
    """Eq. 24: the share of a user's k test ratings of `stars` among the k predicted nearest."""
    users, wanted = case.rated_test["user"], case.rated_test["rating"] == stars
    order = np.lexsort((np.abs(predictions - stars), users))
    place = np.arange(len(users)) - users.searchsorted(users)
    return float(wanted[order][place < np.bincount(users, wanted)[users]].sum() / wanted.sum())
