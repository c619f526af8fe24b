"""Visits rows from the best bound down, and scores those that may win."""

import math
from typing import Any, NamedTuple

import numpy as np

from nearwise_server.core.arrays import Array, Bools, Codes, Floats
from nearwise_server.core.keys import precedes
from nearwise_server.items.rows import Rows
from nearwise_server.jit import simd_u16
from nearwise_server.jit.decorators import helper, inline, kernel
from nearwise_server.jit.simd_u16 import LANES
from nearwise_server.measures import bounds
from nearwise_server.measures.bounds import Numbers, best_key
from nearwise_server.measures.definition import score_rows
from nearwise_server.measures.formula import Formula
from nearwise_server.measures.pair import IN_ORDER, Pair, shared_count
from nearwise_server.measures.scattered_query import clear, scatter_query, score_scattered
from nearwise_server.measures.vectors import score_counts
from nearwise_server.prefilter.index import BLOCK, Layout, SegmentIndex
from nearwise_server.prefilter.sparse_products import Probes, Scale, Sums, sum_products
from nearwise_server.ranking.exclusions import Exclusions, is_excluded
from nearwise_server.ranking.modifiers import Modifiers, boosted, may_enter, offer_row
from nearwise_server.ranking.top_k import Heaps, least_key

NO_ID = -1
_NEVER = -np.inf


class Candidates(NamedTuple):
    """One segment, as a search sees it."""

    indexed: SegmentIndex
    rows: Rows
    ids: Codes
    allowed: Bools
    modifiers: Modifiers
    # The index may be older than the statistics. These keep its numbers on the safe side.
    dot_factor: float
    size_factor: float


class Rules(NamedTuple):
    """Which rows are hits."""

    floor: float  # The least key, from a threshold.
    counted: bool  # Whether the sums are exact counts, which alone give the score.
    needs_overlap: bool  # Whether every row that shares no feature has the worst score.
    worst: Floats  # For each query, the score at which a row that shares no feature is no hit.
    own_ids: Codes  # For each query, an id to leave out, or NO_ID.
    only_later: bool  # Also leave out the ids before that one.
    excluded: Exclusions
    needs_all: bool  # Whether a full heap means that the search must start again with more room.


class Tournament(NamedTuple):
    """Scratch space for finding the block with the best bound."""

    levels: Array  # Each block's largest sum that is still to be visited.
    keys: Floats  # A binary tree of maxima, whose leaves are the blocks' bounds.


def new_tournament(blocks: int) -> Tournament:
    return Tournament(np.empty(blocks, np.uint16), np.empty(2 * blocks + 2))


class Query(NamedTuple):
    position: int
    projection: int
    numbers: Numbers
    unit: float
    slack: float
    size_factor: float
    lowest_level: int


@inline
def bound_at(formula: Formula, query: Query, level: int, scale: float, size: float) -> float:
    dot = (level + query.slack) * query.unit * scale
    return best_key(formula, query.projection, query.numbers, dot, size * query.size_factor)


@inline
def _block_bound(
    formula: Formula, query: Query, layout: Layout, boosts: Floats, block: int, level: int
) -> float:
    if level < query.lowest_level:
        return _NEVER
    bound = bound_at(formula, query, level, layout.block_scales[block], layout.block_sizes[block])
    return boosted(formula, bound, boosts[block]) if len(boosts) else bound


@helper
def _start_tournament(
    formula: Formula,
    query: Query,
    layout: Layout,
    boosts: Floats,
    values: Array,
    tournament: Tournament,
) -> None:
    levels, keys, blocks = tournament.levels, tournament.keys, len(layout.block_sizes)
    for block in range(blocks):
        first, second = (
            simd_u16.load(values, block * BLOCK),
            simd_u16.load(values, block * BLOCK + LANES),
        )
        levels[block] = simd_u16.largest(simd_u16.larger(first, second))
    leaves = keys[blocks:]
    for block in range(blocks):
        leaves[block] = _block_bound(formula, query, layout, boosts, block, levels[block])
    for step in range(1, blocks):
        node = np.uint32(blocks - step)
        keys[node] = max(keys[np.uint32(2 * node)], keys[np.uint32(2 * node + 1)])


@inline
def _best_block(keys: Floats, blocks: int) -> int:
    node = 1
    while node < blocks:
        node = 2 * node + (keys[np.uint32(2 * node + 1)] > keys[np.uint32(2 * node)])
    return node - blocks


@inline
def _set_leaf(keys: Floats, node: int, key: float) -> None:
    keys[node] = key
    while node > 1:
        key = max(key, keys[np.uint32(node ^ 1)])
        node >>= 1
        keys[np.uint32(node)] = key


