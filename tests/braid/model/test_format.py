import io
from dataclasses import replace

import numpy as np
import pytest

from braid.errors import BraidError
from braid.lists.recommender import Recommender
from braid.live.state import State
from braid.model import format as snapshot_format
from braid.model.ranker import Ranker
from tests.trainer.library import library
from tests.trainer.models.planted import train


@pytest.fixture(scope="module")
def snapshot():
    return train("braid", library(), factors=4, iterations=1, rating_iterations=2).snapshot


def written(snapshot):
    snapshot_format.write(snapshot, file := io.BytesIO())
    return file.getvalue()


def test_a_snapshot_that_is_read_back_writes_the_same_bytes(snapshot, tmp_path):
    (path := tmp_path / "snapshot").write_bytes(written(snapshot))
    assert written(snapshot_format.read(path)) == written(snapshot)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "no header"),
        (lambda data: data[: len(data) // 2], "damaged"),
        (lambda data: data.replace(b'"head"', b'"path"'), "damaged"),
        (lambda data: data[:8] + b"\x63" + data[9:], "newer Braid"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused(snapshot, tmp_path, damage, cause):
    (path := tmp_path / "snapshot").write_bytes(damage(written(snapshot)))
    with pytest.raises(BraidError, match=cause):
        snapshot_format.read(path)


def test_the_file_names_no_class(snapshot):
    data = written(snapshot)
    for kind in snapshot_format.PARTS.values():
        assert f'"{kind.__name__}"'.encode() not in data


def test_a_snapshot_that_reads_fewer_features_still_serves(snapshot):
    older = replace(snapshot.reranking, ranker=Ranker.of_weights({"likers": 1}))
    recommender = Recommender(State(library().training_data()))
    recommender.activate("braid", 1, replace(snapshot, reranking=older))
    scores, _ = recommender.estimates(0, np.arange(10, dtype=np.int32))
    np.testing.assert_allclose(scores, older.statistics.table[:10, 0])


def test_a_snapshot_that_reads_an_unknown_feature_is_refused_by_its_name(snapshot):
    newer = replace(snapshot.reranking, ranker=Ranker.of_weights({"weather": 1}))
    with pytest.raises(BraidError, match="'weather' of a newer Braid"):
        Recommender(State(library().training_data())).activate(
            "braid", 1, replace(snapshot, reranking=newer)
        )


def test_one_nan_anywhere_makes_it_not_finite(snapshot):
    assert snapshot_format.is_finite(snapshot)
    users = replace(snapshot.rating.users, precision=np.float32([1, np.nan]))
    spoilt = replace(snapshot, rating=replace(snapshot.rating, users=users))
    assert not snapshot_format.is_finite(spoilt)
