"""Other libraries' graph searches, each in its fastest form.

A peer is a function from some queries to their answers, in whatever form is cheapest for it.
"""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import igraph
import networkit
import numpy as np
import pandana
import pandas as pd
import routingkit_cch
import rustworkx
from scipy.sparse.csgraph import dijkstra

from benchmarks.networks import Network


class Peer(NamedTuple):
    run: Callable[..., Sequence[Any]]  # Takes one array a column of the queries.
    read: Callable[[Any], Any] = float  # Makes one answer comparable, outside the timing.


def _each(call: Callable[..., Any]) -> Callable[..., list[Any]]:
    return lambda *columns: list(map(call, *(column.tolist() for column in columns)))


def _finite_below(limit: float) -> Callable[[float], float]:
    return lambda distance: distance if distance < limit else math.inf


def contraction_hierarchy(network: Network) -> Peer:
    """pandana's. It needs coordinates only to snap points to nodes."""
    nowhere = pd.Series(np.zeros(network.node_count))
    edges = pd.DataFrame(network.edges, columns=["source", "target", "weight"])
    built = pandana.Network(
        nowhere,
        nowhere,
        edges["source"],
        edges["target"],
        edges[["weight"]].astype(float),
        twoway=not network.directed,
    )
    return Peer(built.shortest_path_lengths, _finite_below(4_294_967))


def as_networkit(network: Network) -> networkit.Graph:
    sources, targets, weights = map(np.ascontiguousarray, network.edges.T)
    return networkit.GraphFromCoo(
        (weights.astype(float), (sources, targets)),
        network.node_count,
        weighted=network.weighted,
        directed=network.directed,
    )


def landmark_labels(graph: networkit.Graph) -> Peer:
    labels = networkit.distance.PrunedLandmarkLabeling(graph)
    labels.run()
    return Peer(_each(labels.query), _finite_below(2**63))


class CustomizableHierarchy:
    """routingkit-cch's. Its weights are those of `network.arcs`, by position."""

    def __init__(self, network: Network) -> None:
        tails, heads, weights = network.arcs.T.tolist()
        # The ordering wants coordinates. Distances from far-apart nodes stand in for them.
        far = [dijkstra(network.matrix, False, 0, min_only=True)]
        for _ in range(4):
            nearest = np.nan_to_num(np.min(far[1:] or far, axis=0), posinf=0)
            far.append(np.nan_to_num(dijkstra(network.matrix, False, nearest.argmax()), posinf=0))
        axes = (far[1] - far[2]).tolist(), (far[3] - far[4]).tolist()
        start = time.perf_counter()
        order = routingkit_cch.compute_order_inertial(network.node_count, tails, heads, *axes)
        hierarchy = routingkit_cch.CCH(order, tails, heads, False)
        self.metric = routingkit_cch.CCHMetric(hierarchy, weights)
        self.build_seconds = time.perf_counter() - start
        self._updater = routingkit_cch.CCHMetricPartialUpdater(hierarchy)

    def update(self, weights: dict[int, int]) -> None:
        self._updater.apply(self.metric, weights)

    def answers(self, field: str) -> Callable[..., list[Any]]:
        """Returns a way to get "distance" or "node_path". No update can run while one is alive."""
        query = routingkit_cch.CCHQuery(self.metric)
        return _each(lambda source, target: getattr(query.run(source, target), field))


class DynamicLandmarks:
    """NetworKit's labels, which follow new edges only."""

    def __init__(self, network: Network) -> None:
        self._graph = as_networkit(network)
        self._labels = networkit.distance.DynPrunedLandmarkLabeling(self._graph)
        self._labels.run()
        self.distances = _each(self._labels.query)

    def add(self, pairs: list[tuple[int, int]]) -> None:
        events = networkit.dynamics.GraphEvent
        for source, target in pairs:
            self._graph.addEdge(source, target)
            self._labels.update(events(events.EDGE_ADDITION, source, target, 1.0))


def bidirectional_bfs(graph: networkit.Graph) -> Callable[..., list[Any]]:
    search = networkit.distance.BidirectionalBFS
    return _each(lambda source, target: search(graph, source, target, False).run().getDistance())


