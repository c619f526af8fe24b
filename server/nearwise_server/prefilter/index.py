"""A segment's rows under one projection, quantised and laid out for the prefilter."""

import math
from typing import NamedTuple

import numpy as np

from nearwise_server.core.arrays import Array, Bytes, Codes, Floats, Ints, offsets_of
from nearwise_server.core.hashing import empty_table, insert_all
from nearwise_server.core.keys import factorize
from nearwise_server.core.parallel import spans
from nearwise_server.items.rows import Rows
from nearwise_server.jit.decorators import kernel
from nearwise_server.jit.simd_u16 import LANES, byte_of
from nearwise_server.measures import bounds
from nearwise_server.measures.formula import Formula
from nearwise_server.measures.pair import SMALLEST_ORDINARY, new_pair
from nearwise_server.measures.projections import project_rows
from nearwise_server.prefilter.copies import NO_COPIES, originals_of

# Rows are bounded, and passed over, this many at a time.
BLOCK = 2 * LANES
# A stored value is rounded up to this many steps of its feature's largest.
STEPS = 255
# What presence is stored as. Times a query weight of 2, over 256, it counts exactly.
PRESENT = 128
NO_COLUMN = -1
# A dense vector is scaled to this norm and rounded, so that no sum of products overflows int32.
UNIT_LENGTH = 32500
_VALUES_PER_STEP = 1 << 16

# A feature in more than this share of rows is quicker to add as a column of bytes.
_COLUMN_SHARE = 1 / 64
_SHORTEST_COLUMN = 16
# Rows this long score so much alike that one byte of a frequent feature cannot tell them apart.
# They meet long queries, which read so many columns that fewer are worth having.
_LONG_ROW, _LONG_ROW_COLUMN_SHARE = 256, 1 / 16
# Rows and postings take 16 bytes an entry. Columns may use what is left of 24.
_SPARE_BYTES_PER_ENTRY, _BYTES_PER_ROW, _BYTES_PER_TERM = 7.5, 32, 48


class Layout(NamedTuple):
    """Rows in order of size, so that each block's rows are alike."""

    rows: Codes  # The segment's row at each position.
    scales: Floats  # Stored vectors were divided by this. Infinite for a row with no bound.
    sizes: Floats
    # For each block, numbers whose bound is at least that of any of its rows.
    block_scales: Floats
    block_sizes: Floats
    # For each position, a number that only copies of one row share. Empty if there are few copies.
    originals: Codes


class Terms(NamedTuple):
    """Sparse vectors by feature: a column of bytes if it is frequent, else a list of postings."""

    table: Codes
    features: Ints
    peaks: Floats  # Each feature's largest value.
    column_starts: Ints  # Where it starts in `columns`, or NO_COLUMN.
    columns: Bytes  # Each has a byte for every position, and then the largest of each block.
    excesses: Bytes  # For the first columns of long rows: the 256ths of a step that rounding added.
    posting_starts: Ints
    postings: Array  # position << 8 | value, as uint32.


class SegmentIndex(NamedTuple):
    layout: Layout
    terms: Terms  # Empty for dense rows.
    vectors: Array  # Dense rows, `tiled`, in words of 32 bits. Empty for sparse rows.

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in (*self.layout, *self.terms, self.vectors))


NO_VECTORS = np.empty((0, 0), np.int32)
_NO_INTS = np.empty(0, np.int64)
NO_TERMS = Terms(
    empty_table(0),
    _NO_INTS,
    np.empty(0),
    _NO_INTS,
    np.empty(0, np.uint8),
    np.empty(0, np.uint8),
    _NO_INTS,
    np.empty(0, np.uint32),
)


def project(
    formula: Formula, projection: int, rows: Rows, *, is_query: bool, with_vectors: bool = True
) -> tuple[Floats, Floats]:
    """Returns the rows' vectors, entry by entry, and each row's size and offset."""
    vectors = np.empty(len(rows.weights) if with_vectors else 0)
    numbers, pair = np.empty((rows.height, 2)), new_pair(rows.longest)
    project_rows(formula, projection, rows, is_query, pair, vectors, numbers)
    return vectors, numbers


