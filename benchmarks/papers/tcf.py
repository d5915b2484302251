"""The claims of the TCF paper: clicks help, and help most where ratings are fewest."""

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

import numpy as np
import typer

from benchmarks import in_process, results
from benchmarks.cases import Case, crc, load_case
from benchmarks.public_data import EVENT_TYPES
from braid.arrays import Array
from braid.changes import Changes

CASES = ("book-crossing", "movielens-small", "movielens-small:cold")
MODELS = ("emb-mf", "cdl", "tcf")
PERCENTAGES = (10, 20, 50, 80)


def main(
    case: Annotated[list[str] | None, typer.Option(help="Default: those in the docs.")] = None,
    model: Annotated[list[str] | None, typer.Option(help="Default: emb-mf, cdl, tcf.")] = None,
    thinned: Annotated[bool, typer.Option(help="Turn ratings into clicks.")] = False,
) -> None:
    """TCF against CDL, with default settings."""
    if thinned:
        header = "Ratings kept", "Test ratings of", "Count", "cdl", "tcf", "Gain", "Standard error"
        for each in map(load_case, case or ["movietweetings"]):
            results.print_table(
                header, (r for kept in PERCENTAGES for r in _thinned_rows(each, kept))
            )
    else:
        rows = (_row(load_case(name), m) for name in case or CASES for m in model or MODELS)
        results.print_table(("Case", "Model", "RMSE", "CPU seconds"), rows)


def _row(case: Case, model: str) -> list[str]:
    start = time.process_time()
    error = float(np.sqrt(_squared_errors(case, case.changes(), model).mean()))
    results.save("tcf", f"{case.name} {model}", error)
    return [case.name, model, f"{error:.4f}", f"{time.process_time() - start:.0f}"]


def _squared_errors(case: Case, records: Changes, model: str) -> Array:
    recommender = in_process.serve(records, in_process.fit(records, model))
    errors: Array = in_process.ratings(recommender, case.rated_test) - case.rated_test["rating"]
    return errors**2


def _thinned(case: Case, percentage: int) -> Changes:
    """The training part with that share of its ratings. The others remain as clicks."""
    events, data = case.train.copy(), case.data
    pairs = events[["user", "item"]].tolist()
    dropped = crc(f"{data.items[i].id},{data.users[u]}" for u, i in pairs) % 100 >= percentage
    events["rating"][dropped], events["type"][dropped] = np.nan, EVENT_TYPES["click"].key
    return replace(case.changes(), events=events)


def _thinned_rows(case: Case, percentage: int) -> Iterator[list[object]]:
    records, items = _thinned(case, percentage), case.rated_test["item"]
    errors = np.array(
        [_squared_errors(case, records, model) for model in ("cdl", "tcf")], np.float64
    )
    rated = np.isin(items, records.events["item"][~np.isnan(records.events["rating"])])
    clicked = np.isin(items, records.events["item"]) & ~rated
    for label, chosen in ("all items", slice(None)), ("items with clicks only", clicked):
        cdl, tcf = errors[:, chosen]
        before, after = np.sqrt([cdl.mean(), tcf.mean()])
        doubt = np.std(cdl - tcf) / np.sqrt(len(cdl)) / (2 * cdl.mean())
        results.save("tcf", f"{case.name} {percentage}% {label}", {"cdl": before, "tcf": after})
        figures = f"{before:.4f}", f"{after:.4f}", f"{1 - after / before:.2%}", f"{doubt:.2%}"
        yield [f"{percentage}%", label, len(cdl), *figures]