@inline
def _next_level(values: Array, block: int, level: int) -> int:
    """Returns a block's largest sum below a level: 0 even if no row has it, and -1 after that."""
    first = simd_u16.below(simd_u16.load(values, block * BLOCK), level)
    second = simd_u16.below(simd_u16.load(values, block * BLOCK + LANES), level)
    return np.int64(simd_u16.largest(simd_u16.larger(first, second))) if level else -1  # type: ignore[return-value]


@inline
def _is_left_out(rules: Rules, heaps: Heaps, query: int, code: int) -> bool:
    own = rules.own_ids[query]
    if code == own or is_excluded(rules.excluded, query, code):
        return True
    return rules.only_later and precedes(heaps.order, code, own)


@inline
def _length(rows: Rows, row: int) -> int:
    return int(rows.offsets[row + 1] - rows.offsets[row])


@inline
def _visit(
    formula: Formula,
    rules: Rules,
    probes: Probes,
    query: Query,
    segment: Candidates,
    position: int,
    level: int,
    pair: Pair,
    scatter: Floats,
    own: float,
    heaps: Heaps,
) -> None:
    layout, q = segment.indexed.layout, query.position
    if position >= len(layout.rows):
        return
    size, least = layout.sizes[position], least_key(heaps, q, rules.floor)
    bound = bound_at(formula, query, level, layout.scales[position], size)
    row: Any = np.int64(layout.rows[position])
    if not may_enter(formula, heaps, q, segment.modifiers, row, bound, least):
        return
    if not segment.allowed[row] or _is_left_out(rules, heaps, q, segment.ids[row]):
        return
    if rules.counted and query.unit == 1:
        score = score_counts(formula, float(level), query.numbers.size, size)
        never = score == rules.worst[q] and level == 0
    else:
        score, never = np.nan, False
        length = _length(probes.rows, q) + _length(segment.rows, row)
        # A finite bound says that the weights are ordinary.
        if len(scatter) and length <= IN_ORDER and query.unit * layout.scales[position] < np.inf:
            score = score_scattered(formula, scatter, own, segment.rows, row)
        if math.isnan(score) or score == rules.worst[q]:
            score, _, count = score_rows(formula, probes.rows, q, segment.rows, row, pair)
            never = score == rules.worst[q] and shared_count(pair, count) == 0
    if not never:
        offer_row(formula, heaps, q, segment.modifiers, row, segment.ids[row], score, least)


@inline
def describe_query(
    probes: Probes, q: int, scale: Scale, segment: Candidates, needs_overlap: bool
) -> Query:
    numbers = bounds.Numbers(probes.numbers[q, 0], probes.numbers[q, 1])
    unit, lowest = scale.unit * segment.dot_factor, needs_overlap and scale.slack == 0
    return Query(q, probes.projection, numbers, unit, scale.slack, segment.size_factor, int(lowest))


@kernel
def search_segment(
    formula: Formula,
    rules: Rules,
    probes: Probes,
    segment: Candidates,
    products: Array,
    sums: Sums,
    tournament: Tournament,
    pair: Pair,
    scatter: Floats,
    heaps: Heaps,
) -> bool:
    """Offers each query's heap every row that may belong in it. Says if it ran out of room."""
    layout, keys = segment.indexed.layout, tournament.keys
    blocks, boosts = len(layout.block_sizes), segment.modifiers.block_boosts
    for q in range(len(heaps.counts)):
        scale = sum_products(segment.indexed, probes, products, q, sums)
        query = describe_query(probes, q, scale, segment, rules.needs_overlap)
        _start_tournament(formula, query, layout, boosts, sums.values, tournament)
        own = scatter_query(formula, probes.rows, q, scatter) if len(scatter) else 0.0
        while keys[1] > _NEVER and keys[1] >= least_key(heaps, q, rules.floor):
            block = _best_block(keys, blocks)
            level: Any = np.int64(tournament.levels[block])
            for start in range(block * BLOCK, (block + 1) * BLOCK, LANES):
                bits = simd_u16.matches(simd_u16.load(sums.values, start), level)
                while bits:
                    position = start + simd_u16.lowest_bit(bits)
                    _visit(
                        formula,
                        rules,
                        probes,
                        query,
                        segment,
                        position,
                        level,
                        pair,
                        scatter,
                        own,
                        heaps,
                    )
                    bits &= bits - np.uint64(1)
            if rules.needs_all and heaps.counts[q] == heaps.keys.shape[1]:
                return True
            lower = _next_level(sums.values, block, level)
            tournament.levels[block] = lower
            bound = _block_bound(formula, query, layout, boosts, block, lower)
            _set_leaf(keys, blocks + block, bound)
        if len(scatter):
            clear(probes.rows, q, scatter)
    return False
