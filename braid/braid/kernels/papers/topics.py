"""Topic models over sparse term counts.

A text's `mixture` holds its topic proportions. `table` holds p(term | topic), with a row for each
term and a column for each topic.
"""

import numpy as np

from braid.arrays import Array, Indices, Matrix, Vector
from braid.kernels.compile import kernel

_MIN_PROBABILITY = np.float32(1e-30)
_MAX_NEWTON_STEPS = 100
_SIMPLEX_TOLERANCE = 1e-6


@kernel
def _expected_topic_counts(
    terms: Indices, counts: Vector, table: Matrix, mixture: Vector, out: Vector
) -> None:
    """Fill `out` with the number of one text's words that each topic is expected to have made."""
    topic_count = len(mixture)
    out[:] = 0

    for entry in range(len(terms)):
        term = terms[entry]
        probability = _MIN_PROBABILITY
        for topic in range(topic_count):
            probability += table[term, topic] * mixture[topic]
        weight = counts[entry] / probability
        for topic in range(topic_count):
            out[topic] += weight * table[term, topic]

    for topic in range(topic_count):
        out[topic] *= mixture[topic]


@kernel
def infer_mixtures(
    indptr: Array,
    terms: Indices,
    counts: Vector,
    table: Matrix,
    smoothing: np.float32,
    steps: int,
    mixtures: Matrix,
) -> None:
    """Fill `mixtures` by expectation-maximisation from a uniform start, with the topics fixed."""
    topic_count = table.shape[1]
    expected = np.empty(topic_count, np.float32)

    for text in range(len(mixtures)):
        start = indptr[text]
        stop = indptr[text + 1]
        normaliser = np.float32(1 / (counts[start:stop].sum() + topic_count * smoothing))

        mixture = mixtures[text]
        mixture[:] = 1 / topic_count
        for _ in range(steps):
            _expected_topic_counts(terms[start:stop], counts[start:stop], table, mixture, expected)
            for topic in range(topic_count):
                mixture[topic] = (expected[topic] + smoothing) * normaliser


@kernel
def expected_counts(
    indptr: Array,
    indices: Indices,
    counts: Vector,
    column_factors: Matrix,
    row_factors: Matrix,
    out: Matrix,
) -> None:
    """Fill `out` with the expected number of each row's words in each topic: the E step.

    Where the rows are texts, the row factors are the mixtures and the column factors are the table.
    Where the rows are terms, it is the other way round.
    """
    for row in range(len(row_factors)):
        start = indptr[row]
        stop = indptr[row + 1]
        _expected_topic_counts(
            indices[start:stop], counts[start:stop], column_factors, row_factors[row], out[row]
        )


@kernel
def tied_mixtures(counts: Matrix, vectors: Matrix, precision: float, out: Matrix) -> None:
    """Fill `out` with the most probable mixtures, where each is also tied to one of `vectors`.

    Each row x maximises `sum_k counts_k log x_k - precision / 2 |x - vector|^2` on the simplex.
    Given the simplex's Lagrange multiplier, each x_k is the positive root of a quadratic. Their sum
    is convex and falls as the multiplier grows, so Newton's method cannot overshoot from below.
    """
    topic_count = counts.shape[1]

    for row in range(len(counts)):
        word_count = 0.0
        lowest = np.inf
        highest = -np.inf
        for topic in range(topic_count):
            word_count += counts[row, topic]
            lowest = min(lowest, vectors[row, topic])
            highest = max(highest, vectors[row, topic])

        # Both are lower bounds on the multiplier: at either, the sum is at least 1.
        multiplier = max(highest - 1, word_count / precision + lowest - 1)

        for _ in range(_MAX_NEWTON_STEPS):
            mass = derivative = 0.0
            for topic in range(topic_count):
                centre = vectors[row, topic] - multiplier
                count = counts[row, topic] / precision
                discriminant_root = np.sqrt(centre * centre + 4 * count)
                # Of the root's two forms, take the one that suffers no cancellation.
                larger = (discriminant_root + abs(centre)) / 2
                proportion = larger if centre > 0 else count / larger

                out[row, topic] = proportion
                mass += proportion
                derivative += proportion / discriminant_root

            if mass < 1 + _SIMPLEX_TOLERANCE:
                break
            multiplier += (mass - 1) / derivative


@kernel
def sample_topics(
    indptr: Array,
    terms: Indices,
    uniforms: Vector,
    smoothing: np.float32,
    assignments: Indices,
    term_counts: Matrix,
    topic_totals: Vector,
) -> None:
    """Run one sweep of collapsed Gibbs sampling for LDA, over texts with an entry for each word.

    `assignments` holds each word's topic. `term_counts` (terms by topics) and `topic_totals` count
    them, with the terms' smoothing included. All three are updated in place.
    """
    topic_count = len(topic_totals)
    one = np.float32(1)
    text_counts = np.empty(topic_count, np.float32)
    text_weights = np.empty(topic_count, np.float32)

    for text in range(len(indptr) - 1):
        text_counts[:] = smoothing
        for word in range(indptr[text], indptr[text + 1]):
            text_counts[assignments[word]] += one
        for topic in range(topic_count):
            text_weights[topic] = text_counts[topic] / topic_totals[topic]

        for word in range(indptr[text], indptr[text + 1]):
            term = terms[word]
            old = assignments[word]

            # The word itself is left out of the counts, which changes only its own topic's mass.
            mass = np.float32(0)
            for topic in range(topic_count):
                mass += text_weights[topic] * term_counts[term, topic]
            moving_mass = max(mass - text_weights[old] * term_counts[term, old], np.float32(0))
            staying_mass = (
                (text_counts[old] - one)
                * (term_counts[term, old] - one)
                / (topic_totals[old] - one)
            )

            # Most words keep their topic, and then nothing has to be searched or written.
            remaining = uniforms[word] * (moving_mass + staying_mass) - staying_mass
            if remaining < 0:
                continue

            new = old
            for topic in range(topic_count):
                if topic != old:
                    remaining -= text_weights[topic] * term_counts[term, topic]
                    if remaining < 0:
                        new = np.int32(topic)
                        break

            assignments[word] = new
            for changed, change in ((old, -one), (new, one)):
                text_counts[changed] += change
                term_counts[term, changed] += change
                topic_totals[changed] += change
                text_weights[changed] = text_counts[changed] / topic_totals[changed]
