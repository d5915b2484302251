"""Choosing the words and tags that a text model reads."""

import numpy as np

from braid.model.papers.bag import Bag
from braid.model.sources import Source
from braid_trainer.training_set import TrainingSet

_COMMON_SHARE = 0.4
"""A word in more of the texts than this says nothing, in any language."""
_FEW_TEXTS = 500
"""Below this, one subject may fill the catalogue, so no word counts as common."""


def choose_bag(data: TrainingSet, sources: tuple[Source, ...], size: int) -> Bag:
    """The `size` most widespread terms, less common words and terms that only one item has.

    It is empty where no two items share a term.
    """
    words, tags = data.encoding.words.terms, data.encoding.tags.terms
    spans = [slice(len(words), None) if s == "tags" else slice(len(words)) for s in sources]
    spread = np.zeros(len(words) + len(tags))
    for source, span in zip(sources, spans, strict=True):
        rows = data.items(source)
        items = np.bincount(rows.indices, minlength=len(spread[span]))
        texts = np.count_nonzero(rows.lengths)
        if source != "tags" and texts >= _FEW_TEXTS:
            items = np.where(items > _COMMON_SHARE * texts, -np.inf, items)
        spread[span] += items
    chosen = np.argsort(-spread, kind="stable")[: min(size, np.count_nonzero(spread > 1))]
    columns = np.full(len(spread), -1, np.int32)
    columns[chosen] = np.arange(len(chosen))
    names = words + tags
    return Bag(tuple(names[at] for at in chosen), sources, tuple(columns[span] for span in spans))
