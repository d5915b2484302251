"""The scan for the rows that have the highest inner products with a query.

Rows are int8, in blocks of shape (pairs of columns, `BLOCK_SIZE` rows, 2), so that one instruction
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
from braid.kernels.heap import descending_order, found_keys, replace_worst

Codes = NDArray[np.int8]

BLOCK_SIZE = 32
MAX_CODE = 127
_MAX_QUERY_CODE = 4095  # It leaves room in an int32 for a sum over 4,000 dimensions.


@kernel
def quantise_query(query: Vector, width: int) -> tuple[NDArray[np.int16], np.float32]:
    """Return a query as `width` integers, and the value that 1 stands for in them."""
    largest = np.float32(1e-30)
    for value in query:
        largest = max(largest, abs(value))
    unit = largest / np.float32(_MAX_QUERY_CODE)

    codes = np.zeros(width, np.int16)
    for column in range(len(query)):
        codes[column] = np.rint(query[column] / unit)
    return codes, unit


def _emit_block_dots(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    """Emit the code that writes the query's products with one block's rows to `dots`.

    It uses plain LLVM vectors, so each processor gets the multiply-add of pairs that it has.
    """

    def array_argument(position: int) -> Any:
        return context.make_array(signature.args[position])(context, builder, arguments[position])

    def load(array: Any, vector_type: Any, position: Any) -> Any:
        pointer = builder.gep(builder.bitcast(array.data, vector_type.as_pointer()), [position])
        return builder.load(pointer, align=1)

    def take_lanes(vector: Any, lanes: Any) -> Any:
        order = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), list(lanes))
        return builder.shuffle_vector(vector, vector, order)

    codes = array_argument(0)
    block = arguments[1]
    query = array_argument(2)
    dots = array_argument(3)

    rows_type = ir.VectorType(ir.IntType(8), 2 * BLOCK_SIZE)
    query_pair_type = ir.VectorType(ir.IntType(16), 2)
    products_type = ir.VectorType(ir.IntType(32), 2 * BLOCK_SIZE)
    sums_type = ir.VectorType(ir.IntType(32), BLOCK_SIZE)

    pair_count = builder.extract_value(codes.shape, 1)
    first_pair = builder.mul(block, pair_count)
    sums = cgutils.alloca_once_value(builder, ir.Constant(sums_type, None))
    with cgutils.for_range(builder, pair_count) as loop:
        rows = load(codes, rows_type, builder.add(first_pair, loop.index))
        pair = take_lanes(load(query, query_pair_type, loop.index), [0, 1] * BLOCK_SIZE)
        products = builder.mul(builder.sext(rows, products_type), builder.sext(pair, products_type))
        even = take_lanes(products, range(0, 2 * BLOCK_SIZE, 2))
        odd = take_lanes(products, range(1, 2 * BLOCK_SIZE, 2))
        builder.store(builder.add(builder.load(sums), builder.add(even, odd)), sums)
    builder.store(builder.load(sums), builder.bitcast(dots.data, sums_type.as_pointer()), align=1)


def _type_block_dots(_: Any, codes: Any, block: Any, query: Any, dots: Any) -> Any:
    return types.void(codes, types.intp, query, dots), _emit_block_dots


_block_dots = intrinsic(_type_block_dots)


@kernel
def _score_bounds(query: Vector, centres: Matrix, variances: Matrix, deviations: float) -> Vector:
    """Return the most that the query is likely to score with a unit vector from each cluster."""
    square = np.float32(0)
    for value in query:
        square += value * value
    query_norm = np.sqrt(square)

    bounds = np.empty(len(centres), np.float32)
    for cluster in range(len(centres)):
        mean = np.float32(0)
        variance = np.float32(0)
        for column in range(len(query)):
            mean += query[column] * centres[cluster, column]
            variance += query[column] * query[column] * variances[cluster, column]
        bounds[cluster] = max(0, min(query_norm, mean + deviations * np.sqrt(variance)))
    return bounds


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
    slots: Indices,
    count: int,
) -> Indices:
    """Return the keys of the `count` allowed rows with the highest inner products, unordered.

    The arrays are the fields of `model.index.Index`. A cluster's rows come by falling norm, so the
    scan leaves it at the first block that is too short to beat the worst of the best rows so far.
    A filter keeps that threshold low, and so widens the search by itself. A key that has a slot
    in `slots` is passed over.
    """
    scaled_query = np.empty(len(query), np.float32)
    for column in range(len(query)):
        scaled_query[column] = query[column] * column_scales[column]
    query_codes, unit = quantise_query(scaled_query, 2 * codes.shape[1])
    bounds = _score_bounds(query, centres, variances, deviations)
    best_scores = np.full(count, -np.inf, np.float32)
    best_keys = np.full(count, -1, np.int32)
    threshold = np.float32(-np.inf)
    dots = np.empty(BLOCK_SIZE, np.int32)

    for cluster in descending_order(bounds):
        for block in range(starts[cluster], starts[cluster + 1]):
            if norms[block] * bounds[cluster] < threshold * unit:
                break

            first_allowed = 0
            while first_allowed < BLOCK_SIZE:
                key = keys[block, first_allowed]
                if key >= 0 and allowed[key]:
                    break
                first_allowed += 1
            if first_allowed == BLOCK_SIZE:
                continue

            # This loop has no branch, so it rules out a whole block in a few instructions.
            _block_dots(codes, block, query_codes, dots)
            promising_count = np.int32(0)
            for row in range(BLOCK_SIZE):
                promising_count += np.float32(dots[row]) * row_scales[block, row] > threshold
            if not promising_count:
                continue

            for row in range(first_allowed, BLOCK_SIZE):
                score = np.float32(dots[row]) * row_scales[block, row]
                key = keys[block, row]
                is_better = score > threshold and key >= 0 and allowed[key]
                if is_better and (key >= len(slots) or slots[key] < 0):
                    replace_worst(best_scores, best_keys, score, key)
                    threshold = best_scores[0]
    return found_keys(best_keys)
