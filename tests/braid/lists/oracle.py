"""What a list should hold, worked out by brute force from a ledger's plain records."""

import math
from collections import Counter

import numpy as np
import pytest

from braid.lists.strategies.choice import choose_strategy
from tests.braid.lists.serving import NOW
from tests.ledger import DAY, STRENGTHS

TYPE_NAMES = list(STRENGTHS)


def _is_any(value, *wanted):
    return any(value == one and isinstance(value, bool) == isinstance(one, bool) for one in wanted)


CONDITIONS = {
    "price<20": lambda value: value != "free" and float(value) < 20,
    "price>=19.5": lambda value: value != "free" and float(value) >= 19.5,
    "price=7": lambda value: _is_any(value, 7, "7"),
    "price=-1|free|20.0": lambda value: _is_any(value, -1, "free", 20),
    "price!=0": lambda value: value != 0,
    "lang=de|fr": lambda value: value in ("de", "fr", ["de", "en"]),
    "lang!=en": lambda value: value in ("de", "fr"),
    "stock=true": lambda value: value is True,
    "colour!=red": lambda value: True,
}


def meets(item, condition):
    name = next(name for name in ("price", "lang", "stock", "colour") if name in condition)
    return name in item.attributes and CONDITIONS[condition](item.attributes[name])


def passes_filters(item, options):
    return (
        item.presence == "present"
        and not item.hidden
        and (item.expires is None or item.expires > NOW)
        and ("tag" not in options or set(item.tags) & set(options["tag"]))
        and not set(item.tags) & set(options.get("not_tag", []))
        and all(meets(item, condition) for condition in options.get("where", []))
        and not any(meets(item, condition) for condition in options.get("where_not", []))
        and ("max_age" not in options or item.published > NOW - 2 * DAY)
        and item.id not in options.get("exclude", [])
        and item.id in options.get("candidates", [item.id])
    )


def events_of(ledger, user):
    """Return the user's events as (item, time, type's name, weight)."""
    return [
        (item, time, TYPE_NAMES[event_type], weight)
        for (owner, item, time, event_type), (_, weight) in ledger.events.items()
        if owner == user
    ]


def disliked(events):
    """Return the items with a dislike that no later purchase outweighs."""
    purchases = [(item, time) for item, time, name, _ in events if name == "purchase"]
    return {
        item
        for item, time, name, _ in events
        if name == "dislike" and not any(one == item and later > time for one, later in purchases)
    }


def eligible_items(ledger, user, options):
    events = events_of(ledger, user)
    types = options.get("seen_type", set(STRENGTHS) - {"impression"})
    since = NOW - 30 * DAY if "seen_within" in options else 0
    seen = {item for item, time, name, _ in events if name in types and time >= since}

    is_narrowed = "seen_type" in options or "seen_within" in options
    keeps_seen = options.get("include_seen", "candidates" in options and not is_narrowed)
    eligible = {key for key, item in ledger.items.items() if passes_filters(item, options)}
    if options.get("only_seen"):
        eligible &= seen
    elif not keeps_seen:
        eligible -= seen
    return eligible - disliked(events)


def log_factor(item, events, options):
    """Return the logarithm of what boosts and fatigue multiply an item's odds by."""
    factors = [
        float(factor) for condition, factor in rules(options, "boost") if meets(item, condition)
    ]
    factors += [float(factor) for tag, factor in rules(options, "boost_tag") if tag in item.tags]

    latest = max((time for _, time, _, _ in events), default=0)
    own_events = [event[1:] for event in events if event[0] == item.key]
    last_action = max((time for time, name, _ in own_events if name != "impression"), default=0)
    impressions = sum(
        weight for time, _, weight in own_events if time > last_action and time >= latest - 30 * DAY
    )
    return math.log(math.prod(factors)) - min((impressions / 8) ** 3, 60)


def rules(options, name):
    return [text.rsplit(":", 1) for text in options.get(name, [])]


def expected_scores(recommender, ledger, query, user, options):
    """Return the score of every item, from the model's own scores and the documented rules."""
    context = recommender.context(query)
    strategy = choose_strategy(query, context)
    plain = strategy.scores(np.arange(len(ledger.items), dtype=np.int32)).astype(float)
    events = events_of(ledger, user)
    log_factors = np.array([log_factor(item, events, options) for item in ledger.items.values()])

    if strategy.retrieves_in_order:
        return np.minimum(plain, 0) + (np.maximum(plain, 0) + 1e-4) * np.exp(log_factors) - 1e-4
    if strategy.name == "similar":
        return plain + 0.15 * log_factors
    if context.scorer.ranker:
        return plain + log_factors
    trained = plain[: context.scorer.model.snapshot.encoding.item_count]
    return plain + (trained[:: len(trained) // 256 + 1].std() or 1) * log_factors


def unrelated_items(recommender, query, options):
    """Return the unpinned items at score 0, if the factors cannot place a similar list's item."""
    strategy = choose_strategy(query, recommender.context(query))
    if strategy.only_related is None:
        return set()
    plain = strategy.scores(np.arange(recommender.state.item_count, dtype=np.int32))
    pinned = {int(item[1:]) for item, _ in rules(options, "pin")}
    return set(np.flatnonzero(plain <= 0).tolist()) - pinned


def capped_values(item, options):
    """Return (attribute, value, limit) for each of the item's values that has a cap."""
    found = []
    for name, limit in rules(options, "cap"):
        value = item.attributes.get(name, [])
        found += [(name, one, int(limit)) for one in np.atleast_1d(value).tolist()]
    return found


def check_list(listed, ledger, eligible, scores, options, is_whole=True):
    """Assert that each place holds its pin, or else the best item that the caps leave room for."""
    pinned = {int(place): int(item[1:]) for item, place in rules(options, "pin")}
    pins = sorted((place, key) for place, key in pinned.items() if key in eligible)
    others = eligible - {key for _, key in pins}
    values = {key: capped_values(ledger.items[key], options) for key in eligible}
    counts = Counter(value for _, key in pins for value in values[key])

    def fitting():
        return {key for key in others if all(counts[value] < value[2] for value in values[key])}

    for place, entry in enumerate(listed, 1):
        key = int(entry["id"][1:])
        others = fitting()
        assert entry["score"] == pytest.approx(scores[key], rel=1e-4, abs=1e-4)
        if pins and (pins[0][0] == place or not others):
            assert key == pins.pop(0)[1]
        else:
            assert key in others
            assert scores[key] == pytest.approx(scores[list(others)].max(), rel=1e-4, abs=1e-4)
            others.remove(key)
            counts.update(values[key])

    if is_whole:
        assert not pins
        assert not fitting()
