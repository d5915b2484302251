"""Turning keys and scores into the answers that callers get."""

from braid.arrays import Indices, Vector
from braid.lists import answers
from braid.lists.context import Context
from braid.lists.options import ListOptions
from braid.lists.paging import RankedList
from braid.lists.query import Query
from braid.lists.reasons import Reason, reasons
from braid.lists.strategies.personal import Personal
from braid.live.state import State
from braid.model.scoring import Scorer

_MODES: tuple[answers.Mode, answers.Mode] = ("out_of_matrix", "in_matrix")
_LEADING_TOPIC_COUNT = 5


def item_list(ranked: RankedList, query: Query, context: Context) -> answers.ItemList:
    """Return a ranked list with its items' ids and titles, and whatever else the options ask."""
    options = query.options
    state = context.state
    model = context.scorer.model if context.scorer else None
    items = [state.catalogue.items[key] for key in ranked.items.tolist()]
    in_matrix = model.is_in_matrix(ranked.items).tolist() if model else [False] * len(items)

    entries: list[answers.ListedItem] = [
        {"id": item.id, "title": item.title, "score": score, "mode": _MODES[is_in_matrix]}
        for item, score, is_in_matrix in zip(items, ranked.scores.tolist(), in_matrix, strict=True)
    ]
    if options.details:
        for entry, item in zip(entries, items, strict=True):
            entry["tags"] = list(item.tags)
            entry["attributes"] = dict(item.attributes)
    if options.explain and entries:
        for entry, own_reasons in zip(entries, _reasons(ranked, query), strict=True):
            entry["because"] = [_reason(state, reason) for reason in own_reasons]

    answer: answers.ItemList = {
        "items": entries,
        "strategy": ranked.strategy.name,
        "snapshot": model.snapshot_id if model else None,
        "next": ranked.next,
    }
    if warnings := _warnings(options, state):
        answer["warnings"] = warnings
    return answer


def _warnings(options: ListOptions, state: State) -> list[str]:
    """Name the attributes that the options use and no item has, which are likely misspelt."""
    attributes = [("where", condition.facet) for condition in options.where]
    return [
        f"{option}: no item has the attribute {name!r}"
        for option, name in dict.fromkeys(attributes)
        if name is not None and not state.catalogue.has_attribute(name)
    ]


def _reasons(ranked: RankedList, query: Query) -> list[list[Reason]]:
    strategy = ranked.strategy
    if isinstance(strategy, Personal):
        return reasons(strategy.scorer, strategy.user, ranked.items)
    if strategy.name == "similar":
        return [[Reason(int(query.items[0]), "similarity", 1.0)] for _ in ranked.items]
    return [[Reason(None, "popularity", 1.0)] for _ in ranked.items]


def _reason(state: State, reason: Reason) -> answers.Reason:
    item = None if reason.item is None else state.item(reason.item)
    return {
        "item": item.id if item else None,
        "title": item.title if item else None,
        "source": reason.source,
        "share": reason.share,
    }


def predictions(scorer: Scorer, user_id: str, items: Indices) -> list[answers.Prediction]:
    """Return one user's score and expected rating for each item."""
    model = scorer.model
    user = model.user(model.state.user_keys.get(user_id))
    scores = scorer.scores(user, items).tolist()
    ratings = model.ratings(user, items)
    in_matrix = model.is_in_matrix(items).tolist()
    return [
        {
            "user": user_id,
            "item": model.state.item(item).id,
            "rating": None if ratings is None else float(ratings[position]),
            "score": scores[position],
            "mode": _MODES[in_matrix[position]],
            "snapshot": model.snapshot_id,
        }
        for position, item in enumerate(items.tolist())
    ]


def unknown_prediction(scorer: Scorer, user_id: str, item_id: str) -> answers.Prediction:
    """Return the prediction for an item that does not exist."""
    return {
        "user": user_id,
        "item": item_id,
        "rating": None,
        "score": None,
        "mode": "unknown",
        "snapshot": scorer.model.snapshot_id,
    }


def topics(words: list[list[str]], shares: Vector | None) -> list[answers.Topic]:
    """Return all the topics, or the leading ones if their shares are given."""
    if shares is None:
        return [{"id": topic, "words": top_words} for topic, top_words in enumerate(words)]

    leading = (-shares).argsort(kind="stable")[:_LEADING_TOPIC_COUNT].tolist()
    return [
        {"id": topic, "words": words[topic], "weight": float(shares[topic])} for topic in leading
    ]
