"""The sources: the rows that the records give each user and each item.

Training and serving read them through the same code. `braid.model.sources.registry` lists them.
"""

from collections.abc import Callable

from braid.arrays import CSRMatrix

SourceName = str

SourceReader = Callable[[SourceName], CSRMatrix]
"""Returns a source's rows for one fixed batch of users or items."""
