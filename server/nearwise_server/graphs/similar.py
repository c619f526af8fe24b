"""Ranks nodes by the neighbours that they share with one node: similar nodes, and likely links."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nearwise_server.core.errors import InvalidInput
from nearwise_server.core.parallel import in_parallel
from nearwise_server.graphs.graph import Graph
from nearwise_server.graphs.queries import chunks_of
from nearwise_server.graphs.structure.adjacency import Arcs, degree, row
from nearwise_server.graphs.structure.edges import NO_NODES, Nodes
from nearwise_server.graphs.traversal.scratch import Scratch
from nearwise_server.jit.decorators import inline, kernel
from nearwise_server.measures.formula import Formula
from nearwise_server.measures.measure import Measure, Parameters, resolve
from nearwise_server.measures.vectors import score_counts
from nearwise_server.ranking.hits import Hits, hits_of, least_key_for
from nearwise_server.ranking.options import SearchOptions
from nearwise_server.ranking.top_k import Heaps, least_key, new_heaps, offer

# What a shared neighbour adds: 1, or less the higher its own degree.
_ONE, _INVERSE_LOG_DEGREE, _INVERSE_DEGREE = range(3)
_DEGREE_MEASURES = {"adamic_adar": _INVERSE_LOG_DEGREE, "resource_allocation": _INVERSE_DEGREE}
# These depend only on how many neighbours are shared, and are at their worst when none is.
_SETS = ("jaccard", "dice", "overlap", "containment", "tversky", "cosine", "tanimoto", "dot")

_CANDIDATE, _BARRED = 1, 2
# A chunk's heaps are held whole, so room for a hit counts as this much work.
_WORK_A_HIT = 32


class NeighborMeasure(NamedTuple):
    name: str
    measure: Measure  # A sum over shared neighbours is a dot product, and is reported like one.

    @staticmethod
    def of(given: Parameters) -> "NeighborMeasure":
        name = given.get("name", "jaccard")
        if name in _DEGREE_MEASURES:
            if unknown := sorted(given.keys() - {"name", "transform"}):
                raise InvalidInput(f"{name} does not take `{unknown[0]}`; it takes transform")
            return NeighborMeasure(name, resolve(given | {"name": "dot"}))
        if name not in _SETS:
            choices = ", ".join([*_SETS, *_DEGREE_MEASURES])
            raise InvalidInput(f"{name} cannot rank nodes by shared neighbours; use {choices}")
        measure = resolve(given | {"name": name})
        if measure.is_tfidf:
            raise InvalidInput("neighbours are compared as sets, so `weighting` cannot be tfidf")
        return NeighborMeasure(name, measure)


SUGGESTING = NeighborMeasure.of({"name": "adamic_adar"})


class _Rules(NamedTuple):
    formula: Formula
    share: int
    floor: float  # No lower score can reach the threshold.
    excluded: Nodes
    exclude_neighbors: bool
    is_suggesting: bool  # Whether popular nodes make up the number of hits.
    follows_paths: bool  # Whether the second hop goes on along the edges, rather than back.


@inline
def _share(both: tuple[Arcs, Arcs], rules: _Rules, neighbor: int) -> float:
    if rules.share == _ONE:
        return 1.0
    count = degree(both[1], neighbor) + (degree(both[0], neighbor) if rules.follows_paths else 0)
    return 1 / count if rules.share == _INVERSE_DEGREE else float(1 / np.log(count))


@inline
def _mark_barred(out: Arcs, source: int, rules: _Rules, scratch: Scratch, mark: int) -> None:
    scratch.marks[source] = mark
    for node in rules.excluded:
        scratch.marks[node] = mark
    if rules.exclude_neighbors:
        for arc in range(*row(out, source)):
            scratch.marks[out.heads[arc]] = mark


@kernel
def _offer_two_hops(
    both: tuple[Arcs, Arcs],
    node_count: int,
    sources: Nodes,
    rules: _Rules,
    scratch: Scratch,
    heaps: Heaps,
) -> None:
    (out, back), marks = both, scratch.marks
    onward = out if rules.follows_paths else back
    sums, candidates = scratch.found.scores, scratch.frontiers[0].reached
    for query in range(len(sources)):
        source, count = sources[query], np.uint64(0)
        start, stop = row(out, source)
        for neighbor in out.heads[start:stop]:
            share = _share(both, rules, neighbor)
            for arc in range(*row(onward, neighbor)):
                node = onward.heads[arc]
                candidates[count], seen, earlier = node, marks[node], sums[node]
                sums[node] = (earlier if seen else 0.0) + share
                count += np.uint64(_CANDIDATE - seen)
                marks[node] = _CANDIDATE
        _mark_barred(out, source, rules, scratch, _BARRED)
        for node in candidates[:count]:
            if marks[node] == _CANDIDATE:
                score = sums[node]
                if rules.share == _ONE:
                    sizes = float(stop - start), float(degree(out, node))
                    score = score_counts(rules.formula, score, *sizes)
                if score >= least_key(heaps, query, rules.floor):
                    offer(heaps, query, score, node)
        if rules.is_suggesting and heaps.counts[query] < heaps.keys.shape[1]:
            for other in range(node_count):
                if not marks[other] and degree(back, other):
                    # Below every score, and rising with the degree.
                    offer(heaps, query, -1 / degree(back, other), int(np.uint32(other)))
        _mark_barred(out, source, rules, scratch, 0)
        for node in candidates[:count]:
            marks[node] = 0


def similar(
    graph: Graph,
    sources: Nodes,
    by: NeighborMeasure,
    wanted: SearchOptions,
    exclude_neighbors: bool = False,
    reverse: bool = False,
) -> Iterator[Hits]:
    """Yields each source's hits. Only nodes two hops away can share a neighbour with it."""
    formula, share = by.measure.formula, _DEGREE_MEASURES.get(by.name, _ONE)
    floor = least_key_for(formula, wanted.threshold)
    rules = _Rules(formula, share, floor, NO_NODES, exclude_neighbors, False, False)
    return _ranked(graph, sources, rules, wanted, reverse)


def suggest(graph: Graph, sources: Nodes, wanted: SearchOptions, excluded: Nodes) -> Iterator[Hits]:
    """Yields the neighbours of each source's neighbours by Adamic-Adar, then the popular nodes."""
    formula = SUGGESTING.measure.formula
    rules = _Rules(formula, _INVERSE_LOG_DEGREE, -np.inf, excluded, True, True, graph.directed)
    for hits in _ranked(graph, sources, rules, wanted, reverse=False):
        yield hits._replace(scores=np.maximum(hits.scores, 0.0))


def _ranked(
    graph: Graph, sources: Nodes, rules: _Rules, wanted: SearchOptions, reverse: bool
) -> Iterator[Hits]:
    network, count = graph.network, len(graph.nodes)
    k = count if wanted.k is None else min(wanted.k, count)

    def task(span: tuple[int, int]) -> Hits:
        own = sources[slice(*span)]
        heaps = new_heaps(len(own), k, graph.nodes.order)
        if k:
            with graph.scratch() as scratch:
                _offer_two_hops(network.arcs(reverse), count, own, rules, scratch, heaps)
        return hits_of(heaps, rules.formula, wanted.threshold)

    work_each = network.arc_count // 8 + len(rules.excluded) + _WORK_A_HIT * (k + 1)
    return in_parallel(task, chunks_of(len(sources), work_each + rules.is_suggesting * count))
