"""The sparse rows that records give a user or an item, read alike in training and in serving."""

from collections.abc import Callable
from typing import Literal

from braid.arrays import CSRMatrix

Source = Literal[
    # Feedback. A user's columns are item keys; an item's are user rows.
    "interest",  # signed, about 1 for a usual liking
    "ratings",  # the latest rating, within the scale
    "touched",  # 1 for any pair, whatever it says
    # Users only. The columns are user rows.
    "trust",  # 1 for each user whom they trust
    "circle",  # the same and themselves, at length 1
    # Items only.
    "words",  # counts of the words of title and text
    "text",  # the same as tf-idf, at length 1
    "title",  # the words of the title alone, as tf-idf at length 1
    "reviews",  # counts of the words of its reviews, as of the cut
    "review text",  # the same as tf-idf, at length 1
    "tags",  # tf-idf at length 1
    "links",  # 1 for each linked item, in either direction
    "neighbourhood",  # the same and itself, as tf-idf at length 1
    "coclicks",  # positive pointwise mutual information with other items
]

Features = Callable[[Source], CSRMatrix]
"""Gives any source for one fixed batch of users or items."""
