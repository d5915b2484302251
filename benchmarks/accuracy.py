"""The default model's accuracy on every case, imported from files and queried over HTTP."""

from statistics import geometric_mean
from typing import Annotated, Any

import httpx
import numpy as np
import typer

from benchmarks import results
from benchmarks.cases import CASES, LIST_LENGTH, RANKING_CASES, RATING_CASES, Case, load_case
from benchmarks.peers import RANKERS, RATERS
from benchmarks.site import new_site, retrain
from braid.arrays import Array

_PAIRS_PER_REQUEST = 10_000


def _lists(client: httpx.Client, case: Case) -> list[Array]:
    """Return the service's list of item keys for each of the case's users."""
    key_of_id = {item.id: item.key for item in case.data.items}
    options: dict[str, Any] = {"n": LIST_LENGTH}
    if case.split == "cold":
        options["candidates"] = [case.data.items[key].id for key in case.candidates]

    lists = []
    for user in case.users:
        response = client.post("/recommend", json=options | {"user": case.data.users[user]})
        items = response.raise_for_status().json()["items"]
        lists.append(np.array([key_of_id[item["id"]] for item in items]))
    return lists


def _ratings(client: httpx.Client, case: Case) -> Array:
    """Return the service's prediction for each of the case's test ratings."""
    pairs = [
        {"user": case.data.users[user], "item": case.data.items[item].id}
        for user, item in case.rated_test[["user", "item"]].tolist()
    ]
    ratings = []
    for start in range(0, len(pairs), _PAIRS_PER_REQUEST):
        response = client.post(
            "/predict", json={"pairs": pairs[start : start + _PAIRS_PER_REQUEST]}
        )
        predictions = response.raise_for_status().json()["predictions"]
        ratings += [prediction["rating"] for prediction in predictions]
    return np.array(ratings)


def measure(case: Case) -> dict[str, Any]:
    """Return the case's metrics, and the seconds of a first training and of a retraining."""
    with new_site() as site:
        site.import_case(case)
        with site.serve() as server:
            result: dict[str, Any] = {"first": retrain(server)}
            if case.name in RANKING_CASES:
                result |= case.ranking_metrics(_lists(server.client, case))
            if case.name in RATING_CASES:
                result["rmse"] = case.rmse(_ratings(server.client, case))
            result["report"] = server.get("/admin/snapshots")["snapshots"][0]["report"]

            # The retraining is only timed, so it may see test events: 1% more than there were.
            test_rows = np.random.default_rng(0).permutation(np.flatnonzero(case.held_out))
            site.import_events(case, test_rows[: len(case.train) // 100])
            result["again"] = retrain(server)
    return result


def best_peer(name: str, metric: str) -> float | None:
    """Return the best saved score of any peer on a case, or None if there is none."""
    peers = results.load("peers").get(name, {})
    scores = [result[metric] for result in peers.values() if metric in result]
    best = min if metric == "rmse" else max
    return best(scores, default=None)


def _peer_cell(score: float | None, best: float | None) -> str:
    if score is None:
        return ""
    return f"**{score:.4f}**" if score == best else f"{score:.4f}"


def _print_comparison(metric: str, peers: list[str], names: list[str]) -> None:
    """Print a table of the saved scores of Braid and the peers, on the cases with these names."""
    braid_results = results.load("accuracy")
    peer_results = results.load("peers")
    rows = []
    ratios = []
    for name in names:
        score = braid_results[name][metric]
        best = best_peer(name, metric)
        peer_scores = [peer_results.get(name, {}).get(peer, {}).get(metric) for peer in peers]
        cells = [_peer_cell(peer_score, best) for peer_score in peer_scores]
        rows.append([f"`{name}`", *cells, f"{score:.4f}", f"{score / best:.3f}" if best else ""])
        if best:
            ratios.append(score / best)

    if ratios:
        empty_cells = [""] * (len(peers) + 1)
        rows.append(["Geometric mean", *empty_cells, f"{geometric_mean(ratios):.3f}"])
    results.print_table([metric, *peers, "Braid", "To best peer"], rows)


def _print_training_times(names: list[str]) -> None:
    saved = results.load("accuracy")
    rows = []
    for name in names:
        first = saved[name]["first"]
        again = saved[name]["again"]
        rows.append([f"`{name}`", f"{first:.1f} s", f"{again:.1f} s", f"{again / first:.0%}"])
    results.print_table(["Case", "First training", "After 1% more events", "Share"], rows)


def main(cases: Annotated[list[str] | None, typer.Argument()] = None, kept: bool = False) -> None:
    """Measure the default model's accuracy and training time, beside the peers.

    With --kept, only print the saved results.
    """
    wanted = cases or CASES
    if not kept:
        for name in wanted:
            results.save("accuracy", name, measure(load_case(name)))

    names = [name for name in sorted(results.load("accuracy")) if name in wanted]
    _print_comparison("ndcg@20", list(RANKERS), [name for name in names if name in RANKING_CASES])
    _print_comparison("rmse", list(RATERS), [name for name in names if name in RATING_CASES])
    _print_training_times(names)
