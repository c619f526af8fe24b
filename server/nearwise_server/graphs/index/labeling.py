"""Builds distance labels, from the most important node down.

The core that contraction leaves is labelled by pruned searches in order of degree, which suits
social graphs. Each contracted node then takes its label from those of its more important
neighbours, which suits roads. Either way, a node keeps a hub only if no more important hub lies
on a shortest path between them.
"""

import math
from typing import NamedTuple

import numpy as np

from nearwise_server.core.arrays import Floats, offsets_of
from nearwise_server.core.parallel import check_cancelled, spans
from nearwise_server.graphs.index.contraction import contract
from nearwise_server.graphs.index.labels import Labels
from nearwise_server.graphs.index.lists import (
    CAPACITY,
    END,
    ENTRY_BYTES,
    PEAK,
    SIZE,
    START,
    Lists,
    OverBudget,
    append,
    empty_lists,
    extent,
    list_of,
    reserve,
)
from nearwise_server.graphs.structure.adjacency import Adjacency, places_of
from nearwise_server.graphs.structure.edges import Nodes
from nearwise_server.graphs.structure.network import Network
from nearwise_server.graphs.traversal.priority_queue import pop, push
from nearwise_server.graphs.traversal.scratch import (
    ONE,
    Frontier,
    begin,
    empty_frontier,
    finish,
    improve,
)
from nearwise_server.jit.decorators import inline, kernel
from nearwise_server.jit.prefetch import prefetch, prefetch_span

# Building takes time in the square of a label's length, and longer ones are no faster than search.
_LONGEST_MEAN_LABEL = 512
# An entry's bytes while it is built, plus those of its narrowest final form.
_PEAK_ENTRY_BYTES = ENTRY_BYTES + 8
# The working memory beside the labels, roughly.
_BYTES_A_LIST, _BYTES_AN_ARC = 128, 32
_VISITS_A_CALL = 100_000
_NODES_A_CALL = 4096
_FIRST_FORECAST = 32
_NODES_AHEAD, _ENTRIES_AHEAD = 4, 48


class _Work(NamedTuple):
    graph: Lists
    labels: Lists  # Hubs are named by rank, which keeps the common ones together in `table`.
    ranked: Nodes  # The nodes, most important first.
    table: Floats  # One node's distance to each hub; infinite in between.
    search: Frontier


@inline
def _is_covered(work: _Work, label: np.uint64, distance: float, but_for: int) -> bool:
    """Says whether a label and the table share a hub that gives this distance or less."""
    hubs, distances = work.labels.nodes, work.labels.values
    for entry in range(*extent(work.labels, label)):
        if work.table[hubs[entry]] + distances[entry] <= distance and hubs[entry] != but_for:
            return True
    return False


@inline
def _fetch_ahead(work: _Work, taken: int, count: int, side: int) -> None:
    """Fetches the heads of the labels that are next in the queue; most checks end there."""
    labels, queue = work.labels, work.search.reached
    if taken + 2 * _NODES_AHEAD < count:
        later = list_of(labels, queue[taken + 2 * _NODES_AHEAD], side)
        prefetch(labels.bounds, later * np.uint64(labels.bounds.shape[1]))
    if taken + _NODES_AHEAD < count:
        sooner = list_of(labels, queue[taken + _NODES_AHEAD], side)
        start, size = labels.bounds[sooner, START], min(labels.bounds[sooner, SIZE], _ENTRIES_AHEAD)
        prefetch_span(labels.nodes, start, start + size)
        prefetch_span(labels.values, start, start + size)


@inline
def _search_from_hub(work: _Work, rank: int, side: int, by_hops: bool) -> int:
    """Adds a hub to the labels of the nodes that need it, and returns how many it reached."""
    graph, search, hub = work.graph, work.search, work.ranked[rank]
    begin(search, hub)
    size, taken, count = ONE, 0, ONE
    while taken < count:
        if by_hops:
            node = search.reached[np.uint64(taken)]
            distance = search.distance[node]
            _fetch_ahead(work, taken, count, 1 - side)
        else:
            distance, node, size = pop(search.heap, size)
            if distance > search.distance[node]:
                continue
        taken += 1
        label = list_of(graph, node, 1 - side)
        if _is_covered(work, label, distance, -1):
            continue
        append(work.labels, label, rank, distance)
        for arc in range(*extent(graph, list_of(graph, node, side))):
            head, onward = graph.nodes[arc], distance + graph.values[arc]
            if onward < search.distance[head]:
                count = improve(search, count, head, onward)
                if not by_hops:
                    size = push(search.heap, size, onward, head)
    finish(search, count)
    return count


