"""A graph in NetworkX that takes the same edits as the server's, and checks its answers."""

import math
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest

# Sums of these are exact in single precision, exact in double precision only, or rounded.
WEIGHTS = {
    "unit": lambda random, count: np.ones(count),
    "ties and zeros": lambda random, count: random.integers(0, 4, count).astype(float),
    "large integers": lambda random, count: random.integers(1, 2**40, count).astype(float),
    "fractions": lambda random, count: random.integers(0, 30, count) / 10,
}


class Model:
    def __init__(self, remote, directed, exact=True):
        self.remote, self.exact = remote, exact
        self.local = nx.MultiDiGraph() if directed else nx.MultiGraph()

    def add(self, edges, nodes=()):
        self.remote.add_edges(edges, nodes)
        self.local.add_weighted_edges_from(edges)
        self.local.add_nodes_from(nodes)

    def set(self, edges):
        self.remote.set_edges(edges)
        self._remove(edges)
        self.local.add_weighted_edges_from(edges)

    def remove(self, edges):
        assert self.remote.remove_edges([edge[:2] for edge in edges]) == self._remove(edges)

    def remove_nodes(self, nodes):
        assert self.remote.remove_nodes(nodes) == len(set(nodes))
        self.local.remove_nodes_from(nodes)

    def _remove(self, edges):
        count = 0
        for source, target, _ in edges:
            count += self.local.has_edge(source, target)
            while self.local.has_edge(source, target):
                self.local.remove_edge(source, target)
        return count

    def weight(self, source, target):
        return min(edge["weight"] for edge in self.local[source][target].values())

    def lengths_from(self, source, hops=False, direction="out"):
        reverse = direction == "in" and self.local.is_directed()
        graph = self.local.reverse(copy=False) if reverse else self.local
        if hops:
            return nx.single_source_shortest_path_length(graph, source)
        return nx.single_source_dijkstra_path_length(graph, source)

    def check_export(self):
        exported, info = self.remote.to_networkx(), self.remote.info()
        expected = type(exported)()
        expected.add_nodes_from(self.local)
        expected.add_weighted_edges_from((*e, self.weight(*e)) for e in self.local.edges())
        assert nx.utils.graphs_equal(exported, expected)
        assert info.directed == exported.is_directed() == self.local.is_directed()
        assert (info.node_count, info.edge_count) == (len(expected), expected.number_of_edges())
        assert info.weighted == any(weight != 1 for *_, weight in expected.edges(data="weight"))

    def check_routes(self, sources, targets, hops=False):
        """Compares a matrix, its pairs and their paths."""
        rows = [self.lengths_from(source, hops) for source in sources]
        expected = np.array([[row.get(target, math.inf) for target in targets] for row in rows])
        pairs = [(source, target) for source in sources for target in targets]
        ends = [list(column) for column in zip(*pairs, strict=True)]
        paths = self.remote.paths(*ends, hops=hops)
        for found in (
            self.remote.matrix(sources, targets, hops=hops),
            self.remote.distances(*ends, hops=hops).reshape(expected.shape),
            paths.lengths.reshape(expected.shape),
        ):
            np.testing.assert_allclose(found, expected, rtol=0 if self.exact else 1e-14)
        for pair, path in zip(pairs, paths, strict=True):
            if path.nodes:
                steps = [self.weight(*step) for step in pairwise(path.nodes)]
                assert (path.nodes[0], path.nodes[-1]) == pair
                assert len(set(path.nodes)) == len(path.nodes)
                assert path.length == pytest.approx(len(steps) if hops else sum(steps), rel=1e-15)

    def check_nearest(self, sources, k=None, radius=None, among=None, direction="out", hops=False):
        found = self.remote.nearest_many(sources, k, radius, among, direction, hops=hops)
        for source, hits in zip(sources, found, strict=True):
            ranked = sorted(
                (length, node)
                for node, length in self.lengths_from(source, hops, direction).items()
                if (node != source if among is None else node in among)
                and (radius is None or length <= radius)
            )
            most = 10 if k is None and radius is None else k
            assert list(hits) == [(node, length) for length, node in ranked[:most]]


def pick(random, values, count):
    values = list(values)
    return [values[at] for at in random.integers(0, len(values), count)]


def weigh(random, pairs, style):
    weights = WEIGHTS[style](random, len(pairs)).tolist()
    return [(*pair, weight) for pair, weight in zip(pairs, weights, strict=True)]
