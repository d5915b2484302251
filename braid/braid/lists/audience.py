"""Which users would like an item."""

import numpy as np

from braid.arrays import NO_INDICES, Indices, Vector, top_n
from braid.model.scoring import Scorer
from braid.steps import Steps

_SPARE_CANDIDATES = 50
_MAX_NEW_USERS = 200
_USERS_PER_STEP = 20_000


def audience(scorer: Scorer, item: int, n: int) -> Steps[tuple[Indices, Vector]]:
    """Return the `n` users with the highest scores for an item that they have not seen.

    The candidates are the trained users whose factors suit it, and the latest to arrive since.
    """
    model = scorer.model
    state = model.state
    items = np.array([item], np.int32)
    model.fold_in_retired(items)

    events = state.events_of_items(items)
    is_eligible = state.user_exists.rows.copy()
    is_eligible[events["user"][state.is_action(events)]] = False

    trained = model.snapshot.encoding.user_keys
    [item_vector] = model.item_vectors(items)
    suited = NO_INDICES
    products = np.empty(0, np.float32)
    for start in range(0, len(trained), _USERS_PER_STEP):
        yield
        rows = slice(start, start + _USERS_PER_STEP)
        is_candidate = is_eligible[trained[rows]]
        is_eligible[trained[rows]] = False
        more_products = model.snapshot.main_head.users.vectors[rows] @ item_vector
        suited, products = top_n(
            np.concatenate([suited, trained[rows][is_candidate]]),
            np.concatenate([products, more_products[is_candidate]]),
            n + _SPARE_CANDIDATES,
        )
    new_users = np.flatnonzero(is_eligible)[-max(n, _MAX_NEW_USERS) :]

    candidates = np.concatenate([suited, new_users]).astype(np.int32)
    scores = np.empty(len(candidates), np.float32)
    for position, key in enumerate(candidates.tolist()):
        yield
        user = model.user_with(key, state.events_of_user(key))
        [scores[position]] = scorer.scores(user, items)

    still_exists = state.user_exists.rows[candidates]
    return top_n(candidates[still_exists], scores[still_exists], n)
