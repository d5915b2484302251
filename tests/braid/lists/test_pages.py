import pytest

from braid.errors import BraidError
from braid.lists.options import HistoryEvent, ListQuery
from braid.steps import finish
from tests.braid.lists.serving import factor_model, ids, large_ledger, serving


@pytest.fixture(scope="module")
def live():
    ledger = large_ledger()
    return serving(ledger, factor_model(ledger))


def page(live, rows, history=()):
    return finish(live.page_steps([ListQuery(**row) for row in rows], "u0", history))


def test_each_row_is_its_own_list_less_the_items_of_earlier_rows(live):
    rows = [
        {"n": 5, "pin": ["i599:1"]},
        {"kind": "similar", "item": "i3", "pin": ["i599:1"]},
        {"kind": "trending", "cap": ["size:2"]},
        {"kind": "together", "item": ["i3", "i4"], "explain": True},
        {"tag": ["tag1"]},
        {},
    ]
    history = [HistoryEvent(item="i7")]

    taken = []
    for row, answer in zip(rows, page(live, rows, history), strict=True):
        assert answer == live.answer(ListQuery(**row, exclude=taken), "u0", history)
        taken += ids(answer)
    assert len(set(taken)) == 51


def test_the_next_page_repeats_no_item_of_any_row(live):
    first = page(live, [{}, {}])
    second = page(live, [{"cursor": row["next"]} for row in first])

    assert len({item for row in first + second for item in ids(row)}) == 40


@pytest.mark.parametrize(
    ("row", "field"),
    [
        ({"kind": "similar"}, "item"),
        ({"kind": "similar", "item": "gone"}, "item"),
        ({"cursor": "x"}, "cursor"),
        ({"model": "other"}, "model"),
        ({"seen_type": ["clik"]}, "seen_type"),
    ],
)
def test_an_error_names_its_row(live, row, field):
    with pytest.raises(BraidError, match=rf"^rows\.1\.{field}: "):
        page(live, [{}, row])
