"""Turning keys and scores into the answers that callers get."""

from braid.arrays import Indices, Vector
from braid.lists import answers
from braid.lists.context import Context
from braid.lists.drafts import DRAFT_ID
from braid.lists.paging import RankedList
from braid.lists.query import Query
from braid.lists.reasons import Reason, reasons
from braid.lists.strategies import Strategy
from braid.lists.strategies.similar import Similar
from braid.live.state import State
from braid.model.loaded_model import LoadedModel
from braid.model.scoring import Scorer
from braid.steps import Steps

_LEADING_TOPIC_COUNT = 5
_ITEMS_EXPLAINED_AT_ONCE = 10


def item_list(ranked: RankedList, query: Query, context: Context) -> Steps[answers.ItemList]:
    """Return a ranked list with its items' ids and titles, and whatever else the options ask."""
    options = query.options
    state = context.state
    model = context.scorer.model if context.scorer else None
    records = state.catalogue.items
    items = [records[key] for key in ranked.items.tolist()]

    entries: list[answers.ListedItem] = [
        {"id": item.id, "title": item.title, "score": score, "mode": _mode(model, item.key)}
        for item, score in zip(items, ranked.scores.tolist(), strict=True)
    ]
    if options.details:
        for entry, item in zip(entries, items, strict=True):
            entry["tags"] = list(item.tags)
            entry["attributes"] = dict(item.attributes)
    if options.explain:
        for start in range(0, len(entries), _ITEMS_EXPLAINED_AT_ONCE):
            yield
            batch = slice(start, start + _ITEMS_EXPLAINED_AT_ONCE)
            found = reasons(ranked.strategy, ranked.items[batch])
            for entry, own_reasons in zip(entries[batch], found, strict=True):
                entry["because"] = [_reason(state, reason) for reason in own_reasons]

    answer: answers.ItemList = {
        "items": entries,
        "strategy": ranked.strategy.name,
        "snapshot": model.snapshot_id if model else None,
        "next": ranked.next,
    }
    if warnings := _warnings(query, state, ranked.strategy):
        answer["warnings"] = warnings
    return answer


def _mode(model: LoadedModel | None, item: int) -> answers.Mode:
    return "in_matrix" if model and model.is_in_matrix(item) else "out_of_matrix"


def _warnings(query: Query, state: State, strategy: Strategy) -> list[str]:
    """Name what is likely a slip, such as an attribute that no item has."""
    options = query.options
    warnings = [
        f"{option}: no item has the attribute {name!r}"
        for option, name in options.attributes()
        if not state.catalogue.has_attribute(name)
    ]
    for pin in options.pin:
        if pin.item not in state.catalogue.keys:
            warnings.append(f"pin: there is no item {pin.item!r}")
    if query.window is not None and query.kind != "trending":
        warnings.append("window: only a trending list has one")
    if query.kind == "personal" and len(query.items) and "kind" not in options.model_fields_set:
        warnings.append("item: without a `kind`, this is a personal list")
    if query.kind == "together" and not len(query.items):
        warnings.append("item: no known item was given, so this is the list for an empty cart")
    related = strategy.only_related if isinstance(strategy, Similar) else None
    if related is not None and not related.any():
        warnings.append(
            "item: nothing is known of it, as it shares no word, tag, link, vector or user"
            " with another item"
        )
    return warnings


def _reason(state: State, reason: Reason) -> answers.Reason:
    item = None if reason.item is None else state.item(reason.item)
    return {
        "item": item.id if item and item.id != DRAFT_ID else None,
        "title": item.title if item else None,
        "source": reason.source,
        "share": reason.share,
    }


def predictions(scorer: Scorer, user_id: str, items: Indices) -> list[answers.Prediction]:
    """Return one user's score and expected rating for each item."""
    model = scorer.model
    model.fold_in_retired(items)
    user = model.user(model.state.user_keys.get(user_id))
    scores = scorer.scores(user, items).tolist()
    ratings = model.ratings(user, items)
    return [
        {
            "user": user_id,
            "item": model.state.item(item).id,
            "rating": None if ratings is None else float(ratings[position]),
            "score": scores[position],
            "mode": _mode(model, item),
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
