"""Which users would like an item."""

import numpy as np

from braid.arrays import Indices, Mask, Vector
from braid.model.scorer import Scorer, best

_SPARE = 50
_NEWCOMERS = 200


def audience(scorer: Scorer, item: int, n: int, allowed: Mask) -> tuple[Indices, Vector]:
    """The best of the trained users whose vectors suit it, and of the latest to arrive since."""
    snapshot, items = scorer.snapshot, np.array([item], np.int32)
    trained = snapshot.encoding.user_keys
    products = snapshot.ranker.users.vectors @ scorer.vectors(items)[0]
    suited = best(trained[allowed[trained]], products[allowed[trained]], n + _SPARE)[0]
    untrained = allowed.copy()
    untrained[trained] = False
    users = np.concatenate([suited, np.flatnonzero(untrained)[-max(n, _NEWCOMERS) :]])
    tastes = (scorer.taste(user, scorer.state.events_of_user(user)) for user in users.tolist())
    scores = [scorer.scores(taste, items)[0] for taste in tastes]
    return best(users.astype(np.int32), np.array(scores, np.float32), n)
