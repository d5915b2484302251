"""The default model on every case, imported from files and asked through HTTP."""

from collections.abc import Iterator
from itertools import islice
from statistics import geometric_mean
from typing import Annotated, Any

import httpx
import numpy as np
import typer

from benchmarks import results
from benchmarks.cases import CASES, DEPTH, RANKING_CASES, RATING_CASES, Case, load_case
from benchmarks.peers import RANKERS, RATERS
from benchmarks.site import new_site, retrain
from braid.arrays import Array

_PAIRS_AT_ONCE = 10_000


def _lists(client: httpx.Client, case: Case) -> Iterator[Array]:
    keys = {item.id: item.key for item in case.data.items}
    body: dict[str, Any] = {"n": DEPTH}
    if case.split == "cold":
        body["candidates"] = [case.data.items[key].id for key in case.candidates]
    for user in case.users:
        answer = client.post("/recommend", json=body | {"user": case.data.users[user]})
        yield np.array([keys[item["id"]] for item in answer.raise_for_status().json()["items"]])


def _ratings(client: httpx.Client, case: Case) -> Iterator[float]:
    pairs = (
        {"user": case.data.users[user], "item": case.data.items[item].id}
        for user, item in case.rated_test[["user", "item"]].tolist()
    )
    while batch := list(islice(pairs, _PAIRS_AT_ONCE)):
        answer = client.post("/predict", json={"pairs": batch}).raise_for_status()
        yield from (prediction["rating"] for prediction in answer.json()["predictions"])


def measure(case: Case) -> dict[str, Any]:
    with new_site() as site:
        site.import_case(case)
        with site.serve() as server:
            result: dict[str, Any] = {"first": retrain(server)}
            if case.name in RANKING_CASES:
                result |= case.ranking_metrics(list(_lists(server.client, case)))
            if case.name in RATING_CASES:
                result["rmse"] = case.rmse(np.array(list(_ratings(server.client, case))))
            result["report"] = server.get("/admin/snapshots")["snapshots"][0]["report"]
            more = np.random.default_rng(0).permutation(np.flatnonzero(case.held_out))
            site.import_events(case, more[: len(case.train) // 100])
            return result | {"again": retrain(server)}


def best_peer(name: str, metric: str) -> float | None:
    scores = [p[metric] for p in results.load("peers").get(name, {}).values() if metric in p]
    return (min if metric == "rmse" else max)(scores, default=None)


def _print_table(metric: str, peers: list[str], names: list[str]) -> None:
    ours, theirs = results.load("accuracy"), results.load("peers")
    rows, ratios = [], []
    for name in names:
        score, best = ours[name][metric], best_peer(name, metric)
        scores = [theirs.get(name, {}).get(peer, {}).get(metric) for peer in peers]
        cells = ["" if s is None else f"**{s:.4f}**" if s == best else f"{s:.4f}" for s in scores]
        rows.append([f"`{name}`", *cells, f"{score:.4f}", f"{score / best:.3f}" if best else ""])
        ratios += [score / best] if best else []
    if ratios:
        rows.append(["Geometric mean", *[""] * (len(peers) + 1), f"{geometric_mean(ratios):.3f}"])
    results.print_table([metric, *peers, "Braid", "To best peer"], rows)


def main(cases: Annotated[list[str] | None, typer.Argument()] = None, kept: bool = False) -> None:
    """The default model's accuracy and training time, beside the peers. --kept only prints."""
    for name in () if kept else cases or CASES:
        results.save("accuracy", name, measure(load_case(name)))
    ours = {
        name: r for name, r in sorted(results.load("accuracy").items()) if name in (cases or CASES)
    }
    _print_table("ndcg@20", list(RANKERS), [name for name in ours if name in RANKING_CASES])
    _print_table("rmse", list(RATERS), [name for name in ours if name in RATING_CASES])
    results.print_table(
        ["Case", "First training", "After 1% more events", "Share"],
        (
            [
                f"`{name}`",
                f"{r['first']:.1f} s",
                f"{r['again']:.1f} s",
                f"{r['again'] / r['first']:.0%}",
            ]
            for name, r in ours.items()
        ),
    )
