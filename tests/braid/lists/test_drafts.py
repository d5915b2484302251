import numpy as np
import pytest

from braid.errors import InvalidError, UnavailableError
from braid.lists.drafts import DRAFT_ID
from braid.lists.options import Draft, DraftOptions, ListOptions
from braid.steps import finish
from tests.braid.lists.serving import NOW, default_model, factor_model, ids, large_ledger, serving

DRAFT = {
    "title": "word3 word5",
    "tags": ["tag1"],
    "links": ["i8", "gone"],
    "published": "2020-01-01",
}


def with_draft(live, item):
    twin = finish(live.copy_steps())
    twin.add_draft(Draft(**item), None)
    return twin


def similar(live, item, **options):
    return finish(with_draft(live, item).similar_to_draft_steps(DraftOptions(item=item, **options)))


@pytest.mark.parametrize("large_snapshot", ["factors", "default"], indirect=True)
def test_a_draft_is_scored_as_if_it_were_stored_and_leaves_no_trace(large_snapshot):
    ledger = large_ledger()
    live = serving(ledger, large_snapshot)
    draft = Draft(**DRAFT)
    before = live.similar("i8", ListOptions(n=600))

    alike = similar(live, DRAFT, user="u0", cap=["size:3"])
    audience = with_draft(live, DRAFT).audience(DRAFT_ID, 10)
    assert live.similar("i8", ListOptions(n=600)) == before
    assert live.state.item_count == 600

    ledger.item(600, title=draft.title, tags=draft.tags, links=[8], published=draft.published)
    live.apply(ledger.changes())
    assert alike == live.similar("i600", ListOptions(cap=["size:3"]), "u0") | {"item": None}
    assert audience == live.audience("i600", 10) | {"item": DRAFT_ID}


def test_a_draft_of_a_stored_item_does_not_list_that_item():
    ledger = large_ledger()
    answer = similar(serving(ledger, default_model(ledger)), DRAFT | {"id": "i8"}, n=1000)

    assert answer["item"] == "i8"
    assert set(ids(answer)) == {f"i{key}" for key in range(600)} - {"i8"}


def test_a_drafts_vector_must_have_the_catalogues_length():
    ledger = large_ledger()
    snapshot = factor_model(ledger)
    ledger.item(5, vector=np.ones(3, "<f4").tobytes(), published=NOW)

    with pytest.raises(InvalidError, match=r"item\.vector: it has 2 numbers"):
        similar(serving(ledger, snapshot), {"vector": [1, 2]})


def test_a_draft_waits_for_the_first_training():
    with pytest.raises(UnavailableError):
        similar(serving(large_ledger(), None), DRAFT)
