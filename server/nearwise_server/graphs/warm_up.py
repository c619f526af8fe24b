"""Compiles the graph kernels by using each on a tiny graph."""

import numpy as np

from nearwise_server.core.keys import NO_KEYS
from nearwise_server.graphs.edits import EdgeList, Operation, plan
from nearwise_server.graphs.graph import Graph
from nearwise_server.graphs.index.build import DistanceIndex
from nearwise_server.graphs.index.dissection import dissect
from nearwise_server.graphs.index.elimination_tree import build_tree
from nearwise_server.graphs.index.landmark_index import LandmarkIndex
from nearwise_server.graphs.index.tree_index import TreeIndex
from nearwise_server.graphs.queries import Router
from nearwise_server.graphs.similar import suggest
from nearwise_server.ranking.options import SearchOptions

_BUDGET = 1 << 24
_NODES = np.arange(16, dtype=np.uint32) % 3


def _with_edges(graph: Graph, sources: list[int], targets: list[int], weight: float) -> Graph:
    given = EdgeList(np.array(sources), np.array(targets), np.full(len(sources), weight), NO_KEYS)
    return graph.edited(plan(graph, Operation.ADD, given)[0])


def _indexes(graph: Graph) -> list[DistanceIndex | None]:
    network = graph.network
    dissection = dissect(network, None)
    tree = TreeIndex.build(network, dissection, build_tree(dissection, _BUDGET), _BUDGET)
    return [None, tree, LandmarkIndex.build(network, _BUDGET, lambda: network)]


def warm_up() -> None:
    for weight in (1.0, 0.1):  # Labels in single precision, and in double.
        star = _with_edges(Graph.empty(False, _BUDGET), [0] * 30, list(range(1, 31)), weight)
        for index in _indexes(star):
            star.index.current = index
            router = Router(graph := _with_edges(star, [1], [2], weight), False, graph.index.labels)
            router.distances(_NODES, _NODES)
            router.matrix(_NODES, _NODES)
            list(router.paths(_NODES, _NODES))
    list(suggest(star, _NODES, SearchOptions(), _NODES))
