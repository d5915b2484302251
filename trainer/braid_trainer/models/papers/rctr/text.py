"""The topic model: its start from LDA, and its updates once item vectors pull on it."""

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
_MOST_WORDS = 2_000_000
"""LDA is serial, so it reads a sample of a larger catalogue. The joint updates read all of it."""


@dataclass(frozen=True)
class Text:
    by_item: CSRMatrix
    by_term: CSRMatrix
    topics: Topics
    mixtures: Matrix

    @classmethod
    def start(cls, bag: Bag, counts: CSRMatrix, size: int, settings: CtrSettings, run: Run) -> Self:
        topics = Topics(bag, _lda(counts, len(bag), size, settings, run), settings.topic_smoothing)
        mixtures = run.executor.map(_infer_block, blocks(counts.indptr), counts, topics)
        return cls(counts, counts.transposed(len(bag)), topics, np.concatenate(mixtures))

    def improved(self, executor: Executor, items: Matrix, precision: float) -> Self:
        """One step of expectation-maximisation for the mixtures, then one for the topics."""
        work = blocks(self.by_item.indptr)
        mixtures = np.concatenate(executor.map(_mixtures_block, work, self, items, precision))
        work, table = blocks(self.by_term.indptr), self.topics.table
        tallies = np.concatenate(executor.map(_expect, work, self.by_term, mixtures, table))
        topics = replace(self.topics, table=_normalised(tallies + np.float32(TERM_SMOOTHING)))
        return replace(self, topics=topics, mixtures=mixtures)


def _normalised(tallies: Matrix) -> Matrix:
    return np.asarray(tallies / tallies.sum(axis=0, dtype=np.float64), np.float32)


def _lda(counts: CSRMatrix, term_count: int, size: int, settings: CtrSettings, run: Run) -> Matrix:
    random = np.random.default_rng(settings.seed)
    order = random.permutation(counts.height)
    lengths = np.bincount(counts.owners, counts.values, counts.height)[order]
    counts = counts.take(np.sort(order[lengths.cumsum() - lengths < _MOST_WORDS]))
    repeats = counts.values.astype(np.int64)
    indptr, terms = np.append(0, repeats.cumsum())[counts.indptr], counts.indices.repeat(repeats)
    assigned = random.integers(size, size=len(terms), dtype=np.int32)
    tallies = np.full((term_count, size), TERM_SMOOTHING, np.float32)
    np.add.at(tallies, (terms, assigned), np.float32(1))
    smoothing = np.float32(settings.topic_smoothing)
    for sweep in range(settings.lda_iterations):
        run.progress(sweep / settings.lda_iterations, "finding topics")
        uniforms, totals = random.random(len(terms), np.float32), tallies.sum(axis=0)
        sample_topics(indptr, terms, uniforms, smoothing, assigned, tallies, totals)
    return _normalised(tallies)


def _infer_block(block: slice, counts: CSRMatrix, topics: Topics) -> Matrix:
    return topics.proportions(counts.take(np.arange(block.start, block.stop)))


def _expect(block: slice, counts: CSRMatrix, other: Matrix, own: Matrix) -> Matrix:
    shares = np.empty_like(own[block])
    indptr = counts.indptr[block.start : block.stop + 1]
    expected_counts(indptr, counts.indices, counts.values, other, own[block], shares)
    return shares


def _mixtures_block(block: slice, text: Text, items: Matrix, precision: float) -> Matrix:
    shares = _expect(block, text.by_item, text.topics.table, text.mixtures)
    shares += np.float32(text.topics.smoothing)
    mixtures = np.empty_like(shares)
    tied_mixtures(shares, items[block], float(precision), mixtures)
    return mixtures
