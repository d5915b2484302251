"""Servers that tests share, as each takes seconds to start. A test uses ids of its own."""

from contextlib import ExitStack

import pytest

from tests.conftest import DATABASES, postgres_database
from tests.servers import serve
from tests.service.planted import plant

API_KEYS = "the-old-api-key, the-new-api-key"
ORIGIN = "https://listed.example"


@pytest.fixture(scope="session")
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture(scope="session")
def planted_url(stack, tmp_path_factory):
    """Makes a database of either kind that holds the planted site and a snapshot."""

    def make(kind):
        url = (
            f"sqlite:///{tmp_path_factory.mktemp('site') / 'braid.db'}"
            if kind == "sqlite"
            else stack.enter_context(postgres_database())
        )
        plant(url)
        return url

    return make


def _site(url):
    return serve(
        url,
        "--workers",
        "2",
        BRAID_API_KEY=API_KEYS,
        BRAID_CORS_ORIGINS=ORIGIN,
        BRAID_PUBLIC_ATTRIBUTES="price",
    )


@pytest.fixture(scope="session")
def sqlite_site(stack, planted_url):
    return stack.enter_context(_site(planted_url("sqlite")))


@pytest.fixture(scope="session")
def postgres_site(stack, planted_url):
    return stack.enter_context(_site(planted_url("postgres")))


@pytest.fixture(params=DATABASES)
def site(request):
    """Two workers and a trainer, on each database."""
    return request.getfixturevalue(f"{request.param}_site")


@pytest.fixture
def server(sqlite_site):
    """For what does not depend on the database."""
    return sqlite_site
