"""Takes the unimportant nodes out of a road-like graph, one at a time.

Shortcuts between a node's neighbours keep all remaining distances as they were. A node that is
out keeps its own lists, which then lead only to more important nodes. Contraction stops when it
no longer pays; the nodes that are left are the core.
"""

from typing import NamedTuple

import numpy as np

from nearwise_server.core.arrays import Floats, Ints
from nearwise_server.core.parallel import check_cancelled
from nearwise_server.graphs.index.lists import END, SIZE, Lists, append, extent, list_of
from nearwise_server.graphs.structure.edges import NO_EDGES, Edges, Nodes
from nearwise_server.graphs.traversal.priority_queue import Heap, pop, push
from nearwise_server.graphs.traversal.scratch import ONE, Frontier, begin, finish, improve
from nearwise_server.jit.decorators import helper, inline, kernel

# A node with more neighbours than this stays in the core, and so do the neighbours of a hub.
_MOST_NEIGHBORS = 64
_HUB_NEIGHBORS = 1024
# A search for a way round a node gives up after so many arcs, at the cost of a spare shortcut.
_WITNESS_ARCS = 1500
# A graph is not road-like if busy nodes have this share of its arcs.
_BUSY_SHARE = 0.1
# Road-like graphs shrink as they are contracted. One that grows by this factor is left as it is.
_GROWTH = 1.3
_LEVEL_WEIGHT = 0.5
_STEPS_A_CALL = 256


class _State(NamedTuple):
    queue: Heap  # The nodes still to consider, by an earlier estimate of their importance.
    levels: Floats  # How many contracted nodes lie in a chain below each node.
    order: Nodes  # The contracted nodes.
    shortcuts: Edges  # Those that the last node considered would need.
    counts: Ints  # The size of the queue, the length of the order, and the number of arcs left.


@inline
def _search_round(
    graph: Lists,
    node: int,
    inward: np.uint64,
    outwards: tuple[np.uint64, np.uint64],
    side: Frontier,
) -> int:
    """Looks for ways that avoid a node, from one arc into it to some arcs out of it.

    Leaves upper bounds on their lengths, and returns how many nodes it reached.
    """
    (first, stop), length, limit = outwards, graph.values[inward], 0.0
    for outward in range(first, stop):
        limit = max(limit, length + graph.values[outward])
    begin(side, graph.nodes[inward])
    size, count, arcs_left = ONE, ONE, _WITNESS_ARCS
    while size:
        distance, tail, size = pop(side.heap, size)
        # An arc is decided once a way round is known, or once none could be short enough.
        while first < stop and not (
            distance <= length + graph.values[first] < side.distance[graph.nodes[first]]
        ):
            first += np.uint64(1)
        arcs_left -= graph.bounds[tail, SIZE]
        if first == stop or arcs_left < 0:
            break
        if distance == side.distance[tail]:
            for arc in range(*extent(graph, np.uint64(tail))):
                head, onward = graph.nodes[arc], distance + graph.values[arc]
                if onward <= limit and onward < side.distance[head] and head != node:
                    count = improve(side, count, head, onward)
                    size = push(side.heap, size, onward, head)
    return count


@inline
def _find_shortcuts(graph: Lists, node: int, side: Frontier, shortcuts: Edges) -> int:
    """Writes the shortcuts that contracting a node needs, and returns their number."""
    count = 0
    first_out, stop_out = extent(graph, list_of(graph, node, 0))
    for inward in range(*extent(graph, list_of(graph, node, 1))):
        own = np.uint64(inward)
        outwards = (first_out if graph.stride else own + np.uint64(1), stop_out)
        reached = _search_round(graph, node, own, outwards, side)
        for outward in range(*outwards):
            target, through = graph.nodes[outward], graph.values[own] + graph.values[outward]
            if through < side.distance[target]:
                shortcuts.sources[count], shortcuts.targets[count] = graph.nodes[own], target
                shortcuts.weights[count] = through
                count += 1
        finish(side, reached)
    return count