def matrix_rows(network: Network, targets: np.ndarray) -> dict[str, Peer]:
    """Peers that give a source's distance to every target."""
    pinned = routingkit_cch.CCHOneToMany(CustomizableHierarchy(network).metric, targets.tolist())
    return {
        "routingkit-cch": Peer(
            _each(pinned.distances_from), lambda row: [math.inf if d is None else d for d in row]
        ),
        "SciPy": Peer(lambda sources: dijkstra(network.matrix, indices=sources)[:, targets], list),
    }


class Searches:
    """The peers that have no index. A path is read as its length, a radius as its hits' number."""

    def __init__(self, network: Network) -> None:
        self._network, self._networkit = network, as_networkit(network)
        self._igraph = igraph.Graph(network.node_count, network.edges[:, :2], network.directed)
        self._weights = network.edges[:, 2].astype(float).tolist() if network.weighted else None
        self._rustworkx = rustworkx.PyDiGraph() if network.directed else rustworkx.PyGraph()
        self._rustworkx.add_nodes_from(range(network.node_count))
        self._rustworkx.add_edges_from(list(map(tuple, network.edges.tolist())))

    def pairs(self) -> dict[str, Peer]:
        both_ends = self._from_both_ends(with_path=False)

        def by_igraph(source: int, target: int) -> float:
            return self._igraph.distances(source, target, self._weights)[0][0]

        def by_rustworkx(source: int, target: int) -> Any:
            return rustworkx.dijkstra_shortest_path_lengths(self._rustworkx, source, float, target)

        return {
            "NetworKit": Peer(
                _each(lambda *ends: both_ends(*ends).getDistance()), _finite_below(1e300)
            ),
            "igraph": Peer(_each(by_igraph)),
            "rustworkx": Peer(
                _each(by_rustworkx), lambda found: min(found.values(), default=math.inf)
            ),
            "SciPy": Peer(_each(lambda s, t: dijkstra(self._network.matrix, indices=s)[t])),
        }

    def paths(self) -> dict[str, Peer]:
        both_ends = self._from_both_ends(with_path=True)

        def by_networkit(source: int, target: int) -> list[int]:
            search = both_ends(source, target)
            return [source, *search.getPath(), target] if search.getDistance() < 1e300 else []

        def by_igraph(source: int, target: int) -> list[int]:
            return self._igraph.get_shortest_path(source, target, self._weights)

        def by_rustworkx(source: int, target: int) -> list[int]:
            found = rustworkx.dijkstra_shortest_paths(self._rustworkx, source, target, float)
            return next(iter(found.values()), [])

        def by_scipy(source: int, target: int) -> list[int]:
            _, parents = dijkstra(self._network.matrix, indices=source, return_predecessors=True)
            path = [target]
            while parents[path[-1]] >= 0:
                path.append(parents[path[-1]])
            return path[::-1] if path[-1] == source else []

        calls = {
            "NetworKit": by_networkit,
            "igraph": by_igraph,
            "rustworkx": by_rustworkx,
            "SciPy": by_scipy,
        }
        return {name: Peer(_each(call), self._length) for name, call in calls.items()}

    def within(self, radius: int) -> dict[str, Peer]:
        """NetworKit and rustworkx cannot stop at a radius, and igraph can only in hops."""

        def by_scipy(sources: np.ndarray) -> list[np.ndarray]:
            rows = dijkstra(self._network.matrix, indices=sources, limit=radius)
            return [np.flatnonzero(row < np.inf) for row in rows]

        def by_igraph(sources: np.ndarray) -> list[list[int]]:
            return self._igraph.neighborhood(sources.tolist(), radius, "out")

        calls = {"SciPy": by_scipy} | ({} if self._network.weighted else {"igraph": by_igraph})
        return {name: Peer(call, lambda nodes: len(nodes) - 1) for name, call in calls.items()}

    def _from_both_ends(self, with_path: bool) -> Callable[[int, int], Any]:
        """Makes a search for each query, as in NetworKit 11.3 a reused one can take all memory."""
        kind = networkit.distance.BidirectionalBFS
        if self._network.weighted:
            # This one crashes unless it keeps the path.
            kind, with_path = networkit.distance.BidirectionalDijkstra, True
        return lambda source, target: kind(self._networkit, source, target, with_path).run()

    def _length(self, path: Sequence[int]) -> float:
        nodes = np.array(list(path), int)
        return self._network.matrix[nodes[:-1], nodes[1:]].sum() if len(nodes) else math.inf
