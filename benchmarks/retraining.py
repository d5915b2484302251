"""The cost and the accuracy of many retrainings in a row, each after 1% more events."""

from dataclasses import replace
from statistics import mean, median
from typing import Annotated, Any

import numpy as np
import typer

from benchmarks import results
from benchmarks.cases import Case, load_case
from benchmarks.site import new_site
from benchmarks.timing import Stopwatch
from braid.arrays import Array, isin_sorted, packed
from braid.model import format as snapshot_format
from braid.model.snapshot import Snapshot
from braid.settings import Settings
from braid.store import Store
from braid_trainer.evaluation.evaluator import Evaluator
from braid_trainer.evaluation.validation import Validation, with_future, without_pairs
from braid_trainer.train import train
from braid_trainer.training_set import TrainingSet

CASES = ("ciao", "epinions", "next/movielens-small:time")

_RETRAININGS = 20
_GROWTH = 0.01
_MAX_LISTS = 5_000


def measure(case: Case) -> dict[str, Any]:
    """Return the CPU seconds of each training, and the metrics of three models on the test part.

    They are the first model, the last retrained one, and one that is trained afresh on the same
    events as that. All three answer with all the training events stored.
    """
    first_rows, *later_rows = _instalments(case)
    is_withheld = np.ones(len(case.held_out), bool)
    is_withheld[first_rows] = False

    with new_site() as site:
        site.import_case(replace(case, held_out=is_withheld))
        with Store(site.url, site.folder / "cache") as store:
            config = Settings(database_url=site.url)
            snapshots = {}
            snapshots["first"], first_seconds = _train(store, config)

            seconds = []
            for rows in later_rows:
                site.import_events(case, rows)
                snapshots["retrained"], spent = _train(store, config)
                seconds.append(spent)

            # Naming the default seed counts as new settings, so nothing is reused.
            snapshots["fresh"], fresh_seconds = _train(store, config, seed=0)

            last_change = store.poll().number
            site.import_events(case, np.flatnonzero(case.held_out))
            test = _test_part(store, last_change, is_by_time=case.split == "time")
            evaluation = Evaluator(test, _MAX_LISTS).compare(snapshots)

    metrics = {name: each.summary() for name, each in evaluation.models.items()}
    return {"first": first_seconds, "again": seconds, "fresh": fresh_seconds, "metrics": metrics}


def _instalments(case: Case) -> list[Array]:
    """Return the rows of the first training's events, and then those that each retraining adds."""
    rows = np.flatnonzero(~case.held_out)
    if case.split == "time":
        rows = rows[case.data.events["time"][rows].argsort(kind="stable")]
    else:
        rows = np.random.default_rng(0).permutation(rows)

    sizes = len(rows) / (1 + _GROWTH) ** np.arange(_RETRAININGS, 0, -1)
    return np.split(rows, sizes.astype(int))


def _train(store: Store, config: Settings, **given: Any) -> tuple[Snapshot, float]:
    """Return a new snapshot, and the CPU seconds from reading the records to publishing it."""
    with Stopwatch() as watch:
        snapshot_id, _ = train(store, config, "braid", given)
    path = store.snapshots.download(store.snapshots.get(snapshot_id))
    return snapshot_format.read(path), watch.cpu_seconds


def _test_part(store: Store, last_change: int, is_by_time: bool) -> Validation:
    """Return the split that holds out the events that were imported after a change."""
    data = TrainingSet.of(store.training_data())
    test = store.events_since(last_change)
    if is_by_time:
        return with_future(data.with_events(data.events["time"] < test["time"].min()), test)

    pair_codes = packed(data.pairs["user"], data.pairs["item"])
    is_test = isin_sorted(pair_codes, packed(test["user"], test["item"]))
    return without_pairs(data, is_test, "random")


def main(cases: Annotated[list[str] | None, typer.Argument()] = None) -> None:
    """Measure 20 retrainings in a row: their CPU time, and the accuracy of the last."""
    times = []
    accuracy = []
    for name in cases or CASES:
        result = measure(load_case(name))
        results.save("retraining", name, result)

        first = result["first"]
        shares = [f"{statistic(result['again']) / first:.0%}" for statistic in (median, mean, max)]
        times.append([f"`{name}`", f"{first:.1f} s", f"{median(result['again']):.1f} s", *shares])
        for model, metrics in result["metrics"].items():
            accuracy.append([f"`{name}`", model, metrics["ndcg@20"], metrics.get("rmse", "")])

    header = ["Case", "First training", "Median retraining", "Median share", "Mean", "Most"]
    results.print_table(header, times)
    results.print_table(["Case", "Model", "nDCG@20", "RMSE"], accuracy)
