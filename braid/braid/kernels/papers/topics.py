"""Topic models over sparse term counts. `table` holds p(term | topic), a row for each term."""

import numpy as np

from braid.arrays import Array, Indices, Matrix, Vector
from braid.kernels.compile import kernel

_FAINTEST = np.float32(1e-30)


@kernel
def _share_out(terms: Indices, counts: Vector, table: Matrix, mixture: Vector, out: Vector) -> None:
    """out = how many of one text's words each topic is expected to have written."""
    size = len(mixture)
    out[:] = 0
    for at in range(len(terms)):
        term, chance = terms[at], _FAINTEST
        for k in range(size):
            chance += table[term, k] * mixture[k]
        weight = counts[at] / chance
        for k in range(size):
            out[k] += weight * table[term, k]
    for k in range(size):
        out[k] *= mixture[k]


@kernel
def infer(
    indptr: Array,
    terms: Indices,
    counts: Vector,
    table: Matrix,
    smoothing: np.float32,
    steps: int,
    mixtures: Matrix,
) -> None:
    """Fill `mixtures` by expectation-maximisation from even ones, the topics being fixed."""
    size = table.shape[1]
    shares = np.empty(size, np.float32)
    for row in range(len(mixtures)):
        start, stop, mixture = indptr[row], indptr[row + 1], mixtures[row]
        scale = np.float32(1 / (counts[start:stop].sum() + size * smoothing))
        mixture[:] = 1 / size
        for _ in range(steps):
            _share_out(terms[start:stop], counts[start:stop], table, mixture, shares)
            for k in range(size):
                mixture[k] = (shares[k] + smoothing) * scale


@kernel
def expected_counts(
    indptr: Array, indices: Indices, counts: Vector, other: Matrix, own: Matrix, out: Matrix
) -> None:
    """Share each row's words out among the topics, in proportion to mixture times table.

    For texts, `own` is the mixtures and `other` the table. For terms it is the other way round.
    """
    for row in range(len(own)):
        start, stop = indptr[row], indptr[row + 1]
        _share_out(indices[start:stop], counts[start:stop], other, own[row], out[row])


@kernel
def tied_mixtures(counts: Matrix, vectors: Matrix, precision: float, out: Matrix) -> None:
    """Maximise sum_k counts_k log x_k - precision / 2 |x - vector|^2 over the simplex, by row.

    Given the simplex's multiplier, each x_k is the positive root of a quadratic. Their sum is
    convex and falls as the multiplier grows, so Newton's method cannot overshoot from below.
    """
    size = counts.shape[1]
    for row in range(len(counts)):
        # Each of the two bounds leaves a sum of at least 1.
        total, lowest, highest = 0.0, np.inf, -np.inf
        for k in range(size):
            total += counts[row, k]
            lowest, highest = min(lowest, vectors[row, k]), max(highest, vectors[row, k])
        shift = max(highest - 1, total / precision + lowest - 1)
        for _ in range(100):
            mass = slope = 0.0
            for k in range(size):
                centre, count = vectors[row, k] - shift, counts[row, k] / precision
                root = np.sqrt(centre * centre + 4 * count)
                larger = (root + abs(centre)) / 2
                share = larger if centre > 0 else count / larger  # neither form cancels
                out[row, k] = share
                mass += share
                slope += share / root
            if mass < 1 + 1e-6:
                break
            shift += (mass - 1) / slope


@kernel
def sample_topics(
    indptr: Array,
    terms: Indices,
    uniforms: Vector,
    smoothing: np.float32,
    assigned: Indices,
    tallies: Matrix,
    totals: Vector,
) -> None:
    """One sweep of collapsed Gibbs sampling for LDA, over texts with one entry for each word.

    `tallies` (terms by topics) and `totals` (topics) count `assigned`, plus the terms' smoothing.
    """
    size, one = len(totals), np.float32(1)
    in_text, leaning = np.empty(size, np.float32), np.empty(size, np.float32)
    for row in range(len(indptr) - 1):
        in_text[:] = smoothing
        for at in range(indptr[row], indptr[row + 1]):
            in_text[assigned[at]] += one
        for k in range(size):
            leaning[k] = in_text[k] / totals[k]
        for at in range(indptr[row], indptr[row + 1]):
            term, old = terms[at], assigned[at]
            total = np.float32(0)
            for k in range(size):
                total += leaning[k] * tallies[term, k]
            others = max(total - leaning[old] * tallies[term, old], np.float32(0))
            staying = (in_text[old] - one) * (tallies[term, old] - one) / (totals[old] - one)
            left = uniforms[at] * (others + staying) - staying
            if left < 0:  # most words stay, and then nothing is searched or written
                continue
            new = old
            for k in range(size):
                if k != old:
                    left -= leaning[k] * tallies[term, k]
                    if left < 0:
                        new = np.int32(k)
                        break
            assigned[at] = new
            for topic, change in ((old, -one), (new, one)):
                in_text[topic] += change
                tallies[term, topic] += change
                totals[topic] += change
                leaning[topic] = in_text[topic] / totals[topic]
