"""CTR's topic model: its start from LDA, and its updates once it is tied to the item vectors."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from braid.arrays import CSRMatrix, Matrix
from braid.kernels.papers.topics import expected_counts, sample_topics, tied_mixtures
from braid.model.papers.bag import Bag
from braid.model.papers.topics import Topics
from braid_trainer.executor import Executor, blocks
from braid_trainer.models.contract import Run
from braid_trainer.models.papers.rctr.settings import CtrSettings

TERM_SMOOTHING = 0.02
"""The count that every topic adds to every term."""
_MAX_LDA_WORDS = 2_000_000
"""LDA is serial, so it reads a sample of a larger catalogue. The later updates read all of it."""


@dataclass(frozen=True)
class Text:
    """The items' term counts, the topics, and each item's topic proportions."""

    by_item: CSRMatrix
    by_term: CSRMatrix
    topics: Topics
    mixtures: Matrix

    @classmethod
    def from_lda(
        cls, bag: Bag, counts: CSRMatrix, topic_count: int, settings: CtrSettings, run: Run
    ) -> Self:
        """Return the topic model that LDA finds in `counts`, which has a row for each item."""
        table = _lda(counts, len(bag), topic_count, settings, run)
        topics = Topics(bag, table, settings.topic_smoothing)
        mixtures = run.executor.map(_infer_block, blocks(counts.indptr), counts, topics)
        return cls(counts, counts.transposed(len(bag)), topics, np.concatenate(mixtures))

    def improved(self, executor: Executor, items: Matrix, precision: float) -> Self:
        """Return the model after a step of expectation-maximisation, on mixtures and then topics.

        Each mixture is drawn towards its row of `items`, with the given precision.
        """
        item_blocks = blocks(self.by_item.indptr)
        parts = executor.map(_mixtures_block, item_blocks, self, items, precision)
        mixtures = np.concatenate(parts)

        term_blocks = blocks(self.by_term.indptr)
        parts = executor.map(_count_block, term_blocks, self.by_term, mixtures, self.topics.table)
        table = _normalised(np.concatenate(parts) + np.float32(TERM_SMOOTHING))
        return replace(self, topics=replace(self.topics, table=table), mixtures=mixtures)


def _normalised(term_counts: Matrix) -> Matrix:
    """Return counts of terms (rows) in topics (columns) as each topic's probabilities."""
    return np.asarray(term_counts / term_counts.sum(axis=0, dtype=np.float64), np.float32)


def _lda(
    counts: CSRMatrix, term_count: int, topic_count: int, settings: CtrSettings, run: Run
) -> Matrix:
    """Return p(term | topic) after some sweeps of collapsed Gibbs sampling."""
    random = np.random.default_rng(settings.seed)

    shuffled = random.permutation(counts.height)
    lengths = np.bincount(counts.owners, counts.values, counts.height)[shuffled]
    words_before = lengths.cumsum() - lengths
    counts = counts.take(np.sort(shuffled[words_before < _MAX_LDA_WORDS]))

    # The sampler needs an entry for each occurrence of a term.
    repeats = counts.values.astype(np.int64)
    indptr = np.append(0, repeats.cumsum())[counts.indptr]
    terms = counts.indices.repeat(repeats)

    assignments = random.integers(topic_count, size=len(terms), dtype=np.int32)
    term_counts = np.full((term_count, topic_count), TERM_SMOOTHING, np.float32)
    np.add.at(term_counts, (terms, assignments), np.float32(1))

    smoothing = np.float32(settings.topic_smoothing)
    for sweep in range(settings.lda_iterations):
        run.progress(sweep / settings.lda_iterations, "finding topics")
        uniforms = random.random(len(terms), np.float32)
        topic_totals = term_counts.sum(axis=0)
        sample_topics(indptr, terms, uniforms, smoothing, assignments, term_counts, topic_totals)
    return _normalised(term_counts)


def _infer_block(block: slice, counts: CSRMatrix, topics: Topics) -> Matrix:
    """Return the topic proportions of a block of items, from their text alone."""
    return topics.proportions(counts.take(np.arange(block.start, block.stop)))


def _count_block(
    block: slice, counts: CSRMatrix, column_factors: Matrix, row_factors: Matrix
) -> Matrix:
    """Return the expected number of words in each topic, for a block of items or of terms."""
    indptr = counts.indptr[block.start : block.stop + 1]
    factors = row_factors[block]
    expected = np.empty_like(factors)
    expected_counts(indptr, counts.indices, counts.values, column_factors, factors, expected)
    return expected


def _mixtures_block(block: slice, text: Text, items: Matrix, precision: float) -> Matrix:
    """Return new topic proportions for a block of items, from their text and their vectors."""
    topic_counts = _count_block(block, text.by_item, text.topics.table, text.mixtures)
    topic_counts += np.float32(text.topics.smoothing)
    mixtures = np.empty_like(topic_counts)
    tied_mixtures(topic_counts, items[block], float(precision), mixtures)
    return mixtures
