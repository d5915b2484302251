"""The experiments of Wang and Li's paper, on CiteULike."""

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
import typer

from benchmarks import in_process, results
from benchmarks.cases import Case, load_case
from braid.changes import Changes, StoredItem
from braid.model.snapshot import Snapshot

CASES = ("citeulike-t", "citeulike-t:sparse", "citeulike-t:dense", "citeulike-t:cold")
MODELS = ("wmf", "ctr", "rctr")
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
METRICS = ("ndcg@20", "recall@50", "recall@300")


def main(
    case: Annotated[list[str] | None, typer.Option(help="Default: all four splits.")] = None,
    model: Annotated[list[str] | None, typer.Option(help="Default: wmf, ctr and rctr.")] = None,
    variants: Annotated[bool, typer.Option(help="Compare forms of rctr instead.")] = False,
) -> None:
    """RCTR against CTR and WMF, with default settings."""
    if variants:
        rows = (_variant(load_case(name), v) for name in case or CASES[1:2] for v in VARIANTS)
    else:
        rows = (row for name in case or CASES for m in model or MODELS for row in _rows(name, m))
    results.print_table(("Case", "Model", *METRICS, "CPU seconds"), rows)


def _rows(name: str, model: str) -> Iterator[list[str]]:
    case = load_case(name)
    if case.split != "cold" or model != "wmf":  # which knows nothing of an item without feedback
        yield _row(case, model, *_timed(case.changes(), model))
    if case.split == "cold" and model == "rctr":
        yield _row(case, "rctr, items added live", *_timed(_before_arrival(case), model))


def _variant(case: Case, variant: str) -> list[str]:
    return _row(case, f"rctr, {variant}", *_timed(case.changes(), "rctr", **VARIANTS[variant]))


def _before_arrival(case: Case) -> Changes:
    """The training part without the test items' texts and links."""
    records, new = case.changes(), set(case.candidates.tolist())
    items = [StoredItem(item.key, item.id) if item.key in new else item for item in records.items]
    return replace(
        records, items=items, links=records.links[~np.isin(records.links, case.candidates).any(1)]
    )


def _timed(records: Changes, model: str, **given: Any) -> tuple[Snapshot, float]:
    start = time.process_time()
    return in_process.fit(records, model, **given), time.process_time() - start


def _row(case: Case, label: str, snapshot: Snapshot, seconds: float) -> list[str]:
    recommender = in_process.serve(case.changes(), snapshot)
    metrics = case.ranking_metrics(in_process.lists(recommender, case))
    results.save("rctr", f"{case.name} {label}", metrics)
    return [case.name, label, *(f"{metrics[name]:.4f}" for name in METRICS), f"{seconds:.0f}"]
