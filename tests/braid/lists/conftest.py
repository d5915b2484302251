import pytest

from tests.braid.lists.serving import MODELS, large_ledger


@pytest.fixture(scope="session", params=MODELS)
def large_snapshot(request):
    """Each kind of model, trained on `large_ledger()`."""
    return MODELS[request.param](large_ledger())
