from random import Random
from urllib.parse import quote

import pytest

from braid.errors import InvalidError
from braid.lists import cursor


@pytest.mark.parametrize("served", [[0], [5, 0, 127, 128, 255, 16_639], [2**31 - 1, 3]])
def test_a_cursor_gives_back_what_was_served(served):
    assert cursor.decode(cursor.encode(served)) == sorted(served)


def test_the_deepest_cursor_of_ten_million_items_fits_a_url_unescaped():
    text = cursor.encode(Random(0).sample(range(10_000_000), cursor.MAX_SERVED - 1))
    assert len(text) < 6_000
    assert quote(text) == text


@pytest.mark.parametrize("text", ["x", "AAAAAA", "é", "2", "!!", cursor.encode([1, 9, 500])[:-2]])
def test_a_mangled_cursor_is_refused(text):
    with pytest.raises(InvalidError, match="cursor"):
        cursor.decode(text)
