"""Choosing the vocabulary of a text model from the items' words and tags."""

import numpy as np

from braid.model.papers.bag import Bag
from braid.model.sources import SourceName
from braid_trainer.training_set import TrainingSet

_STOP_WORD_SHARE = 0.4
"""A word that is in a larger share of the texts is a stop word, whatever the language."""
_MIN_TEXTS_FOR_STOP_WORDS = 500
"""With fewer texts, one subject may fill the catalogue, so no word counts as a stop word."""


def choose_bag(data: TrainingSet, sources: tuple[SourceName, ...], size: int) -> Bag:
    """Return the `size` terms that most items have, without stop words or terms that occur once.

    The bag is empty if no two items share a term.
    """
    words = data.encoding.words.terms
    terms = words + data.encoding.tags.terms
    # Each source's columns are one span of `terms`. Reviews share the words of the items' texts.
    spans = [
        slice(len(words), None) if source == "tags" else slice(len(words)) for source in sources
    ]

    document_frequency = np.zeros(len(terms))
    for source, span in zip(sources, spans, strict=True):
        matrix = data.items(source)
        frequency = np.bincount(matrix.indices, minlength=len(terms[span]))
        text_count = np.count_nonzero(matrix.lengths)
        if source != "tags" and text_count >= _MIN_TEXTS_FOR_STOP_WORDS:
            frequency = np.where(frequency > _STOP_WORD_SHARE * text_count, -np.inf, frequency)
        document_frequency[span] += frequency

    shared_count = np.count_nonzero(document_frequency > 1)
    chosen = np.argsort(-document_frequency, kind="stable")[: min(size, shared_count)]
    position_in_bag = np.full(len(terms), -1, np.int32)
    position_in_bag[chosen] = np.arange(len(chosen))
    return Bag(
        terms=tuple(terms[term] for term in chosen),
        sources=sources,
        columns=tuple(position_in_bag[span] for span in spans),
    )
