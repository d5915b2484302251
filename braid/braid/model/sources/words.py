"""The words of items and of their reviews, and items' tags, as sources."""

import numpy as np

from braid.arrays import Array, CSRMatrix
from braid.model.sources import SourceName
from braid.model.sources.source import ItemBatch, Source
from braid.text import tags_of, title_of, words_of


def _word_counts(batch: ItemBatch) -> CSRMatrix:
    return batch.encoding.words.count(map(words_of, batch.items))


def _title_counts(batch: ItemBatch) -> CSRMatrix:
    return batch.encoding.words.count(map(title_of, batch.items))


def _tag_counts(batch: ItemBatch) -> CSRMatrix:
    return batch.encoding.tags.count(map(tags_of, batch.items))


def _review_counts(batch: ItemBatch) -> CSRMatrix:
    """Only training reads reviews, so an item that arrived later has an empty row."""
    trained = batch.keys[batch.keys < batch.encoding.item_count]
    counts = batch.encoding.reviews.take(trained)
    indptr = np.pad(counts.indptr, (0, len(batch.keys) - len(trained)), mode="edge")
    return counts._replace(indptr=indptr)


def _text_fingerprints(batch: ItemBatch) -> Array:
    """One hash covers the title, the text and the tags."""
    return batch.records.text_fingerprints(batch.keys)


def _tf_idf(name: SourceName, counts: SourceName, setting: str) -> Source[ItemBatch]:
    """Return the source that has the counts of words as tf-idf, in rows of length 1."""
    return Source(name, lambda batch: batch.encoding.words.weigh(batch(counts)), setting=setting)


def _tag_tf_idf(batch: ItemBatch) -> CSRMatrix:
    return batch.encoding.tags.weigh(batch("tag counts"))


WORDS = Source("words", _word_counts, fingerprint=_text_fingerprints)
TITLE_WORDS = Source("title words", _title_counts)
REVIEW_WORDS = Source("reviews", _review_counts)
TAG_COUNTS = Source("tag counts", _tag_counts)

TEXT = _tf_idf("text", counts="words", setting="text")
TITLE = _tf_idf("title", counts="title words", setting="title")
REVIEW_TEXT = _tf_idf("review text", counts="reviews", setting="reviews")
TAGS = Source("tags", _tag_tf_idf, setting="tags")
