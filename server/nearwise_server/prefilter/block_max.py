"""Levels for only the blocks that may hold a hit, at a cost that follows the query's postings.

This is block-max pruning, taken a term at a time. The postings of rare features are added up in
full. A frequent feature's column counts only by its largest value in each block, which gives the
block a ceiling. Blocks are then opened from the highest ceiling down, in bands, and the columns of
a block that is never opened are never read. So, as in MaxScore, common words cost next to nothing
once rare ones have settled the top k.
"""

from typing import Any, NamedTuple

import numpy as np

from nearwise_server.core.arrays import Array, Codes, Floats
from nearwise_server.core.hashing import home_of
from nearwise_server.items.rows import Rows
from nearwise_server.jit import simd_u16
from nearwise_server.jit.decorators import helper, inline
from nearwise_server.jit.prefetch import prefetch, prefetch_span
from nearwise_server.jit.simd_u16 import LANES
from nearwise_server.measures.bounds import BY_COSINE
from nearwise_server.measures.formula import Formula
from nearwise_server.prefilter.best_first import Query, Tournament, block_bound
from nearwise_server.prefilter.index import BLOCK, Layout, Terms, aligned_zeros, whole_blocks
from nearwise_server.prefilter.sparse_products import (
    Match,
    Sums,
    add_block,
    largest_in,
    load_block,
    postings_of,
    store_block,
    weighted_posting,
)

# A longer query does enough work to hide its own cache misses.
_MOST_PREFETCHED_TERMS = 16
_MOST_PREFETCHED_POSTINGS = 96  # From there on, the processor's own prefetching has caught up.


class BlockMax(NamedTuple):
    """Scratch space."""

    values: Array  # One level a position, complete in open blocks. All 0 between queries.
    ceilings: Array  # No row of the block has a higher level.
    written: Codes  # The blocks to which columns were added.


class Band(NamedTuple):
    """How far the opening of blocks has come."""

    top: int  # The highest ceiling of a block that is still closed, or -1.
    listed: int  # The number of blocks in the tournament.
    written: int


def new_block_max(blocks: int) -> BlockMax:
    values, ceilings = (aligned_zeros(n, np.uint16) for n in (blocks * BLOCK, whole_blocks(blocks)))
    return BlockMax(values, ceilings, np.empty(blocks, np.int32))


@helper
def most_favourable(formula: Formula, layout: Layout) -> tuple[float, float]:
    """Returns a scale and a size whose bound is at least that of any block."""
    scale = ratio = largest = 0.0
    smallest = np.inf
    for block in range(len(layout.block_sizes)):
        own, size = layout.block_scales[block], layout.block_sizes[block]
        scale, ratio = max(scale, own), max(ratio, own / size)
        smallest, largest = min(smallest, size), max(largest, size)
    return (ratio * largest, largest) if formula.bound == BY_COSINE else (scale, smallest)


@inline
def _prefetched(queries: Rows, query: int) -> tuple[int, int]:
    start = queries.offsets[min(query, len(queries.offsets) - 1)]
    stop = queries.offsets[min(query + 1, len(queries.offsets) - 1)]
    return start, stop if stop - start <= _MOST_PREFETCHED_TERMS else start


@inline
def prefetch_ahead(terms: Terms, queries: Rows, query: int) -> None:
    """Takes each of the next three queries one cache miss nearer to its postings."""
    for entry in range(*_prefetched(queries, query + 3)):
        prefetch(terms.table, home_of(terms.table, queries.features[entry]))
    for entry in range(*_prefetched(queries, query + 2)):
        likely = max(terms.table[home_of(terms.table, queries.features[entry])] - 1, 0)
        prefetch(terms.features, likely)
        prefetch(terms.peaks, likely)
        prefetch(terms.column_starts, likely)
        prefetch(terms.posting_starts, likely)
    for entry in range(*_prefetched(queries, query + 1)):
        likely = max(terms.table[home_of(terms.table, queries.features[entry])] - 1, 0)
        start, stop = postings_of(terms, likely)
        prefetch_span(terms.postings, start, min(stop, start + _MOST_PREFETCHED_POSTINGS))