def build_index(formula: Formula, projection: int, rows: Rows, chosen: Ints | None) -> SegmentIndex:
    """Indexes the chosen rows, or all. Empty rows are left out, as they are never hits."""
    if chosen is not None:
        rows = rows.take(chosen)
    vectors, numbers = project(formula, projection, rows, is_query=False)
    sizes = numbers[:, 0]
    order = rows.lengths.nonzero()[0]
    originals = NO_COPIES if formula.dense else originals_of(rows)
    if len(originals):
        order = order[np.lexsort((originals[order], sizes[order]))]
        originals = originals[order]
    else:
        order = order[sizes[order].argsort(kind="stable")]
    sizes = sizes[order]
    terms, matrix = NO_TERMS, NO_VECTORS
    if formula.dense and len(order):
        matrix, scales = narrowed(vectors.reshape(rows.height, -1), projection)
        matrix, scales = tiled(matrix[order]), scales[order]
    else:
        is_norm = projection in (bounds.VALUES, bounds.ROOTS)
        scales = np.where(sizes > 0, sizes, 1.0) if is_norm else np.ones(len(order))
    scales[np.isnan(sizes)] = np.inf
    if not formula.dense and projection != bounds.UNBOUNDED:
        terms = _build_terms(rows, vectors, order, scales, projection == bounds.PRESENCE)
    segment_rows = (order if chosen is None else chosen[order]).astype(np.int32)
    return SegmentIndex(layout_of(formula, segment_rows, scales, sizes, originals), terms, matrix)


def resized(index: SegmentIndex, formula: Formula, projection: int, rows: Rows) -> SegmentIndex:
    """Returns an index with its sizes taken afresh, which is far quicker than building one."""
    layout = index.layout
    sizes = project(formula, projection, rows, is_query=False, with_vectors=False)[1][
        layout.rows, 0
    ]
    return index._replace(
        layout=layout_of(formula, layout.rows, layout.scales, sizes, layout.originals)
    )