@kernel
def _label_core(work: _Work, rank: int, stop: int, by_hops: bool) -> int:
    """Searches from the hubs of some ranks, and returns the next rank."""
    labels, visits = work.labels, 0
    while rank < stop and visits < _VISITS_A_CALL:
        for side in range(2 if labels.stride else 1):
            own = list_of(labels, work.ranked[rank], side)
            for entry in range(*extent(labels, own)):
                work.table[labels.nodes[entry]] = labels.values[entry]
            visits += _search_from_hub(work, rank, side, by_hops)
            for entry in range(*extent(labels, own)):
                work.table[labels.nodes[entry]] = np.inf
        rank += 1
    return rank


@kernel
def _label_contracted(work: _Work, start: int, stop: int) -> None:
    """Gives the nodes of some ranks those hubs of their neighbours that they need."""
    graph, labels, table, hubs = work.graph, work.labels, work.table, work.search.reached
    for rank in range(start, stop):
        for side in range(2 if labels.stride else 1):
            own, count = list_of(labels, work.ranked[rank], side), np.uint64(0)
            for arc in range(*extent(graph, own)):
                weight = graph.values[arc]
                for entry in range(*extent(labels, list_of(labels, graph.nodes[arc], side))):
                    hub, distance = labels.nodes[entry], weight + labels.values[entry]
                    hubs[count] = hub
                    count += np.uint64((table[hub] == np.inf) & (distance < np.inf))
                    table[hub] = min(table[hub], distance)
            reserve(labels, own, int(np.int64(count)) + 1)
            for hub in hubs[:count]:
                if not _is_covered(
                    work, list_of(labels, work.ranked[hub], 1 - side), table[hub], hub
                ):
                    append(labels, own, hub, table[hub])
            append(labels, own, rank, 0.0)
            for hub in hubs[:count]:
                table[hub] = np.inf
            # This list is last in the pool and will not grow, so it gives back its spare room.
            if labels.usage[END] <= len(labels.nodes):
                labels.usage[END] = extent(labels, own)[1]
                labels.bounds[own, CAPACITY] = labels.bounds[own, SIZE]


def _working_copy(sides: list[Adjacency], room: int) -> Lists:
    """Returns the arcs but for loops, which no shortest path takes."""
    node_count = sides[0].node_count
    graph = empty_lists(node_count, len(sides) == 2, room)
    for side, adjacency in enumerate(sides):
        arcs = adjacency.listed()
        arcs = arcs.at(np.flatnonzero(arcs.sources != arcs.targets))
        sizes = np.bincount(arcs.sources, minlength=node_count)
        offsets = offsets_of(sizes) + graph.usage[END]
        own = slice(side * node_count, (side + 1) * node_count)
        graph.bounds[own] = np.column_stack((offsets[:-1], sizes, sizes))
        graph.nodes[offsets[0] : offsets[-1]] = arcs.targets
        graph.values[offsets[0] : offsets[-1]] = arcs.weights
        graph.usage[END] = offsets[-1]
    return graph


def _ranked(graph: Lists, node_count: int, contracted: Nodes) -> Nodes:
    # Equal degrees go in random order: along a chain, any regular one makes long labels.
    core = np.random.default_rng(0).permutation(np.delete(np.arange(node_count), contracted))
    busyness = (graph.sizes[core] + 1) * (graph.sizes[core + graph.stride] + 1)
    core = core[np.argsort(-busyness, kind="stable")]
    return np.concatenate((core.astype(np.uint32), contracted[::-1]))


