"""The peers that predict ratings.

Each function here fits one peer with several settings in turn. For each it yields a description,
and a prediction for each of the case's test ratings.
"""

from collections.abc import Iterator
from typing import Any

import myfm
import numpy as np
import pandas as pd
import surprise
from scipy import sparse
from sklearn.preprocessing import normalize

from benchmarks.cases import Case
from benchmarks.peers.content import item_features
from benchmarks.peers.surprise_models import surprise_predictions, surprise_trainset, svdpp_model
from braid.arrays import Array
from braid.changes import Events

Trials = Iterator[tuple[str, Array]]

MYFM_CHAIN = {"n_iter": 150, "n_kept_samples": 130}
MYFM_RANK = 8


def mean(case: Case) -> Trials:
    yield "", np.full(len(case.rated_test), case.rated_train["rating"].mean())


def surprise_biases(case: Case) -> Trials:
    trainset = surprise_trainset(case)
    for user_penalty, item_penalty in ((2, 2), (3, 10), (5, 3), (5, 10), (15, 10)):
        model = surprise.BaselineOnly({"reg_u": user_penalty, "reg_i": item_penalty}, verbose=False)
        model.fit(trainset)
        yield f"penalties {user_penalty} and {item_penalty}", surprise_predictions(model, case)


def surprise_svdpp(case: Case) -> Trials:
    model = svdpp_model(factors=10)
    model.fit(surprise_trainset(case))
    yield "10 factors", surprise_predictions(model, case)


def cmfrec(case: Case) -> Trials:
    # It is built from source when it is installed, so it is the likeliest peer to be missing.
    from cmfrec import CMF

    train = case.rated_train
    test = case.rated_test
    columns = {"UserId": train["user"], "ItemId": train["item"], "Rating": train["rating"]}
    for penalty in (15, 50):
        model = CMF(
            k=30,
            lambda_=[4, 4, penalty, penalty, penalty, penalty],  # The first two are the biases'.
            add_implicit_features=True,
            nthreads=1,
            verbose=False,
        )
        model.fit(pd.DataFrame(columns))
        yield f"penalty {penalty}", model.predict(test["user"], test["item"])


def myfm_inputs(case: Case) -> tuple[list[Any], list[Any], list[int]]:
    """Return myFM's feature blocks for the training and the test ratings, and its groups' sizes.

    A user's features are their id and their items. An item's are its id and its users, or its id
    and its content where the tested items are cold.
    """
    user_count, item_count = case.shape
    item_description = item_features(case) if case.split == "cold" else normalize(case.seen.T)
    groups = {
        "user": [sparse.eye(user_count), normalize(case.seen)],
        "item": [sparse.eye(item_count), item_description],
    }

    def blocks(events: Events) -> list[Any]:
        return [
            myfm.RelationBlock(events[side].tolist(), sparse.csr_matrix(sparse.hstack(matrices)))
            for side, matrices in groups.items()
        ]

    group_sizes = [matrix.shape[1] for matrix in groups["user"] + groups["item"]]
    return blocks(case.rated_train), blocks(case.rated_test), group_sizes


def myfm_plain(case: Case) -> Trials:
    train, test, group_sizes = myfm_inputs(case)
    model = myfm.MyFMRegressor(MYFM_RANK)
    model.fit(None, case.rated_train["rating"], train, group_shapes=group_sizes, **MYFM_CHAIN)
    yield f"rank {MYFM_RANK}", model.predict(None, test)


def myfm_ordinal(case: Case) -> Trials:
    train, test, group_sizes = myfm_inputs(case)
    levels, labels = np.unique(case.rated_train["rating"], return_inverse=True)
    model = myfm.MyFMOrderedProbit(MYFM_RANK)
    model.fit(None, labels, train, group_shapes=group_sizes, **MYFM_CHAIN)
    yield f"rank {MYFM_RANK}", model.predict_proba(None, test) @ levels
