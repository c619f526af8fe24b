"""Compiles the graph kernels by using each on a tiny graph."""

import numpy as np

from nearwise_server.core.keys import NO_KEYS
from nearwise_server.graphs.edits import EdgeList, Operation, plan
from nearwise_server.graphs.graph import Graph
from nearwise_server.graphs.index.labeling import build_labels
from nearwise_server.graphs.queries import Router
from nearwise_server.graphs.similar import similar
from nearwise_server.measures.measure import resolve
from nearwise_server.ranking.options import SearchOptions

_BUDGET = 1 << 24


def _graph(sources: list[int], targets: list[int], weight: float) -> Graph:
    empty = Graph.empty(False, _BUDGET)
    given = EdgeList(np.array(sources), np.array(targets), np.full(len(sources), weight), NO_KEYS)
    return empty.edited(plan(empty, Operation.ADD, given)[0])


def warm_up() -> None:
    # A chain is contracted and has single-precision labels; this star is neither.
    chain, star = _graph([0, 1], [1, 2], 2.0), _graph([0] * 99, list(range(1, 100)), 0.1)
    nodes = np.arange(16, dtype=np.uint32) % 3
    for graph in (chain, star):
        for labels in (None, build_labels(graph.network, _BUDGET)):
            router = Router(graph, False, labels)
            router.distances(nodes, nodes)
            router.matrix(nodes, nodes)
            list(router.paths(nodes, nodes))
    list(similar(chain, nodes, resolve({"name": "jaccard"}), SearchOptions()))
