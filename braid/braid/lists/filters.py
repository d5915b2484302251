"""The first stage of a list: which items it may hold."""

import numpy as np

from braid import times
from braid.arrays import Indices, Mask
from braid.changes import Events
from braid.feedback import pairs
from braid.kernels.selection import cross_off
from braid.lists.conditions import Condition
from braid.lists.context import Context
from braid.lists.history import type_key
from braid.lists.options import ListOptions
from braid.lists.query import Query
from braid.live.catalogue import TAGS
from braid.live.state import State
from braid.model.loaded_model import LoadedModel
from braid.model.user_state import UserState


def eligible_items(query: Query, context: Context, served: list[int]) -> Mask:
    """Return a new mask of the items that a page may hold, given those of earlier pages."""
    eligible = _passing_filters(query.options, context)
    if query.among is not None:
        eligible &= query.among

    _apply_seen_options(eligible, query, context)
    if len(query.items):
        eligible[query.items] = False
    if served or query.taken:
        # Another replica may have served an item that this one has yet to hear of.
        eligible[[key for key in (*served, *query.taken) if key < len(eligible)]] = False
    return eligible


def _passing_filters(options: ListOptions, context: Context) -> Mask:
    masks = context.masks
    catalogue = context.state.catalogue

    passing = masks.listed().copy()
    if options.tag:
        passing &= masks.meeting(Condition(TAGS, "=", tuple(options.tag)))
    if options.not_tag:
        passing &= ~masks.meeting(Condition(TAGS, "=", tuple(options.not_tag)))
    for condition in options.where:
        passing &= masks.meeting(condition)
    for condition in options.where_not:
        passing &= ~masks.meeting(condition)
    if options.max_age is not None:
        passing &= catalogue.published.rows >= times.now() - options.max_age
    if options.exclude:
        passing[catalogue.known(options.exclude)] = False
    return passing


def _apply_seen_options(eligible: Mask, query: Query, context: Context) -> None:
    """Clear the items that the user disliked, and the seen or unseen ones, as the options ask."""
    options = query.options
    has_default_rule = not (options.keeps_seen or options.narrows_seen or options.only_seen)
    if has_default_rule and context.user and context.scorer:
        cross_off(eligible, context.user.derived(_seen_by_default, context.scorer.model))
        return

    events = context.events(query)
    seen = events["item"][_counts_as_seen(context.state, events, options)]
    if options.only_seen:
        eligible_seen = seen[eligible[seen]]
        eligible[:] = False
        eligible[eligible_seen] = True
    elif not options.keeps_seen:
        eligible[seen] = False

    own_pairs = pairs(events, context.state.strengths)
    eligible[own_pairs["item"][own_pairs["amount"] < 0]] = False


def _seen_by_default(model: LoadedModel, user: UserState) -> Indices:
    items: Indices = user.events["item"][model.state.is_action(user.events)]
    return items


def _counts_as_seen(state: State, events: Events, options: ListOptions) -> Mask:
    is_seen = state.is_action(events)
    if options.seen_type:
        types = [type_key(state, "seen_type", name) for name in options.seen_type]
        is_seen = np.isin(events["type"], types)
    if options.seen_within is not None:
        is_seen &= events["time"] >= times.now() - options.seen_within
    return is_seen
