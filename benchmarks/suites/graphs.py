"""Distances on road and social graphs, with the index and without.

Each peer gets the same random queries, but a slow one only as many of the first as it answers in
about a second. Our build time runs from sending the edges until the index is ready.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import nearwise as nw
from benchmarks import graph_peers, networks
from benchmarks.graph_peers import Peer
from benchmarks.harness import Bench
from benchmarks.networks import Network

PAIRS, QUERIES, MATRIX_SIDE = 100_000, 1000, 1000
PEER_SECONDS = 1.0
NODES_IN_RADIUS = 2000


def timed(call: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return call(), time.perf_counter() - start


def random_pairs(network: Network, count: int) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(0)
    sources = random.integers(0, network.node_count, count)
    return sources, (sources + random.integers(1, network.node_count, count)) % network.node_count


def peer_cost(name: str, peer: Peer, queries: tuple[np.ndarray, ...], ours: np.ndarray) -> float:
    """Returns a peer's seconds a query, once its answers are seen to equal ours."""
    count, seconds = 1, 0.0
    while count < len(ours) and seconds < PEER_SECONDS / 2:
        count = min(count * (2 if seconds > PEER_SECONDS / 16 else 8), len(ours))
        answers, seconds = timed(lambda n=count: peer.run(*(column[:n] for column in queries)))
    np.testing.assert_array_equal(list(map(peer.read, answers)), ours[:count], err_msg=name)
    if count == len(ours) and seconds < PEER_SECONDS / 2:
        seconds = Bench.seconds(lambda: peer.run(*queries), repeats=10, budget=PEER_SECONDS)
    return seconds / count


def race(
    bench: Bench,
    row: tuple[str, str, float],
    call: Callable[..., Any],
    queries: tuple[np.ndarray, ...],
    peers: dict[str, Peer],
    read: Callable[[Any], np.ndarray] = np.asarray,
) -> dict[str, float]:
    """Reports a row, given as (job, data, target), and returns the peers' costs."""
    ours = read(call(*queries))
    cost = bench.seconds(lambda: call(*queries), repeats=20, budget=1) / len(ours) * 1e6
    costs = {name: peer_cost(name, peer, queries, ours) * 1e6 for name, peer in peers.items()}
    bench.report(row[0], row[1], cost, costs, row[2])
    return costs


def create(bench: Bench, network: Network, **options: Any) -> nw.Graph:
    nodes = np.arange(network.node_count)
    return bench.client.create_graph(
        "bench", network.edges, network.directed, nodes=nodes, replace=True, **options
    )


def indexed(
    bench: Bench, network: Network, name: str, build: Callable[[], Peer], target: float
) -> tuple[nw.Graph, float]:
    """Races the index against one peer's, and returns the graph and the peer's cost a pair."""
    peer, peer_seconds = timed(build)
    start = time.perf_counter()
    graph = create(bench, network)
    assert graph.wait_indexed(), f"the index of {network.name} is over its budget"
    seconds = time.perf_counter() - start
    bench.report("Graph load and index", network.name, seconds, {name: peer_seconds}, 1, "s")
    bench.report("Graph index size", network.name, graph.info().index.memory_bytes / 1e6, unit="MB")
    time.sleep(seconds / 10)  # The index is still being written to the cache.
    row = "Graph distance, indexed", network.name, target
    return graph, race(bench, row, graph.distances, random_pairs(network, PAIRS), {name: peer})[
        name
    ]


def matrix(bench: Bench, network: Network, graph: nw.Graph, pandana_pair: float) -> None:
    sources, targets = random_pairs(network, MATRIX_SIDE)
    ours = graph.matrix(sources, targets)
    cost = bench.seconds(lambda: graph.matrix(sources, targets), repeats=20, budget=1) * 1e3
    costs = {"pandana": pandana_pair * ours.size / 1e3}  # It takes a matrix as so many pairs.
    for name, peer in graph_peers.matrix_rows(network, targets).items():
        costs[name] = peer_cost(name, peer, (sources,), ours) * len(sources) * 1e3
    bench.report("Graph matrix, 1,000 by 1,000", network.name, cost, costs, 5, "ms")


def unindexed(bench: Bench, network: Network) -> None:
    graph, peers = create(bench, network, index_budget_bytes=0), graph_peers.Searches(network)
    pairs = random_pairs(network, QUERIES if network.weighted else PAIRS)
    race(
        bench, ("Graph distance, no index", network.name, 2), graph.distances, pairs, peers.pairs()
    )
    row = "Graph path, no index", network.name, 2
    race(bench, row, graph.paths, pairs, peers.paths(), lambda paths: paths.lengths)
    sources, radius = pairs[0][:QUERIES], 2
    if network.weighted:
        around = graph.nearest_many(sources[:100], NODES_IN_RADIUS)
        radius = int(np.median([hits.scores.max(initial=0) for hits in around]))
    race(
        bench,
        (f"Graph nodes within {radius:,}", network.name, 2),
        lambda sources: graph.nearest_many(sources, radius=radius),
        (sources,),
        peers.within(radius),
        lambda hits: np.diff(hits.offsets),
    )
    weights = iter(range(2, 1000))
    edit = bench.seconds(lambda: graph.set_edges([(0, 1, next(weights))]), repeats=50) * 1e3
    bench.report("Graph edit of one edge, durable", network.name, edit, unit="ms")


def warm_up(client: nw.Client) -> None:
    """Keeps the loading of compiled code out of the first build's time."""
    for edges in ([(0, 1, 2), (1, 2, 2)], [(0, leaf) for leaf in range(100)]):
        client.create_graph("bench", edges, replace=True).wait_indexed()


def run(bench: Bench) -> None:
    warm_up(bench.client)
    for position, network in enumerate(networks.roads(bench.data)):
        build = partial(graph_peers.contraction_hierarchy, network)
        graph, pandana_pair = indexed(bench, network, "pandana", build, 20)
        if not position:
            matrix(bench, network, graph, pandana_pair)
            unindexed(bench, network)
    for position, network in enumerate(networks.social(bench.data)):
        build = partial(graph_peers.landmark_labels, graph_peers.as_networkit(network))
        indexed(bench, network, "NetworKit", build, 2)
        if not position:
            unindexed(bench, network)
