"""The experiments of Wang and Li's paper, on CiteULike."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
import typer

from benchmarks import in_process, results
from benchmarks.cases import Case, load_case
from benchmarks.timing import Stopwatch
from braid.changes import Changes, StoredItem

CASES = ("citeulike-t", "citeulike-t:sparse", "citeulike-t:dense", "citeulike-t:cold")
MODELS = ("wmf", "ctr", "rctr")
METRICS = ("ndcg@20", "recall@50", "recall@300")

VARIANT_CASES = ("citeulike-t:sparse",)
VARIANTS: dict[str, dict[str, Any]] = {
    "as shipped": {},
    "tied (s = v)": {"tied": True},
    "no sampled non-links": {"non_links": 0},
    "CTR's usual settings": {
        "unseen_confidence": 0.01,
        "user_regularisation": 0.01,
        "item_regularisation": 100,
        "relation_regularisation": 1000,
        "link_weight": 20,
    },
}


def main(
    case: Annotated[list[str] | None, typer.Option(help="Default: all four splits.")] = None,
    model: Annotated[list[str] | None, typer.Option(help="Default: wmf, ctr and rctr.")] = None,
    variants: Annotated[bool, typer.Option(help="Compare variants of rctr instead.")] = False,
) -> None:
    """Compare RCTR with CTR and WMF, with default settings."""
    if variants:
        rows = _variant_rows(case or VARIANT_CASES)
    else:
        rows = _model_rows(case or CASES, model or MODELS)
    results.print_table(("Case", "Model", *METRICS, "CPU seconds"), rows)


def _model_rows(names: Sequence[str], models: Sequence[str]) -> Iterator[list[str]]:
    for case in map(load_case, names):
        is_cold = case.split == "cold"
        for model in models:
            if is_cold and model == "wmf":
                continue  # It knows nothing about an item without feedback.
            yield _measure(case, model, case.changes(), model)
            if is_cold and model == "rctr":
                yield _measure(case, "rctr, items added live", _without_test_items(case), model)


def _variant_rows(names: Sequence[str]) -> Iterator[list[str]]:
    for case in map(load_case, names):
        for variant, given in VARIANTS.items():
            yield _measure(case, f"rctr, {variant}", case.changes(), "rctr", **given)


def _without_test_items(case: Case) -> Changes:
    """Return the training data without the texts and the links of the items that are tested."""
    records = case.changes()
    tested = set(case.candidates.tolist())
    items = [
        StoredItem(item.key, item.id) if item.key in tested else item for item in records.items
    ]
    is_tested_link = np.isin(records.links, case.candidates).any(axis=1)
    return replace(records, items=items, links=records.links[~is_tested_link])


def _measure(case: Case, label: str, records: Changes, model: str, **given: Any) -> list[str]:
    """Train on `records`, serve with all of the case's, and save and return the table's row."""
    with Stopwatch() as watch:
        snapshot = in_process.fit(records, model, **given)

    recommender = in_process.serve(case.changes(), snapshot)
    metrics = case.ranking_metrics(in_process.lists(recommender, case))
    results.save("rctr", f"{case.name} {label}", metrics)
    cells = [f"{metrics[name]:.4f}" for name in METRICS]
    return [case.name, label, *cells, f"{watch.cpu_seconds:.0f}"]
