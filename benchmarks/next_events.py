"""How well the default model foresees what happens next, when it is asked over HTTP."""

import gzip
import json
import os
from pathlib import Path
from statistics import geometric_mean, mean
from typing import Annotated, Any, Literal, NamedTuple

import httpx
import numpy as np
import typer

from benchmarks import results
from benchmarks.site import new_site, retrain
from braid_trainer.evaluation.metrics import ndcg, recall


class Task(NamedTuple):
    """How one data set is scored, and the best result that others have reached on it."""

    metric: Literal["nDCG", "MRR", "recall"]
    depth: int
    counts_repeats: bool
    best_outside: float | None
    method: str


TASKS = {
    "beauty": Task("nDCG", 10, False, 0.0611, "BSARec"),
    "sports": Task("nDCG", 10, False, 0.0323, "eSASRec"),
    "diginetica": Task("MRR", 20, True, 0.1904, "GCE-GNN"),
    "yoochoose1_64": Task("MRR", 20, True, 0.3261, "SGNN-HN"),
    "ta-feng": Task("recall", 10, True, 0.1526, "DNNTSP"),
    "retail-reorder": Task("recall", 10, True, 0.2072, "Own purchases and trending"),
    "retail-cart": Task("nDCG", 10, False, 0.2351, "EASE over decayed orders"),
    "deskdrop-replay": Task("nDCG", 20, False, 0.5734, "Live trending with transitions"),
    "gowalla": Task("nDCG", 20, False, 0.1597, "BSPM"),
    "movielens-small": Task("nDCG", 10, False, None, ""),
}


def _listed(client: httpx.Client, question: dict[str, Any], task: Task) -> list[str]:
    """Return the ids that the service lists in answer to a question."""
    if "cart" in question:
        response = client.get("/together", params={"item": question["cart"], "n": task.depth})
    else:
        body = {name: question[name] for name in ("user", "history") if name in question}
        options = {"n": task.depth, "include_seen": task.counts_repeats}
        response = client.post("/recommend", json=body | options)
    return [item["id"] for item in response.raise_for_status().json()["items"]]


def _score(listed: list[str], wanted: list[str], task: Task) -> float:
    hits = np.isin(listed, wanted)
    if task.metric == "MRR":
        return 1 / (int(hits.argmax()) + 1) if hits.any() else 0
    metric = ndcg if task.metric == "nDCG" else recall
    return metric(hits, len(set(wanted)), task.depth)


def measure(name: str) -> dict[str, float]:
    """Return a data set's mean score, and the seconds that its training took."""
    folder = Path(os.environ.get("BRAID_PUBLIC_DATA", "")) / "next" / name
    if not folder.exists():
        raise SystemExit(f"Set BRAID_PUBLIC_DATA to a folder that holds next/{name}.")
    with gzip.open(folder / "questions.jsonl.gz") as file:
        questions = [json.loads(line) for line in file]

    scores = []
    with new_site() as site:
        site.import_folder(folder)
        with site.serve() as server:
            seconds = retrain(server)
            for question in questions:
                if "wanted" in question:
                    listed = _listed(server.client, question, TASKS[name])
                    scores.append(_score(listed, question["wanted"], TASKS[name]))
                if "then" in question:
                    server.client.post("/events", json=question["then"]).raise_for_status()
    return {"score": mean(scores), "seconds": seconds}


def main(sets: Annotated[list[str] | None, typer.Argument()] = None, kept: bool = False) -> None:
    """Measure the default model on time-ordered data, beside the best outside results.

    With --kept, only print the saved results.
    """
    wanted = sets or list(TASKS)
    if not kept:
        for name in wanted:
            results.save("next_events", name, measure(name))

    rows = []
    ratios = []
    saved = results.load("next_events")
    for name in filter(saved.__contains__, wanted):
        task = TASKS[name]
        score = saved[name]["score"]
        comparison = ["", ""]
        if task.best_outside:
            ratios.append(score / task.best_outside)
            comparison = [f"{task.best_outside:.4f} {task.method}", f"{ratios[-1]:.3f}"]
        seconds = f"{saved[name]['seconds']:.0f} s"
        rows.append(
            [f"`{name}`", f"{task.metric}@{task.depth}", f"{score:.4f}", *comparison, seconds]
        )

    if ratios:
        rows.append(["Geometric mean", "", "", "", f"{geometric_mean(ratios):.3f}", ""])
    results.print_table(["Set", "Metric", "Braid", "Best outside", "Ratio", "Training"], rows)
