"""The accuracy of the peers. Each gets its best setting on the test data, which favours it."""

import sys
from collections.abc import Iterator
from typing import Annotated, Any

import typer
from threadpoolctl import threadpool_limits

from benchmarks import results
from benchmarks.cases import CASES, RANKING_CASES, RATING_CASES, Case, load_case

# Each peer's name in the tables, and the name of its function in `ranking` or `rating`.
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
    """Yield the peers that apply to the case of this name."""
    if name in RANKING_CASES:
        yield from ("tf-idf", "LightFM")
        if not name.endswith(":cold"):
            yield from ("popular", "RP3beta", "EASE", "implicit ALS")
        elif not name.startswith("citeulike"):  # Its texts are bags of words, not sentences.
            yield "MiniLM"
        if name.endswith(":time"):
            yield "trending"
    if name in RATING_CASES:
        yield from RATERS


def measure(case: Case, peer: str) -> dict[str, Any]:
    """Return the peer's best result on a case, with the results of all its settings as "tried"."""
    # They are imported late, so that saved results can be read without installing any peer.
    from benchmarks.peers import ranking, rating

    trials: list[dict[str, Any]] = []
    if peer in RANKERS:
        for setting, score in getattr(ranking, RANKERS[peer])(case):
            trials.append(case.ranking_metrics(case.lists(score)) | {"setting": setting})
        best = max(trials, key=lambda trial: trial["ndcg@20"])
    else:
        ratings = case.rated_train["rating"]
        for setting, predictions in getattr(rating, RATERS[peer])(case):
            rmse = case.rmse(predictions.clip(ratings.min(), ratings.max()))
            trials.append({"rmse": rmse, "setting": setting})
        best = min(trials, key=lambda trial: trial["rmse"])
    return best | {"tried": trials}


def main(
    cases: Annotated[list[str] | None, typer.Argument()] = None,
    peer: list[str] | None = None,
    again: bool = False,
) -> None:
    """Measure the peers' accuracy, where it has not been saved. With --again, measure it anyway."""
    for name in cases or CASES:
        saved = results.load("peers").get(name, {})
        wanted = [each for each in peers_of(name) if not peer or each in peer]
        missing = [each for each in wanted if again or each not in saved]
        if not missing:
            continue

        case = load_case(name)
        for each in missing:
            with threadpool_limits(1):
                saved[each] = measure(case, each)
            results.save("peers", name, saved)
            print(name, each, saved[each]["tried"], file=sys.stderr, flush=True)