def narrowed(vectors: Floats, projection: int | None = None) -> tuple[Array, Floats]:
    """Quantises dense vectors to pairs of int16. Also returns the norm that each is scaled by."""
    norms = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    if projection not in (None, bounds.VALUES, bounds.ROOTS, bounds.PRESENCE):
        # The order of size says nothing of these norms, and unlike ones would loosen a block.
        norms[:] = norms.max()
    height, width = vectors.shape
    steps = np.zeros((height, width + width % 2), np.int16)
    factors = UNIT_LENGTH / np.where(norms > 0, norms, 1)[:, None]
    for start, stop in spans(height, _VALUES_PER_STEP // max(width, 1) + 1):
        steps[start:stop, :width] = np.rint(vectors[start:stop] * factors[start:stop])
    return steps.view(np.int32), norms


def tiled(vectors: Array) -> Array:
    """Stores each block of rows column by column, in a matrix of the same width."""
    padded = np.pad(vectors, ((0, -len(vectors) % BLOCK), (0, 0)))
    tiles = aligned_zeros(padded.size, np.int32).reshape(-1, padded.shape[1], BLOCK)
    tiles[:] = padded.reshape(-1, BLOCK, padded.shape[1]).transpose(0, 2, 1)
    return tiles.reshape(padded.shape)


def aligned_zeros(count: int, kind: type[np.generic]) -> Array:
    """Returns zeros that start on a cache line, so that no vector load straddles two."""
    if not count:
        return np.empty(0, kind)
    size = count * np.dtype(kind).itemsize
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(kind)


def whole_blocks(count: int) -> int:
    return count + -count % BLOCK


def layout_of(
    formula: Formula, rows: Codes, scales: Floats, sizes: Floats, originals: Codes = NO_COPIES
) -> Layout:
    sizes, starts = np.where(np.isnan(sizes), 0, sizes), np.arange(0, len(rows), BLOCK)
    if bounds.divides_by_size(formula):
        # Only the ratio matters then, and it is far more alike within a block than either number.
        sizes = np.maximum(sizes, SMALLEST_ORDINARY**2)
        block_sizes = np.maximum.reduceat(sizes, starts)
        block_scales = np.maximum.reduceat(scales / sizes, starts) * block_sizes
    else:
        block_scales = np.maximum.reduceat(scales, starts)
        block_sizes = np.minimum.reduceat(sizes, starts)
    return Layout(rows, scales, sizes, block_scales, block_sizes, originals)


def _build_terms(rows: Rows, vectors: Floats, order: Ints, scales: Floats, counted: bool) -> Terms:
    features, terms = factorize(rows.features)
    frequencies = np.bincount(terms, minlength=len(features))
    height = whole_blocks(len(order))
    is_long = not counted and len(terms) >= _LONG_ROW * len(order)
    frequent = _choose_columns(frequencies, height, is_long)
    # An odd number of cache lines apart, columns do not compete for the same cache sets.
    stride = height + whole_blocks(height // BLOCK) + LANES
    column_starts = np.full(len(features), NO_COLUMN)
    column_starts[frequent] = np.arange(len(frequent)) * stride
    frequencies[frequent] = 0
    posting_starts = offsets_of(frequencies)
    table = empty_table(len(features))
    insert_all(table, features, 0, features, np.empty(len(features), np.int32))
    built = Terms(
        table,
        features,
        np.zeros(len(features)),
        column_starts,
        aligned_zeros(len(frequent) * stride, np.uint8),
        aligned_zeros(min(len(frequent), _LONG_ROW * is_long) * stride, np.uint8),
        posting_starts,
        np.empty(posting_starts[-1], np.uint32),
    )
    _fill(Rows(rows.offsets, terms, vectors), order, scales, counted, posting_starts.copy(), built)
    return built


def _choose_columns(frequencies: Ints, height: int, is_long: bool) -> Ints:
    if height == BLOCK:  # No block could be skipped, and a small write should cost little.
        return _NO_INTS
    share = _LONG_ROW_COLUMN_SHARE if is_long else _COLUMN_SHARE
    frequent = (frequencies >= max(height * share, _SHORTEST_COLUMN)).nonzero()[0]
    frequent = frequent[np.argsort(-frequencies[frequent])]
    extra_bytes = np.cumsum(height - 4 * frequencies[frequent])
    spare = (
        _SPARE_BYTES_PER_ENTRY * frequencies.sum() - (_BYTES_PER_ROW + _LONG_ROW * is_long) * height
    )
    spare -= _BYTES_PER_TERM * len(frequencies)
    return frequent[extra_bytes <= max(spare, 0)]


@kernel
def _fill(
    rows: Rows, order: Ints, scales: Floats, counted: bool, cursors: Ints, terms: Terms
) -> None:
    for position in range(len(order)):
        for entry in range(rows.offsets[order[position]], rows.offsets[order[position] + 1]):
            # Magnitudes bound a product of signed values too.
            rows.weights[entry] = abs(rows.weights[entry]) / scales[position]
            term = rows.features[entry]
            terms.peaks[term] = max(terms.peaks[term], rows.weights[entry])
    height = len(order) + -len(order) % BLOCK
    for position in range(len(order)):
        for entry in range(rows.offsets[order[position]], rows.offsets[order[position] + 1]):
            term, value = rows.features[entry], rows.weights[entry]
            exact = value / terms.peaks[term] * STEPS if value else 0.0
            steps = PRESENT if counted else max(math.ceil(exact), 1)
            if terms.column_starts[term] == NO_COLUMN:
                terms.postings[cursors[term]] = position << 8 | steps
                cursors[term] += 1
                continue
            at = terms.column_starts[term] + byte_of(position)
            terms.columns[at] = steps
            block_at = terms.column_starts[term] + height + byte_of(position // BLOCK)
            terms.columns[block_at] = max(terms.columns[block_at], steps)
            if at < len(terms.excesses):
                terms.excesses[at] = min(int((steps - exact) * 256), 255)
