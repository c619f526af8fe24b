"""Searches one segment: visits rows from the best bound down, until none can reach the top k."""

from typing import Any, NamedTuple

import numpy as np

from nearwise_server.core.arrays import Array, Floats, Ints
from nearwise_server.jit import simd_u16
from nearwise_server.jit.decorators import inline, kernel
from nearwise_server.jit.simd_u16 import LANES
from nearwise_server.measures.formula import Formula
from nearwise_server.measures.pair import Pair, new_pair
from nearwise_server.measures.scattered_query import clear, scatter_query
from nearwise_server.prefilter import best_first, block_max
from nearwise_server.prefilter.best_first import NEVER, Candidates, Query, Tournament
from nearwise_server.prefilter.block_max import Band, BlockMax
from nearwise_server.prefilter.index import BLOCK
from nearwise_server.prefilter.refine import (
    Rules,
    Scored,
    Scoring,
    Shortlist,
    score_shortlist,
    visit,
)
from nearwise_server.prefilter.sparse_products import (
    NARROW,
    Match,
    Probes,
    Sums,
    match_query,
    new_sums,
    sum_match,
)
from nearwise_server.ranking.modifiers import boosted
from nearwise_server.ranking.top_k import Heaps, least_key


class Costs(NamedTuple):
    """A query goes by block-max while its work for each block is below that of summing them all.

    Every column loosens the ceilings, so more blocks are opened, each out of order.
    """

    column: float = 2.0  # In postings.
    block: float = 12.0


class Scratch(NamedTuple):
    sums: Sums
    by_block: BlockMax
    tournament: Tournament
    pair: Pair
    costs: Costs
    visits: Ints  # How many rows have had their own bound taken: the measure of pruning.


def new_scratch(blocks: int, entries: int) -> Scratch:
    """Returns room for a segment of so many blocks, and a query and a row of so many entries."""
    return Scratch(
        new_sums(blocks * BLOCK, entries),
        block_max.new_block_max(blocks),
        best_first.new_tournament(blocks),
        new_pair(entries),
        Costs(),
        np.zeros(1, np.int64),
    )


@inline
def _goes_by_block_max(match: Match, blocks: int, costs: Costs) -> bool:
    work = match.postings + match.columns * costs.column * blocks
    return match.kind == NARROW and match.scale.unit < np.inf and work < costs.block * blocks


@inline
def _closed_bound(
    formula: Formula, query: Query, segment: Candidates, best: tuple[float, float], top: int
) -> float:
    """Bounds all the blocks that are not open yet."""
    if top < query.lowest_level:
        return NEVER
    bound, modifiers = best_first.bound_at(formula, query, top, *best), segment.modifiers
    return boosted(formula, bound, modifiers.largest_boost) if len(modifiers.boosts) else bound


@kernel
def search_segment(
    formula: Formula,
    rules: Rules,
    probes: Probes,
    segment: Candidates,
    products: Array,
    scratch: Scratch,
    scatter: Floats,
    shortlist: Shortlist,
    heaps: Heaps,
) -> bool:
    """Offers each query's heap every row that may belong in it. Says if it ran out of room.

    With a shortlist it lists those rows instead, and with a completed one it scores them. A kernel
    for each would compile every measure's definition once more.
    """
    if len(shortlist.guesses):
        score_shortlist(formula, rules, probes.rows, segment, shortlist, scratch.pair, heaps)
        return False
    index, sums, tournament = segment.indexed, scratch.sums, scratch.tournament
    layout, terms, boosts = index.layout, index.terms, segment.modifiers.block_boosts
    blocks, best = len(layout.block_sizes), block_max.most_favourable(formula, layout)
    for q in range(len(heaps.counts)):
        if len(terms.features):
            block_max.prefetch_ahead(terms, probes.rows, q)
        match = match_query(index, probes, q, sums)
        is_lazy = _goes_by_block_max(match, blocks, scratch.costs)
        scale = match.scale if is_lazy else sum_match(index, products, q, match, sums)
        query = best_first.describe_query(probes, q, scale, segment, rules.needs_overlap)
        values, least = sums.values, least_key(heaps, q, rules.floor)
        top, count, written = -1, 0, 0
        if is_lazy:
            values = scratch.by_block.values
            top = block_max.set_ceilings(terms, blocks, match, sums, scratch.by_block)
        else:
            count = best_first.enter_all(formula, query, layout, boosts, values, tournament)
        count = best_first.build_tree(tournament, count, least)
        closed = _closed_bound(formula, query, segment, best, top)
        own = scatter_query(formula, probes.rows, q, scatter) if len(scatter) else 0.0
        scoring, last, is_full = Scoring(scratch.pair, scatter, own), Scored(-1, 0.0), False
        while not is_full and NEVER < max(closed, tournament.tree[1]) >= least:
            if closed > tournament.tree[1]:
                top, count, written = block_max.open_band(
                    formula,
                    query,
                    layout,
                    boosts,
                    terms.columns,
                    sums,
                    match,
                    least,
                    Band(top, count, written),
                    scratch.by_block,
                    tournament,
                )
                count = best_first.build_tree(tournament, count, least)
                closed = _closed_bound(formula, query, segment, best, top)
                continue
            place = best_first.best_place(tournament.tree, count)
            block: Any = np.int64(tournament.blocks[place])
            level: Any = np.int64(tournament.levels[place])
            for start in range(block * BLOCK, (block + 1) * BLOCK, LANES):
                bits = simd_u16.matches(simd_u16.load(values, start), level)
                while bits:
                    last = visit(
                        formula,
                        rules,
                        probes.rows,
                        query,
                        segment,
                        start + simd_u16.lowest_bit(bits),
                        level,
                        scoring,
                        last,
                        shortlist,
                        heaps,
                    )
                    bits &= bits - np.uint64(1)
                    scratch.visits[0] += 1
            level = best_first.next_level(values, block, level)
            bound = best_first.block_bound(formula, query, layout, boosts, block, level)
            best_first.lower(tournament, count, place, level, bound)
            least = least_key(heaps, q, rules.floor)
            is_full = rules.needs_all and heaps.counts[q] == heaps.keys.shape[1]
        if is_lazy:
            block_max.clear_values(terms, match, sums, written, scratch.by_block)
        if len(scatter):
            clear(probes.rows, q, scatter)
        if is_full:
            return True
    return False
