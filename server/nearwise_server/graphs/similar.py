"""The nodes whose sets of neighbours are most like one node's."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nearwise_server.core.errors import InvalidInput
from nearwise_server.core.parallel import in_parallel
from nearwise_server.graphs.graph import Graph
from nearwise_server.graphs.queries import chunks_of
from nearwise_server.graphs.structure.adjacency import Arcs, degree, row
from nearwise_server.graphs.structure.edges import Nodes
from nearwise_server.graphs.traversal.scratch import Scratch
from nearwise_server.jit.decorators import kernel
from nearwise_server.measures.formula import Formula
from nearwise_server.measures.measure import Measure
from nearwise_server.measures.vectors import score_counts
from nearwise_server.ranking.hits import Hits, hits_of, least_key_for
from nearwise_server.ranking.options import SearchOptions
from nearwise_server.ranking.top_k import Heaps, least_key, new_heaps, offer

# Those that depend only on how many neighbours are shared, and are at their worst when none is.
MEASURES = ("jaccard", "dice", "overlap", "containment", "tversky", "cosine", "tanimoto", "dot")

# A chunk's heaps are held whole, so room for a hit counts as this much work.
_WORK_A_HIT = 32


class _Rules(NamedTuple):
    formula: Formula
    floor: float  # No lower score can reach the threshold.
    exclude_neighbors: bool


@kernel
def _offer_two_hops(
    both: tuple[Arcs, Arcs], sources: Nodes, rules: _Rules, scratch: Scratch, heaps: Heaps
) -> None:
    (out, back), marks = both, scratch.marks
    shared, candidates = scratch.frontiers[0].parent, scratch.frontiers[0].reached
    for query in range(len(sources)):
        source, count = sources[query], np.uint64(0)
        start, stop = row(out, source)
        for neighbor in out.heads[start:stop]:
            for arc in range(*row(back, neighbor)):
                node = back.heads[arc]
                candidates[count], seen = node, marks[node]
                shared[node] = shared[node] * seen + 1
                count += np.uint64(1 - seen)
                marks[node] = 1
        marks[source] = 0
        if rules.exclude_neighbors:
            for neighbor in out.heads[start:stop]:
                marks[neighbor] = 0
        for node in candidates[:count]:
            if marks[node]:
                sizes = float(stop - start), float(degree(out, node))
                score = score_counts(rules.formula, float(shared[node]), *sizes)
                if score >= least_key(heaps, query, rules.floor):
                    offer(heaps, query, score, node)
            marks[node] = 0


def similar(
    graph: Graph,
    sources: Nodes,
    measure: Measure,
    wanted: SearchOptions,
    exclude_neighbors: bool = False,
    reverse: bool = False,
) -> Iterator[Hits]:
    """Yields each source's hits. Only nodes two hops away can share a neighbour with it."""
    if measure.name not in MEASURES:
        raise InvalidInput(
            f"{measure.name} cannot rank nodes by shared neighbours; use {', '.join(MEASURES)}"
        )
    if measure.is_tfidf:
        raise InvalidInput("neighbours are compared as sets, so `weighting` cannot be tfidf")
    formula, node_count = measure.formula, len(graph.nodes)
    rules = _Rules(formula, least_key_for(formula, wanted.threshold), exclude_neighbors)
    k = node_count if wanted.k is None else min(wanted.k, node_count)

    def task(span: tuple[int, int]) -> Hits:
        own = sources[slice(*span)]
        heaps = new_heaps(len(own), k, graph.nodes.order)
        if k:
            with graph.scratch() as scratch:
                _offer_two_hops(graph.network.arcs(reverse), own, rules, scratch, heaps)
        return hits_of(heaps, formula, wanted.threshold)

    return in_parallel(
        task, chunks_of(len(sources), graph.network.arc_count // 8 + _WORK_A_HIT * (k + 1))
    )
