"""The splits and metrics give what an independent implementation of the same rules gave."""

import numpy as np
import pytest

from benchmarks.cases import load_case

pytestmark = pytest.mark.usefixtures("public_data")


@pytest.mark.parametrize(
    ("name", "rmse"), [("amazon-clothing", 1.0530), ("amazon-clothing:cold", 1.0268)]
)
def test_the_mean_rating_has_its_known_error(name, rmse):
    case = load_case(name)
    mean = np.full(len(case.rated_test), case.rated_train["rating"].mean())
    assert case.rmse(mean) == pytest.approx(rmse, abs=1e-4)


def test_popularity_has_its_known_ndcg():
    case = load_case("amazon-clothing")
    lists = case.lists(lambda users: np.tile(case.seen.getnnz(0), (len(users), 1)))
    assert case.ranking_metrics(lists)["ndcg@20"] == pytest.approx(0.038, abs=1e-3)  # ties vary


def test_the_sparse_split_leaves_each_user_one_event():
    case = load_case("amazon-clothing:sparse")
    assert case.train["user"].tolist() == list(range(len(case.data.users)))
