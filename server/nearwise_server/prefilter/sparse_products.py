"""An upper bound on one query's dot product with every row, quantised to a 16-bit level."""

import math
from typing import Any, NamedTuple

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

# How a query's products are taken: in 16 bits, in float32, by a matrix product, or not at all.
NARROW, _WIDE, _DENSE, _UNKNOWN = range(4)


class Probes(NamedTuple):
    """Queries under a projection."""

    projection: int
    rows: Rows  # The raw queries.
    vectors: Floats  # One value an entry of `rows`.
    numbers: Floats  # One `bounds.Numbers` a query.
    narrow: Array = NO_VECTORS  # Dense queries, divided by `norms` and quantised.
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


class Match(NamedTuple):
    """A query that has been looked up in one segment."""

    kind: int
    scale: Scale  # For a wide query, only the largest sum that it could have.
    terms: int
    columns: int
    postings: int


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


@inline
def add_block(columns: Array, starts: Ints, weights: Array, start: int, sums: Any) -> Any:
    """Adds the weighted columns to the sums of one block, which are two SIMD values."""
    first, second = sums
    for i in range(len(starts)):
        first = simd_u16.add_weighted(first, columns, starts[i] + start, weights[i])
        second = simd_u16.add_weighted(second, columns, starts[i] + start + LANES, weights[i])
    return first, second


@inline
def load_block(values: Array, start: int) -> Any:
    return simd_u16.load(values, start), simd_u16.load(values, start + LANES)


@inline
def store_block(values: Array, start: int, sums: Any) -> None:
    simd_u16.store(values, start, sums[0])
    simd_u16.store(values, start + LANES, sums[1])


@inline
def largest_in(sums: Any) -> int:
    return np.int64(simd_u16.largest(simd_u16.larger(sums[0], sums[1])))  # type: ignore[return-value]


@inline
def weighted_posting(posting: int, weight: int) -> int:
    return ((posting & 255) * weight + 255) >> 8


@helper
def add_columns(columns: Array, starts: Ints, weights: Array, values: Array) -> None:
    zeros = simd_u16.filled(0), simd_u16.filled(0)
    for start in range(0, len(values), BLOCK):
        store_block(values, start, add_block(columns, starts, weights, start, zeros))


@helper
def add_postings(postings: Array, weight: int, values: Array) -> None:
    for posting in postings:
        values[np.uint32(posting >> 8)] += weighted_posting(posting, weight)


@inline
def _add_wide(terms: Terms, term: int, weight: np.float32, wide: Array) -> None:
    start = terms.column_starts[term]
    if start == NO_COLUMN:
        first, last = postings_of(terms, term)
        for posting in terms.postings[first:last]:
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
def _weigh_terms(terms: Terms, count: int, most: float, counted: bool, sums: Sums) -> Match:
    """Rounds the query's weights up to 16 bits, and lists its columns."""
    unit = 1.0 if counted else max(most * (256 / STEPS) / (_FULL - 2 * count), 1e-200)
    columns = postings = 0
    for i in range(count):
        term, rounded_up = sums.terms[i], max(math.ceil(sums.weights[i] * (256 / STEPS) / unit), 1)
        sums.weights[i] = 256 // PRESENT if counted else rounded_up
        postings += terms.posting_starts[term + 1] - terms.posting_starts[term]
        if terms.column_starts[term] != NO_COLUMN:
            sums.column_starts[columns] = terms.column_starts[term]
            sums.column_weights[columns] = sums.weights[i]
            columns += 1
    # Postings round up, but each column rounds down.
    return Match(NARROW, Scale(unit, 0.0 if counted else float(columns)), count, columns, postings)


@inline
def match_query(index: SegmentIndex, probes: Probes, query: int, sums: Sums) -> Match:
    """Looks up a query's features, and leaves them and their weights in `sums`."""
    if math.isnan(probes.numbers[query, 0]):
        return Match(_UNKNOWN, Scale(np.inf, 0.0), 0, 0, 0)
    if len(index.vectors):
        # A closeness has been raised by its rounding error already.
        is_closeness = probes.projection == bounds.CLOSENESS
        slack = 1.1 if is_closeness else slack_for(index.vectors.shape[1])
        return Match(_DENSE, Scale(probes.norms[query] / TOP_LEVEL, slack), 0, 0, 0)
    count, most = _match_terms(index.terms, probes, query, sums)
    counted = probes.projection == bounds.PRESENCE
    if counted and count > MOST_COUNTED:
        return Match(_UNKNOWN, Scale(np.inf, 0.0), 0, 0, 0)
    if not counted and count > _MOST_NARROW_TERMS:
        return Match(_WIDE, Scale(max(most, 1e-200), 0.0), count, 0, 0)
    return _weigh_terms(index.terms, count, most, counted, sums)


@inline
def postings_of(terms: Terms, term: int) -> tuple[int, int]:
    return terms.posting_starts[term], terms.posting_starts[term + 1]


@helper
def sum_match(index: SegmentIndex, products: Array, query: int, match: Match, sums: Sums) -> Scale:
    """Fills `sums.values`. For dense rows `products` holds each query's level with each row."""
    values, terms = sums.values[: len(index.layout.block_sizes) * BLOCK], index.terms
    if match.kind == _WIDE:
        return _sum_wide(terms, match.terms, match.scale.unit, values, sums)
    if match.scale.unit == np.inf:
        values[:] = 1
    elif match.kind == _DENSE:
        levels = products[query]
        for i in range(len(levels)):
            values[i] = levels[i]
    else:
        add_columns(terms.columns, sums.column_starts[: match.columns], sums.column_weights, values)
        for i in range(match.terms):
            start, stop = postings_of(terms, sums.terms[i])
            add_postings(terms.postings[start:stop], int(sums.weights[i]), values)
    return match.scale


@helper
def sum_products(
    index: SegmentIndex, probes: Probes, products: Array, query: int, sums: Sums
) -> Scale:
    """Gives every position its level in `sums.values`."""
    return sum_match(index, products, query, match_query(index, probes, query, sums), sums)
