"""Items, reasons and predictions as answers show them."""

from typing import Any

from braid.arrays import Indices, Vector
from braid.changes import StoredItem
from braid.lists.paging import Page
from braid.lists.reasons import because
from braid.lists.served import Served
from braid.live.state import State
from braid.model.scorer import Scorer, Taste

Answer = dict[str, Any]

_MODES = ("out_of_matrix", "in_matrix")
_LEADING_TOPICS = 5


def entries(state: State, scorer: Scorer | None, page: Page, detailed: bool) -> list[Answer]:
    items = [*map(state.catalogue.items.__getitem__, page.items.tolist())]
    trained = scorer.in_matrix(page.items).tolist() if scorer and items else [False] * len(items)
    listed = [
        {"id": item.id, "title": item.title, "score": score, "mode": _MODES[in_matrix]}
        for item, score, in_matrix in zip(items, page.scores.tolist(), trained, strict=True)
    ]
    if detailed:
        for entry, item in zip(listed, items, strict=True):
            entry |= {"tags": item.tags, "attributes": item.attributes}
    return listed


def reasons(
    state: State, scorer: Scorer | None, taste: Taste | None, items: Indices
) -> list[list[Answer]]:
    if scorer is None or taste is None:
        return [[_reason(None, "popularity", 1.0)] for _ in items]
    return [
        [
            _reason(None if own is None else state.item(own), source, share)
            for own, source, share in reasons
        ]
        for reasons in because(scorer, taste, items)
    ]


def predictions(state: State, served: Served, user: str, items: Indices) -> list[Answer]:
    scores, ratings = served.estimates(state.user_keys.get(user), items)
    return [
        _prediction(served, user, state.item(item).id, rating, score, _MODES[trained])
        for item, rating, score, trained in zip(
            items.tolist(),
            [None] * len(items) if ratings is None else ratings.tolist(),
            scores.tolist(),
            served.scorer.in_matrix(items).tolist(),
            strict=True,
        )
    ]


def unknown(served: Served, user: str, item: str) -> Answer:
    return _prediction(served, user, item, None, None, "unknown")


def topics(words: list[list[str]], shares: Vector | None) -> list[Answer]:
    if shares is None:
        return [{"id": topic, "words": top} for topic, top in enumerate(words)]
    return [
        {"id": topic, "words": words[topic], "weight": float(shares[topic])}
        for topic in (-shares).argsort(kind="stable")[:_LEADING_TOPICS].tolist()
    ]


def _prediction(
    served: Served, user: str, item: str, rating: float | None, score: float | None, mode: str
) -> Answer:
    return {
        "user": user,
        "item": item,
        "rating": rating,
        "score": score,
        "mode": mode,
        "snapshot": served.snapshot_id,
    }


def _reason(item: StoredItem | None, source: str, share: float) -> Answer:
    return {
        "item": item and item.id,
        "title": item and item.title,
        "source": source,
        "share": share,
    }