@helper
def set_ceilings(terms: Terms, blocks: int, match: Match, sums: Sums, scratch: BlockMax) -> int:
    """Adds up the postings, and returns the highest ceiling."""
    values, ceilings = scratch.values, scratch.ceilings[: blocks + -blocks % BLOCK]
    ceilings[:] = 0
    for i in range(match.terms):
        weight = int(sums.weights[i])
        start, stop = postings_of(terms, sums.terms[i])
        for posting in terms.postings[start:stop]:
            position, block = np.uint32(posting >> 8), np.uint32((posting >> 8) // BLOCK)
            level = np.uint16(values[position] + weighted_posting(posting, weight))
            values[position], ceilings[block] = level, max(ceilings[block], level)
    peaks, starts = terms.columns[blocks * BLOCK :], sums.column_starts[: match.columns]
    highest = simd_u16.filled(0)
    for start in range(0, len(ceilings), BLOCK):
        added = add_block(peaks, starts, sums.column_weights, start, load_block(ceilings, start))
        store_block(ceilings, start, added)
        highest = simd_u16.larger(highest, simd_u16.larger(added[0], added[1]))
    return largest_in((highest, highest))


@helper
def open_band(
    formula: Formula,
    query: Query,
    layout: Layout,
    boosts: Floats,
    columns: Array,
    sums: Sums,
    match: Match,
    least: float,
    band: Band,
    scratch: BlockMax,
    tournament: Tournament,
) -> Band:
    """Opens the blocks whose ceilings are near the top, and lists those that may reach `least`."""
    blocks, levels, bounds, _ = tournament
    top, count, written = band
    cut: Any = max(top * 3 // 4, query.lowest_level)
    starts, highest = sums.column_starts[: match.columns], simd_u16.filled(0)
    for start in range(0, len(layout.block_sizes), LANES):
        ceilings = simd_u16.load(scratch.ceilings, start)
        highest = simd_u16.larger(highest, simd_u16.below(ceilings, cut))
        bits = simd_u16.between(ceilings, cut, top)
        while bits:
            block = start + simd_u16.lowest_bit(bits)
            if block >= len(layout.block_sizes):
                break
            bits &= bits - np.uint64(1)
            level = scratch.ceilings[block]
            bound = block_bound(formula, query, layout, boosts, block, level)
            if bound >= least:
                blocks[count], levels[count], bounds[count] = block, level, bound
                count += 1
                prefetch(scratch.values, block * BLOCK)
                for column in starts:
                    prefetch(columns, column + block * BLOCK)
                    prefetch(columns, column + block * BLOCK + LANES)
    for place in range(band.listed, count if len(starts) else 0):
        listed: Any = np.int64(blocks[place])
        so_far = load_block(scratch.values, listed * BLOCK)
        added = add_block(columns, starts, sums.column_weights, listed * BLOCK, so_far)
        levels[place] = largest_in(added)
        bounds[place] = block_bound(formula, query, layout, boosts, listed, levels[place])
        if bounds[place] >= least:
            store_block(scratch.values, listed * BLOCK, added)
            scratch.written[written] = listed
            written += 1
    return Band(largest_in((highest, highest)) if cut else -1, count, written)


@helper
def clear_values(terms: Terms, match: Match, sums: Sums, written: int, scratch: BlockMax) -> None:
    values, zeros = scratch.values, (simd_u16.filled(0), simd_u16.filled(0))
    for block in scratch.written[:written]:
        store_block(values, block * BLOCK, zeros)
    for i in range(match.terms):
        start, stop = postings_of(terms, sums.terms[i])
        for posting in terms.postings[start:stop]:
            values[np.uint32(posting >> 8)] = 0
