"""A test of the TCF paper's claims: that clicks help, and help most where ratings are fewest."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

import numpy as np
import typer

from benchmarks import in_process, results
from benchmarks.cases import Case, crc, load_case, rated
from benchmarks.public_data import EVENT_TYPES
from benchmarks.timing import Stopwatch
from braid.arrays import Array
from braid.changes import Changes

CASES = ("book-crossing", "movielens-small", "movielens-small:cold")
MODELS = ("emb-mf", "cdl", "tcf")

THINNED_CASES = ("movietweetings",)
KEPT_PERCENTS = (10, 20, 50, 80)
THINNED_HEADER = (
    "Ratings kept",
    "Test ratings of",
    "Count",
    "cdl",
    "tcf",
    "Gain",
    "Standard error",
)


def main(
    case: Annotated[list[str] | None, typer.Option(help="Default: those in the docs.")] = None,
    model: Annotated[list[str] | None, typer.Option(help="Default: emb-mf, cdl, tcf.")] = None,
    thinned: Annotated[bool, typer.Option(help="Turn ratings into clicks.")] = False,
) -> None:
    """Compare TCF with CDL, with default settings."""
    if thinned:
        for name in case or THINNED_CASES:
            results.print_table(THINNED_HEADER, _thinned_rows(load_case(name)))
    else:
        rows = (
            _measure(load_case(name), each) for name in case or CASES for each in model or MODELS
        )
        results.print_table(("Case", "Model", "RMSE", "CPU seconds"), rows)


def _measure(case: Case, model: str) -> list[str]:
    with Stopwatch() as watch:
        rmse = float(np.sqrt(_squared_errors(case, case.changes(), model).mean()))
    results.save("tcf", f"{case.name} {model}", rmse)
    return [case.name, model, f"{rmse:.4f}", f"{watch.cpu_seconds:.0f}"]


def _squared_errors(case: Case, records: Changes, model: str) -> Array:
    """Train on `records`, and return the squared error on each of the case's test ratings."""
    recommender = in_process.serve(records, in_process.fit(records, model))
    errors: Array = in_process.ratings(recommender, case.rated_test) - case.rated_test["rating"]
    return errors.astype(np.float64) ** 2


def _thinned(case: Case, percent: int) -> Changes:
    """Return the training data with that share of its ratings. The others become clicks."""
    events = case.train.copy()
    pairs = events[["user", "item"]].tolist()
    # With the item first, this hash is independent of the one that made the split.
    hashes = crc(f"{case.data.items[item].id},{case.data.users[user]}" for user, item in pairs)
    is_dropped = hashes % 100 >= percent
    events["rating"][is_dropped] = np.nan
    events["type"][is_dropped] = EVENT_TYPES["click"].key
    return replace(case.changes(), events=events)


def _thinned_rows(case: Case) -> Iterator[list[object]]:
    """Yield two rows for each share of the ratings: for all items, and for those without any."""
    items = case.rated_test["item"]
    for percent in KEPT_PERCENTS:
        records = _thinned(case, percent)
        cdl_errors = _squared_errors(case, records, "cdl")
        tcf_errors = _squared_errors(case, records, "tcf")

        has_events = np.isin(items, records.events["item"])
        has_ratings = np.isin(items, rated(records.events)["item"])
        groups = {
            "all items": np.ones(len(items), bool),
            "items with clicks only": has_events & ~has_ratings,
        }
        for label, is_member in groups.items():
            cells = _compare(
                f"{case.name} {percent}% {label}", cdl_errors[is_member], tcf_errors[is_member]
            )
            yield [f"{percent}%", label, is_member.sum(), *cells]


def _compare(key: str, cdl_errors: Array, tcf_errors: Array) -> list[str]:
    """Save and return both RMSEs, given squared errors, with TCF's gain and its standard error."""
    cdl_rmse = np.sqrt(cdl_errors.mean())
    tcf_rmse = np.sqrt(tcf_errors.mean())
    results.save("tcf", key, {"cdl": cdl_rmse, "tcf": tcf_rmse})

    # A small relative change in the RMSE is half of that in the mean squared error.
    mse_standard_error = np.std(cdl_errors - tcf_errors) / np.sqrt(len(cdl_errors))
    standard_error = mse_standard_error / (2 * cdl_errors.mean())
    gain = 1 - tcf_rmse / cdl_rmse
    return [f"{cdl_rmse:.4f}", f"{tcf_rmse:.4f}", f"{gain:.2%}", f"{standard_error:.2%}"]
