"""Training and querying the models of Surprise."""

from typing import Any

import numpy as np
import pandas as pd
import surprise

from benchmarks.cases import Case
from braid.arrays import Array


def surprise_trainset(case: Case) -> Any:
    """Return the case's training ratings in the form that a model's `fit` takes."""
    frame = pd.DataFrame(case.rated_train)[["user", "item", "rating"]]
    reader = surprise.Reader(rating_scale=(frame.rating.min(), frame.rating.max()))
    return surprise.Dataset.load_from_df(frame, reader).build_full_trainset()


def surprise_predictions(model: Any, case: Case) -> Array:
    """Return a fitted model's prediction for each of the case's test ratings."""
    pairs = case.rated_test[["user", "item"]].tolist()
    return np.array([model.predict(user, item).est for user, item in pairs])


def svdpp_model(factors: int) -> Any:
    """Return an untrained SVD++, with the settings that every benchmark uses."""
    return surprise.SVDpp(
        factors, init_std_dev=0.03, reg_all=0.05, cache_ratings=True, random_state=0
    )
