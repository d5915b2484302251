"""The peers' accuracy. Each gets its best setting on the test part, which favours it."""

import sys
from collections.abc import Iterator
from typing import Annotated, Any

import typer
from threadpoolctl import threadpool_limits

from benchmarks import results
from benchmarks.cases import CASES, RANKING_CASES, RATING_CASES, Case, load_case

RANKERS = {
    "popular": "popular",
    "trending": "trending",
    "tf-idf": "tfidf_content",
    "MiniLM": "minilm",
    "RP3beta": "rp3beta",
    "EASE": "ease",
    "implicit ALS": "implicit_als",
    "LightFM": "lightfm_hybrid",
}
RATERS = {
    "mean": "mean",
    "Surprise biases": "surprise_biases",
    "Surprise SVD++": "surprise_svdpp",
    "cmfrec": "cmfrec",
    "myFM": "myfm_plain",
    "myFM ordinal": "myfm_ordinal",
}


def peers_of(name: str) -> Iterator[str]:
    """The peers that can say something about a case."""
    if name in RANKING_CASES:
        yield from ("tf-idf", "LightFM")
        if not name.endswith(":cold"):
            yield from ("popular", "RP3beta", "EASE", "implicit ALS")
        elif not name.startswith("citeulike"):  # whose texts are bags of words, not sentences
            yield "MiniLM"
        if name.endswith(":time"):
            yield "trending"
    if name in RATING_CASES:
        yield from RATERS


def measure(case: Case, peer: str) -> dict[str, Any]:
    from benchmarks.peers import ranking, rating  # reading kept results needs no peer installed

    if peer in RANKERS:
        trials = [
            case.ranking_metrics(case.lists(score)) | {"setting": setting}
            for setting, score in getattr(ranking, RANKERS[peer])(case)
        ]
        return max(trials, key=lambda trial: trial["ndcg@20"]) | {"tried": trials}
    ratings = case.rated_train["rating"]
    trials = [
        {"rmse": case.rmse(predicted.clip(ratings.min(), ratings.max())), "setting": setting}
        for setting, predicted in getattr(rating, RATERS[peer])(case)
    ]
    return min(trials, key=lambda trial: trial["rmse"]) | {"tried": trials}


def main(
    cases: Annotated[list[str] | None, typer.Argument()] = None,
    peer: list[str] | None = None,
    again: bool = False,
) -> None:
    """Measure the peers' accuracy, where it is not yet known."""
    for name in cases or CASES:
        known = {} if again else results.load("peers").get(name, {})
        wanted = [p for p in peers_of(name) if p not in known and p in (peer or [p])]
        if not wanted:
            continue
        case = load_case(name)
        for each in wanted:
            with threadpool_limits(1):
                result = measure(case, each)
            results.save("peers", name, results.load("peers").get(name, {}) | {each: result})
            print(name, each, result["tried"], file=sys.stderr, flush=True)
