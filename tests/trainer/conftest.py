import pytest

from braid.settings import Settings
from braid.store import Store
from tests.trainer.library import fill


@pytest.fixture
def empty(sqlite_url, tmp_path):
    with Store(sqlite_url, tmp_path / "cache") as store:
        yield store


@pytest.fixture
def filled(empty):
    fill(empty)
    return empty


@pytest.fixture
def config(sqlite_url):
    return Settings(database_url=sqlite_url, threads=1, retrain_every=3600.0, ray_address=None)
