"""Bounds on rows and blocks, and the tournament tree that gives the block with the best bound."""

from typing import NamedTuple

import numpy as np

from nearwise_server.core.arrays import Array, Bools, Bytes, Codes, Floats
from nearwise_server.items.rows import Rows
from nearwise_server.jit import simd_u16
from nearwise_server.jit.decorators import helper, inline
from nearwise_server.measures.bounds import Numbers, best_key
from nearwise_server.measures.formula import Formula
from nearwise_server.prefilter.index import BLOCK, Layout, SegmentIndex
from nearwise_server.prefilter.sparse_products import Probes, Scale, largest_in, load_block
from nearwise_server.ranking.modifiers import Modifiers, boosted

NO_ID = -1
NEVER = -np.inf


class Candidates(NamedTuple):
    """One segment, as a search sees it."""

    indexed: SegmentIndex
    rows: Rows
    ids: Codes
    allowed: Bools
    allows_all: bool  # Spares each row a read of `allowed`, which is seldom in the cache.
    modifiers: Modifiers
    # The index may be older than the statistics. These keep its numbers on the safe side.
    dot_factor: float
    size_factor: float
    size_shift: float  # Taken from every size, under a bound that is linear in the size.
    # For queries with filters of their own: a row a filter, with a bit for each of `rows`.
    passing: Bytes = np.empty((0, 0), np.uint8)


class Tournament(NamedTuple):
    """Scratch space for the blocks that may still hold a hit. Each has one place in the lists."""

    blocks: Codes
    levels: Array  # The block's largest level that is still to be visited.
    bounds: Floats  # The bound of that level.
    tree: Floats  # A binary tree of maxima, whose leaves are the bounds.


def new_tournament(blocks: int) -> Tournament:
    lists = np.empty(blocks, np.int32), np.empty(blocks, np.uint16), np.empty(blocks)
    return Tournament(*lists, np.empty(2 * blocks + 2))


class Query(NamedTuple):
    """What turns one query's levels in one segment into bounds."""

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
def block_bound(
    formula: Formula, query: Query, layout: Layout, boosts: Floats, block: int, level: int
) -> float:
    if level < query.lowest_level:
        return NEVER
    bound = bound_at(formula, query, level, layout.block_scales[block], layout.block_sizes[block])
    return boosted(formula, bound, boosts[block]) if len(boosts) else bound


@inline
def describe_query(
    probes: Probes, q: int, scale: Scale, segment: Candidates, needs_overlap: bool
) -> Query:
    size, offset = probes.numbers[q, 0], probes.numbers[q, 1]
    numbers = Numbers(size, offset - segment.size_shift * size)
    unit, lowest = scale.unit * segment.dot_factor, needs_overlap and scale.slack == 0
    return Query(q, probes.projection, numbers, unit, scale.slack, segment.size_factor, int(lowest))


@helper
def enter_all(
    formula: Formula,
    query: Query,
    layout: Layout,
    boosts: Floats,
    values: Array,
    tournament: Tournament,
) -> int:
    """Lists every block, and returns their number."""
    blocks, levels, bounds, _ = tournament
    count = len(layout.block_sizes)
    for block in range(count):
        blocks[block], levels[block] = block, largest_in(load_block(values, block * BLOCK))
    for block in range(count):
        bounds[block] = block_bound(formula, query, layout, boosts, block, levels[block])
    return count


@helper
def build_tree(tournament: Tournament, count: int, least: float) -> int:
    """Drops the listed blocks that cannot reach `least`, and returns how many are left."""
    blocks, levels, bounds, tree = tournament
    if least > NEVER:
        kept = 0
        for i in range(count):
            at, bound = np.uint32(kept), bounds[i]
            blocks[at], levels[at], bounds[at] = blocks[i], levels[i], bound
            kept += bound >= least
        count = kept
    tree[1], leaves = NEVER, tree[count:]
    for i in range(count):
        leaves[i] = bounds[i]
    for step in range(1, count):
        node = np.uint32(count - step)
        tree[node] = max(tree[np.uint32(2 * node)], tree[np.uint32(2 * node + 1)])
    return count


@inline
def best_place(tree: Floats, count: int) -> int:
    node = 1
    while node < count:
        node = 2 * node + (tree[np.uint32(2 * node + 1)] > tree[np.uint32(2 * node)])
    return node - count


@inline
def lower(tournament: Tournament, count: int, place: int, level: int, bound: float) -> None:
    tournament.levels[place], tournament.bounds[place] = level, bound
    tree, node = tournament.tree, count + place
    tree[node] = bound
    while node > 1:
        bound = max(bound, tree[np.uint32(node ^ 1)])
        node >>= 1
        tree[np.uint32(node)] = bound


@inline
def next_level(values: Array, block: int, level: int) -> int:
    """Returns a block's largest level below one: 0 even if no row has it, and -1 after that."""
    first, second = load_block(values, block * BLOCK)
    below = simd_u16.below(first, level), simd_u16.below(second, level)
    return largest_in(below) if level else -1
