"""The scan for the rows with the highest inner product with a query.

Rows are int8, in blocks of shape (pairs of columns, `BLOCK` rows, 2), so that one instruction
serves many rows and no sum runs across a register.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from braid.arrays import Indices, Mask, Matrix, Vector
from braid.kernels.compile import kernel
from braid.kernels.heap import replace_worst

Codes = NDArray[np.int8]

BLOCK = 32
_QUERY_RANGE = 4095  # leaves room in an int32 for the sum over 4,000 dimensions


@kernel
def _quantise(query: Vector, column_scales: Vector, width: int) -> tuple[NDArray[np.int16], float]:
    scaled = query * column_scales
    unit = max(np.abs(scaled).max(), 1e-30) / _QUERY_RANGE
    codes = np.zeros(width, np.int16)
    for column in range(len(scaled)):
        codes[column] = np.rint(scaled[column] / unit)
    return codes, unit


def _emit_block_dots(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    """Plain LLVM vectors: each processor gets the multiply-add of pairs that it has."""
    codes, query, dots = (
        context.make_array(signature.args[at])(context, builder, arguments[at]) for at in (0, 2, 3)
    )
    i8, i16, i32 = map(ir.IntType, (8, 16, 32))
    sums, wide = ir.VectorType(i32, BLOCK), ir.VectorType(i32, 2 * BLOCK)

    def load(array: Any, kind: Any, at: Any) -> Any:
        pointer = builder.gep(builder.bitcast(array.data, kind.as_pointer()), [at])
        return builder.load(pointer, align=1)

    def pick(vector: Any, lanes: Any) -> Any:
        order = ir.Constant(ir.VectorType(i32, len(lanes)), list(lanes))
        return builder.shuffle_vector(vector, vector, order)

    pairs = builder.extract_value(codes.shape, 1)
    first = builder.mul(arguments[1], pairs)
    total = cgutils.alloca_once_value(builder, ir.Constant(sums, None))
    with cgutils.for_range(builder, pairs) as loop:
        rows = load(codes, ir.VectorType(i8, 2 * BLOCK), builder.add(first, loop.index))
        pair = pick(load(query, ir.VectorType(i16, 2), loop.index), [0, 1] * BLOCK)
        products = builder.mul(builder.sext(rows, wide), builder.sext(pair, wide))
        even, odd = (pick(products, range(start, 2 * BLOCK, 2)) for start in (0, 1))
        builder.store(builder.add(builder.load(total), builder.add(even, odd)), total)
    builder.store(builder.load(total), builder.bitcast(dots.data, sums.as_pointer()), align=1)


def _type_block_dots(_: Any, codes: Any, block: Any, query: Any, dots: Any) -> Any:
    return types.void(codes, types.intp, query, dots), _emit_block_dots


_block_dots = intrinsic(_type_block_dots)


@kernel
def _reach(query: Vector, centres: Matrix, variances: Matrix, deviations: float) -> Vector:
    """For each cluster, the most that the query is likely to score with a unit vector from it."""
    length = np.sqrt(np.sum(query * query))
    reach = np.empty(len(centres), np.float32)
    for cluster in range(len(centres)):
        mean = variance = np.float32(0)
        for column in range(len(query)):
            mean += query[column] * centres[cluster, column]
            variance += query[column] * query[column] * variances[cluster, column]
        reach[cluster] = max(0, min(length, mean + deviations * np.sqrt(variance)))
    return reach


@kernel
def scan_clusters(
    codes: Codes,
    column_scales: Vector,
    row_scales: Matrix,
    norms: Vector,
    keys: Indices,
    starts: NDArray[np.int64],
    centres: Matrix,
    variances: Matrix,
    deviations: float,
    query: Vector,
    allowed: Mask,
    count: int,
) -> Indices:
    """The keys of the `count` allowed rows with the highest inner product, unordered.

    A cluster's rows come by falling norm, so the scan leaves it at the first block too short
    to beat what has been found. A filter keeps that bar low, and so widens the search by itself.
    """
    query_codes, unit = _quantise(query, column_scales, 2 * codes.shape[1])
    reach = _reach(query, centres, variances, deviations)
    scores, best = np.full(count, -np.inf, np.float32), np.full(count, -1, np.int32)
    dots = np.empty(BLOCK, np.int32)
    bar = np.float32(-np.inf)
    for cluster in np.argsort(-reach):
        for block in range(starts[cluster], starts[cluster + 1]):
            if norms[block] * reach[cluster] < bar * unit:
                break
            first = 0
            while first < BLOCK and not (keys[block, first] >= 0 and allowed[keys[block, first]]):
                first += 1
            if first == BLOCK:
                continue
            _block_dots(codes, block, query_codes, dots)
            promising = np.int32(0)
            for row in range(BLOCK):
                promising += np.float32(dots[row]) * row_scales[block, row] > bar
            for row in range(first, BLOCK if promising else 0):
                score, key = np.float32(dots[row]) * row_scales[block, row], keys[block, row]
                if score > bar and key >= 0 and allowed[key]:
                    replace_worst(scores, best, score, key)
                    bar = scores[0]
    return best[best >= 0]
