"""Peers that rate. Each yields its settings in turn, with a prediction for each test rating."""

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
from braid.arrays import Array
from braid.changes import Events

Trials = Iterator[tuple[str, Array]]

MYFM = {"n_iter": 150, "n_kept_samples": 130}
MYFM_RANK = 8


def mean(case: Case) -> Trials:
    yield "", np.full(len(case.rated_test), case.rated_train["rating"].mean())


def _frame(case: Case) -> Any:
    train = case.rated_train
    return pd.DataFrame(
        {"UserId": train["user"], "ItemId": train["item"], "Rating": train["rating"]}
    )


def _surprise(case: Case, models: dict[str, Any]) -> Trials:
    frame = _frame(case)
    reader = surprise.Reader(rating_scale=(frame.Rating.min(), frame.Rating.max()))
    train = surprise.Dataset.load_from_df(frame, reader).build_full_trainset()
    pairs = case.rated_test[["user", "item"]].tolist()
    for setting, model in models.items():
        model.fit(train)
        yield setting, np.array([model.predict(*pair).est for pair in pairs])


def surprise_biases(case: Case) -> Trials:
    models = {
        f"penalties {user} and {item}": surprise.BaselineOnly({"reg_u": user, "reg_i": item}, False)
        for user, item in ((2, 2), (3, 10), (5, 3), (5, 10), (15, 10))
    }
    return _surprise(case, models)


def surprise_svdpp(case: Case) -> Trials:
    model = surprise.SVDpp(10, init_std_dev=0.03, reg_all=0.05, cache_ratings=True, random_state=0)
    return _surprise(case, {"10 factors": model})


def cmfrec(case: Case) -> Trials:
    from cmfrec import CMF  # built from source when installed, so the likeliest to be absent

    test = case.rated_test
    for penalty in (15, 50):
        model = CMF(
            k=30,
            lambda_=[4, 4, penalty, penalty, penalty, penalty],
            add_implicit_features=True,
            nthreads=1,
            verbose=False,
        )
        yield f"penalty {penalty}", model.fit(_frame(case)).predict(test["user"], test["item"])


def myfm_inputs(case: Case) -> tuple[list[Any], list[Any], list[int]]:
    """Training blocks, test blocks and group sizes: ids, and who touched what or content."""
    users, items = case.shape
    user_parts = [sparse.eye(users), normalize(case.seen)]
    if case.split == "cold":
        item_parts = [sparse.eye(items), item_features(case)]
    else:
        item_parts = [sparse.eye(items), normalize(case.seen.T)]
    tables = {"user": user_parts, "item": item_parts}

    def blocks(events: Events) -> list[Any]:
        return [
            myfm.RelationBlock(events[side].tolist(), sparse.csr_matrix(sparse.hstack(parts)))
            for side, parts in tables.items()
        ]

    sizes = [part.shape[1] for part in user_parts + item_parts]
    return blocks(case.rated_train), blocks(case.rated_test), sizes


def myfm_plain(case: Case) -> Trials:
    train, test, sizes = myfm_inputs(case)
    model = myfm.MyFMRegressor(MYFM_RANK)
    model.fit(None, case.rated_train["rating"], train, group_shapes=sizes, **MYFM)
    yield f"rank {MYFM_RANK}", model.predict(None, test)


def myfm_ordinal(case: Case) -> Trials:
    train, test, sizes = myfm_inputs(case)
    levels, labels = np.unique(case.rated_train["rating"], return_inverse=True)
    model = myfm.MyFMOrderedProbit(MYFM_RANK)
    model.fit(None, labels, train, group_shapes=sizes, **MYFM)
    yield f"rank {MYFM_RANK}", model.predict_proba(None, test) @ levels
