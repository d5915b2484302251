import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from braid.errors import InvalidError
from braid_service.protocol.body import MAX_DEPTH, JsonLimits

AWKWARD = st.text('"\\[]{},a', max_size=6)


def nested(depth, label):
    value = label
    for level in range(depth):
        value = [label, value] if level % 2 else {label: value}
    return json.dumps(value).encode()


def feed(text, size):
    json_limits = JsonLimits()
    for start in range(0, len(text), size):
        json_limits.check(text[start : start + size])


@settings(derandomize=True, deadline=None, database=None)
@given(AWKWARD, st.integers(1, 9))
def test_depth_is_exact_whatever_strings_hold_and_wherever_chunks_end(label, size):
    feed(nested(MAX_DEPTH, label), size)
    with pytest.raises(InvalidError, match="nested"):
        feed(nested(MAX_DEPTH + 1, label), size)
