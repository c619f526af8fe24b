"""Pruned landmark labelling: searches from hubs that stop where the labels already suffice.

Hubs are ranked, and a node keeps a hub only if no hub of an earlier rank lies on a shortest path
between them. A build starts a search at every hub in turn. A new or lighter edge resumes, at its
far end, the search of every hub that had reached its near end.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nearwise_server.core.arrays import Floats, Ints
from nearwise_server.core.parallel import check_cancelled
from nearwise_server.graphs.index.labels import Labels, clear, listed_labels, scatter
from nearwise_server.graphs.index.landmark_lists import (
    END,
    SIZE,
    START,
    Lists,
    append,
    extent,
    list_of,
)
from nearwise_server.graphs.structure.adjacency import Arcs, row
from nearwise_server.graphs.structure.edges import Edges, Nodes
from nearwise_server.graphs.structure.network import Network
from nearwise_server.graphs.traversal.priority_queue import pop, push
from nearwise_server.graphs.traversal.scratch import (
    ONE,
    Frontier,
    Scratch,
    begin,
    finish,
    improve,
)
from nearwise_server.jit.decorators import inline, kernel
from nearwise_server.jit.prefetch import prefetch, prefetch_span

_VISITS_A_CALL = 100_000
_NODES_AHEAD, _ENTRIES_AHEAD = 4, 48


class Ranking(NamedTuple):
    """Hubs are named by rank, which keeps the common ones together in a table."""

    nodes: Nodes  # By rank.
    ranks: Nodes  # By node.

    @staticmethod
    def of(nodes: Nodes) -> "Ranking":
        ranks = np.empty_like(nodes)
        ranks[nodes] = np.arange(len(nodes))
        return Ranking(nodes, ranks)


class Searches(NamedTuple):
    """For each search: its hub, its side, and where it starts, at what distance from the hub."""

    hubs: Nodes
    sides: Ints
    starts: Nodes
    distances: Floats


class _Work(NamedTuple):
    labels: Lists
    ranking: Ranking
    table: Floats  # The label of the search's hub.
    frontier: Frontier
    by_hops: bool


@inline
def _is_covered(work: _Work, label: np.uint64, distance: float) -> bool:
    """Says whether a label and the table share a hub that gives this distance or less."""
    hubs, distances = work.labels.hubs, work.labels.distances
    for entry in range(*extent(work.labels, label)):
        if work.table[hubs[entry]] + distances[entry] <= distance:
            return True
    return False


@inline
def _fetch_ahead(work: _Work, taken: int, count: int, side: int) -> None:
    """Fetches the heads of the labels that are next in the queue; most checks end there."""
    labels, queue = work.labels, work.frontier.reached
    if taken + 2 * _NODES_AHEAD < count:
        later = list_of(labels, queue[taken + 2 * _NODES_AHEAD], side)
        prefetch(labels.bounds, later * np.uint64(labels.bounds.shape[1]))
    if taken + _NODES_AHEAD < count:
        sooner = list_of(labels, queue[taken + _NODES_AHEAD], side)
        start = labels.bounds[sooner, START] + 0
        stop = start + min(labels.bounds[sooner, SIZE], _ENTRIES_AHEAD)
        prefetch_span(labels.hubs, start, stop)
        prefetch_span(labels.distances, start, stop)


@inline
def _search(work: _Work, arcs: Arcs, hub: int, side: int, start: int, distance: float) -> int:
    """Adds a hub to the labels of the nodes that need it, and returns how many it reached."""
    frontier = work.frontier
    begin(frontier, start)
    frontier.distance[start] = frontier.heap.keys[1] = distance
    size, taken, count = ONE, 0, ONE
    while taken < count:
        if work.by_hops:
            node = frontier.reached[np.uint64(taken)]
            distance = frontier.distance[node]
            _fetch_ahead(work, taken, count, 1 - side)
        else:
            distance, node, size = pop(frontier.heap, size)
            if distance > frontier.distance[node]:
                continue
        taken += 1
        label = list_of(work.labels, node, 1 - side)
        if _is_covered(work, label, distance) or work.ranking.ranks[node] < hub:
            continue
        append(work.labels, label, hub, distance)
        for arc in range(*row(arcs, node)):
            head = arcs.heads[arc]
            onward = distance + (1.0 if work.by_hops else arcs.weights[arc])
            if onward < frontier.distance[head]:
                count = improve(frontier, count, head, onward)
                if not work.by_hops:
                    size = push(frontier.heap, size, onward, head)
    finish(frontier, count)
    return count


@kernel
def _search_some(work: _Work, both: tuple[Arcs, Arcs], searches: Searches, done: int) -> int:
    labels, visits = work.labels, 0
    while done < len(searches.hubs) and visits < _VISITS_A_CALL:
        if labels.usage[END] > len(labels.hubs):
            break
        hub, side = searches.hubs[done], searches.sides[done]
        scatter(labels, work.ranking.nodes[hub], side, work.table)
        start, distance = searches.starts[done], searches.distances[done]
        visits += _search(work, both[side], hub, side, start, distance)
        clear(labels, work.ranking.nodes[hub], side, work.table)
        done += 1
    return done


def run_searches(
    labels: Lists, ranking: Ranking, network: Network, searches: Searches, scratch: Scratch
) -> Iterator[None]:
    """Yields after every few searches. The caller must then stop if the pool has overflowed."""
    own, other = scratch.frontiers
    work, done = _Work(labels, ranking, other.distance, own, not network.weighted_count), 0
    while done < len(searches.hubs):
        check_cancelled()
        done = _search_some(work, network.arcs(), searches, done)
        yield


def searches_from_hubs(ranking: Ranking, start: int, stop: int, side_count: int) -> Searches:
    hubs = np.arange(start, stop, dtype=np.uint32).repeat(side_count)
    sides = np.arange(len(hubs)) % side_count
    return Searches(hubs, sides, ranking.nodes[hubs], np.zeros(len(hubs)))


def searches_across(labels: Lists, edges: Edges) -> Searches:
    """Returns the searches that new or lighter edges resume, by rank."""
    parts = []
    for side, arcs in enumerate((edges, edges.flipped())):
        reached = listed_labels(Labels(of_landmarks=labels), arcs.sources, 1 - side)
        counts = np.diff(reached.offsets)
        sides = np.full(len(reached.hubs), side if labels.stride else 0)
        with np.errstate(over="ignore"):
            distances = reached.distances + arcs.weights.repeat(counts)
        parts.append(Searches(reached.hubs, sides, arcs.targets.repeat(counts), distances))
    joined = Searches(*map(np.concatenate, zip(*parts, strict=True)))
    order = joined.hubs.argsort()
    order = order[joined.distances[order] < np.inf]
    return Searches._make(column[order] for column in joined)