@inline
def _is_contractible(graph: Lists, node: int) -> bool:
    for side in range(2):
        own = list_of(graph, node, side)
        if graph.bounds[own, SIZE] > _MOST_NEIGHBORS:
            return False
        for arc in range(*extent(graph, own)):
            if graph.bounds[list_of(graph, graph.nodes[arc], 1 - side), SIZE] > _HUB_NEIGHBORS:
                return False
    return True


@helper
def _put(graph: Lists, which: np.uint64, head: int, weight: float) -> int:
    """Adds or shortens an arc or, given infinity, removes it. Returns the change in arcs."""
    start, stop = extent(graph, which)
    for arc in range(start, stop):
        if graph.nodes[arc] == head:
            if weight < np.inf:
                graph.values[arc] = min(graph.values[arc], weight)
                return 0
            last = stop - np.uint64(1)
            graph.nodes[arc], graph.values[arc] = graph.nodes[last], graph.values[last]
            graph.bounds[which, SIZE] -= 1
            return -1
    append(graph, which, head, weight)
    return 1


@inline
def _take_out(graph: Lists, node: int, shortcut_count: int, state: _State) -> int:
    """Replaces a node by its shortcuts, and returns the change in arcs."""
    change = 0
    for side in range(2 if graph.stride else 1):
        for arc in range(*extent(graph, list_of(graph, node, side))):
            other = graph.nodes[arc]
            change += _put(graph, list_of(graph, other, 1 - side), node, np.inf) - 1
            state.levels[other] = max(state.levels[other], state.levels[node] + 1)
    sources, targets, weights = state.shortcuts
    for i in range(shortcut_count):
        change += _put(graph, list_of(graph, sources[i], 0), targets[i], weights[i])
        change += _put(graph, list_of(graph, targets[i], 1), sources[i], weights[i])
    return change


@kernel
def _contract_some(graph: Lists, state: _State, side: Frontier) -> None:
    queued, done, arc_count = state.counts[0], state.counts[1], state.counts[2]
    for _ in range(_STEPS_A_CALL):
        if not queued or graph.usage[END] > len(graph.nodes):
            break
        _, node, queued = pop(state.queue, queued)
        if not _is_contractible(graph, node):
            continue
        added = _find_shortcuts(graph, node, side, state.shortcuts)
        removed = graph.bounds[node, SIZE]
        if graph.stride:
            removed += graph.bounds[list_of(graph, node, 1), SIZE]
        importance = _LEVEL_WEIGHT * state.levels[node] + added / max(removed, 1)
        if queued and importance > state.queue.keys[1]:
            queued = push(state.queue, queued, importance, node)
        else:
            arc_count += _take_out(graph, node, added, state)
            state.order[done] = node
            done += 1
    state.counts[0], state.counts[1], state.counts[2] = queued, done, arc_count


def _first_queue(graph: Lists, node_count: int) -> Heap:
    """Estimates importance as if every pair of a node's neighbours needed a shortcut."""
    outward, inward = graph.sizes[:node_count], graph.sizes[graph.stride :]
    guesses = np.maximum(outward * inward - np.minimum(outward, inward), 0) / np.maximum(
        outward + inward, 1
    )
    nodes = np.argsort(guesses, kind="stable")
    return Heap(np.pad(guesses[nodes], 1), np.pad(nodes.astype(np.uint32), 1))  # Sorted is a heap.


def contract(graph: Lists, node_count: int, side: Frontier) -> Nodes:
    """Contracts a graph in place, and returns the nodes that are out, least important first."""
    sizes = graph.sizes
    fewest_arcs = sizes.sum()
    if sizes[sizes > _MOST_NEIGHBORS].sum() > _BUSY_SHARE * fewest_arcs:
        return NO_EDGES.sources
    room = _MOST_NEIGHBORS**2
    state = _State(
        _first_queue(graph, node_count),
        np.zeros(node_count),
        np.empty(node_count, np.uint32),
        Edges(np.empty(room, np.uint32), np.empty(room, np.uint32), np.empty(room)),
        np.array([node_count, 0, fewest_arcs]),
    )
    while state.counts[0] and state.counts[2] <= _GROWTH * fewest_arcs:
        _contract_some(graph, state, side)
        graph.tidy()
        fewest_arcs = min(fewest_arcs, state.counts[2])
        check_cancelled()
    return state.order[: state.counts[1]]
