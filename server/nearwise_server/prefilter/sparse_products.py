"""An upper bound on one query's dot product with every row, quantised to a 16-bit level."""

import math
from typing import NamedTuple

import numpy as np

from nearwise_server.core.arrays import Array, Codes, Floats, Ints
from nearwise_server.core.hashing import ABSENT, position_of
from nearwise_server.items.rows import Rows
from nearwise_server.jit import simd_u16
from nearwise_server.jit.decorators import helper, inline
from nearwise_server.jit.simd_u16 import LANES, byte_of
from nearwise_server.measures import bounds
from nearwise_server.prefilter.dense_products import TOP_LEVEL, slack_for
from nearwise_server.prefilter.index import (
    BLOCK,
    NO_COLUMN,
    NO_VECTORS,
    PRESENT,
    STEPS,
    SegmentIndex,
    Terms,
    aligned_zeros,
)

_FULL = MOST_COUNTED = 65535
# Each feature's rounding takes one of the 16-bit steps, so longer queries are summed in float32.
_MOST_NARROW_TERMS = 256
# Keeps a shared feature from vanishing in float32.
_LEAST_SHARE = 1e-20


class Probes(NamedTuple):
    """Queries under a projection."""

    projection: int
    rows: Rows  # The raw queries.
    vectors: Floats  # One value an entry of `rows`.
    numbers: Floats  # One `bounds.Numbers` a query.
    narrow: Array = NO_VECTORS  # Dense queries in float32, divided by `norms`.
    norms: Floats = np.empty(0)


class Sums(NamedTuple):
    """Scratch space. A row's dot product is at most (sum + slack) * unit * its scale."""

    values: Array  # One uint16 a position.
    wide: Array  # One float32 a position, in the order of a column's bytes.
    terms: Codes  # The query's features in the index.
    weights: Floats
    column_starts: Ints
    column_weights: Array


class Scale(NamedTuple):
    unit: float  # Infinite if nothing is known.
    slack: float  # While it is 0, a sum of 0 means that no feature is shared.


def new_sums(height: int, longest_query: int) -> Sums:
    height += -height % BLOCK
    return Sums(
        aligned_zeros(height, np.uint16),
        aligned_zeros(height, np.float32),
        np.empty(longest_query, np.int32),
        np.empty(longest_query),
        np.empty(longest_query, np.int64),
        np.empty(longest_query, np.uint16),
    )


@inline
def _match_terms(terms: Terms, probes: Probes, query: int, sums: Sums) -> tuple[int, float]:
    """Returns how many of the query's features are indexed, and the largest sum they can give."""
    count, most = 0, 0.0
    for entry in range(probes.rows.offsets[query], probes.rows.offsets[query + 1]):
        term = position_of(terms.table, terms.features, probes.rows.features[entry])
        if term != ABSENT:
            sums.terms[count] = term
            sums.weights[count] = abs(probes.vectors[entry]) * terms.peaks[term]
            most += sums.weights[count]
            count += 1
    return count, most


@helper
def add_columns(columns: Array, starts: Ints, weights: Array, values: Array) -> None:
    for start in range(0, len(values), BLOCK):
        first = second = simd_u16.filled(0)
        for i in range(len(starts)):
            first = simd_u16.add_weighted(first, columns, starts[i] + start, weights[i])
            second = simd_u16.add_weighted(second, columns, starts[i] + start + LANES, weights[i])
        simd_u16.store(values, start, first)
        simd_u16.store(values, start + LANES, second)


@helper
def add_postings(postings: Array, weight: int, values: Array) -> None:
    for posting in postings:
        values[np.uint32(posting >> 8)] += ((posting & 255) * weight + 255) >> 8


@inline
def _add_wide(terms: Terms, term: int, weight: np.float32, wide: Array) -> None:
    start = terms.column_starts[term]
    if start == NO_COLUMN:
        for posting in terms.postings[terms.posting_starts[term] : terms.posting_starts[term + 1]]:
            wide[np.uint32(byte_of(posting >> 8))] += weight * np.float32(posting & 255)
    elif start < len(terms.excesses):
        steps, excesses, fine = (
            terms.columns[start:],
            terms.excesses[start:],
            weight / np.float32(256),
        )
        for i in range(len(wide)):
            wide[i] += fine * np.float32(np.int32(steps[i] * 256 - excesses[i]))
    else:
        steps = terms.columns[start:]
        for i in range(len(wide)):
            wide[i] += weight * np.float32(steps[i])


@helper
def _sum_wide(terms: Terms, count: int, most: float, values: Array, sums: Sums) -> Scale:
    wide, top = sums.wide[: len(values)], np.int32(0)
    wide[:] = 0
    for i in range(count):
        share = np.float32(max(sums.weights[i] / most, _LEAST_SHARE))
        _add_wide(terms, sums.terms[i], share, wide)
    for i in range(len(wide)):
        top = max(np.float32(wide[i]).view(np.int32), top)  # As integers, this vectorises.
    factor = np.float32(TOP_LEVEL) / np.int32(top).view(np.float32)
    for i in range(len(values)):
        values[i] = np.int32(np.ceil(wide[np.uint32(byte_of(i))] * factor))
    return Scale(most / STEPS / float(factor) * (1 + (count + 8) * 2.0**-23), 0.0)


@inline
def _sum_sparse(terms: Terms, probes: Probes, query: int, values: Array, sums: Sums) -> Scale:
    count, most = _match_terms(terms, probes, query, sums)
    counted = probes.projection == bounds.PRESENCE
    if counted and count > MOST_COUNTED:
        return Scale(np.inf, 0.0)
    if not counted and count > _MOST_NARROW_TERMS:
        return _sum_wide(terms, count, max(most, 1e-200), values, sums)
    unit = 1.0 if counted else max(most * (256 / STEPS) / (_FULL - 2 * count), 1e-200)
    columns = 0
    for i in range(count):
        rounded_up = max(math.ceil(sums.weights[i] * (256 / STEPS) / unit), 1)
        sums.weights[i] = 256 // PRESENT if counted else rounded_up
        if terms.column_starts[sums.terms[i]] != NO_COLUMN:
            sums.column_starts[columns] = terms.column_starts[sums.terms[i]]
            sums.column_weights[columns] = sums.weights[i]
            columns += 1
    add_columns(terms.columns, sums.column_starts[:columns], sums.column_weights, values)
    for i in range(count):
        start, stop = terms.posting_starts[sums.terms[i]], terms.posting_starts[sums.terms[i] + 1]
        add_postings(terms.postings[start:stop], int(sums.weights[i]), values)
    # Postings round up, but each column rounds down.
    return Scale(unit, 0.0 if counted else float(columns))


@inline
def _sum_dense(products: Array, width: int, norm: float, values: Array) -> Scale:
    for i in range(len(products)):
        values[i] = products[i]
    return Scale(norm / TOP_LEVEL, slack_for(width))


@helper
def sum_products(
    index: SegmentIndex, probes: Probes, products: Array, query: int, sums: Sums
) -> Scale:
    """Fills `sums.values`. For dense rows `products` holds each query's level with each row."""
    values = sums.values[: len(index.layout.block_sizes) * BLOCK]
    if math.isnan(probes.numbers[query, 0]):
        scale = Scale(np.inf, 0.0)
    elif len(products):
        scale = _sum_dense(products[query], index.vectors.shape[1], probes.norms[query], values)
    else:
        scale = _sum_sparse(index.terms, probes, query, values, sums)
    if scale.unit == np.inf:
        values[:] = 1
    return scale