def _forecast(means: list[float], hubs_done: int, core_count: int) -> float:
    """Guesses the core's final mean label from its means after 1, 2, 4... hubs.

    Where labels work, each doubling of the hubs adds about as much as the last. On a random graph
    it adds twice as much, so that growth is carried on for a while. The sum can be twice too high
    on real graphs, and is halved because giving up wrongly is the worse mistake.
    """
    if hubs_done < _FIRST_FORECAST:
        return means[-1]
    gain, earlier_gain = means[-1] - means[-2], means[-2] - means[-3]
    growth = min(max(gain / max(earlier_gain, 1), 1), 2)
    doublings = int(math.log2(core_count / hubs_done))
    return means[-1] + sum(gain * growth ** min(step, 2) for step in range(1, doublings)) / 2


def _check_mean(work: _Work, mean: float, budget: int) -> None:
    if mean > _LONGEST_MEAN_LABEL or mean * len(work.labels.bounds) * _PEAK_ENTRY_BYTES > budget:
        raise OverBudget


def _label(work: _Work, core_count: int, by_hops: bool, budget: int) -> None:
    """Fills the labels, or gives up as soon as it is clear that they will not fit."""
    labels, node_count = work.labels, len(work.ranked)
    sides = len(labels.bounds) // node_count
    rank, means = 0, []
    while rank < core_count:
        stop = min(max(2 * rank, 1), core_count)
        while rank < stop:
            rank = _label_core(work, rank, stop, by_hops)
            labels.tidy()
            check_cancelled()
        means.append(labels.sizes.sum() / (sides * core_count))
        _check_mean(work, _forecast(means, rank, core_count), budget)
    entries = labels.sizes[:node_count].sum()
    for start, stop in spans(node_count - core_count, _NODES_A_CALL):
        _label_contracted(work, core_count + start, core_count + stop)
        labels.tidy()
        check_cancelled()
        # Labels tend to lengthen further down, so the mean so far is a low guess.
        entries += labels.sizes[work.ranked[core_count + start : core_count + stop]].sum()
        _check_mean(work, entries / (core_count + stop), budget)


def _packed(labels: Lists, budget: int) -> Labels:
    """Puts the labels in the order of their nodes, in single precision if that loses nothing."""
    offsets = offsets_of(labels.sizes)
    for number in (np.float32, np.float64):
        if labels.usage[PEAK] * ENTRY_BYTES + offsets[-1] * (4 + number().itemsize) > budget:
            break
        hubs, distances = np.empty(offsets[-1], np.uint32), np.empty(offsets[-1], number)
        for start, stop in spans(len(labels.bounds), _NODES_A_CALL):
            check_cancelled()
            places = places_of(labels.bounds[start:stop, START], labels.sizes[start:stop])
            own, exact = slice(offsets[start], offsets[stop]), labels.values[places]
            with np.errstate(over="ignore"):
                hubs[own], distances[own] = labels.nodes[places], exact
            if not np.array_equal(distances[own], exact):
                break
        else:
            return Labels(labels.stride, offsets, hubs, distances)
    raise OverBudget


def build_labels(graph: Network, budget: int) -> Labels:
    """Raises OverBudget rather than use more than `budget` bytes, and Cancelled if asked to."""
    node_count, sides = graph.node_count, graph.sides
    list_count, arc_count = node_count * len(sides), graph.arc_count * len(sides)
    budget -= list_count * _BYTES_A_LIST + arc_count * _BYTES_AN_ARC
    if budget < list_count * _PEAK_ENTRY_BYTES:
        raise OverBudget
    arcs = _working_copy(sides, 16 * arc_count + 1024)
    search = empty_frontier(node_count, len(arcs.nodes))
    contracted = contract(arcs, node_count, search)
    room = min(budget // ENTRY_BYTES, 4 * list_count * min(node_count + 8, _LONGEST_MEAN_LABEL))
    labels = empty_lists(node_count, graph.directed, room)
    ranked = _ranked(arcs, node_count, contracted)
    work = _Work(arcs, labels, ranked, np.full(node_count, np.inf), search)
    if node_count:
        by_hops = not graph.weighted_count and not len(contracted)
        _label(work, node_count - len(contracted), by_hops, budget)
    return _packed(labels, budget)
