"""A case's training data in the form that Cornac takes."""

from typing import Any

import cornac

from benchmarks.cases import Case
from braid.arrays import Array


def cornac_data_set(
    case: Case, feedback: tuple[Array, Array, Array], texts: list[str], vocabulary_size: int
) -> Any:
    """Return a data set with arrays of users, items and values, and with a text for each item."""
    user_count, item_count = case.shape
    user_index = {key: key for key in range(user_count)}
    item_index = {key: key for key in range(item_count)}
    data = cornac.data.Dataset(user_count, item_count, user_index, item_index, feedback)

    text = cornac.data.TextModality(texts, list(item_index), max_vocab=vocabulary_size)
    data.add_modalities(item_text=text.build(item_index))
    return data
