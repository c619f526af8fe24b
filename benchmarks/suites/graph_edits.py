"""Distances while a graph changes: traffic, closures and new roads, and new and ended friendships.

Our edits are durable and go through gRPC. The peers' are made in memory, in process.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from statistics import mean
from typing import Any

import numpy as np

import nearwise as nw
from benchmarks import graph_peers, networks
from benchmarks.graph_peers import CustomizableHierarchy, Peer
from benchmarks.harness import Bench
from benchmarks.networks import Network
from benchmarks.suites.graphs import create, race, random_pairs, timed, warm_up

CCH = "routingkit-cch"
PAIRS, PATHS, NEW_EDGES = 100_000, 1000, 100
ROUNDS, EDITS_A_ROUND, PAIRS_A_ROUND = 20, 20, 20_000

random = np.random.default_rng(0)


def in_traffic(network: Network, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns the positions of some edges, and those edges at up to three times their weight."""
    positions = random.choice(len(network.edges), count, replace=False)
    edges = network.edges[positions]
    edges[:, 2] = edges[:, 2] * random.uniform(1, 3, count) + 1
    return positions, edges


def until_indexed_answer(graph: nw.Graph, edit: Callable[[], Any]) -> float:
    start = time.perf_counter()
    edit()
    assert graph.distance(0, 1, details=True).details.indexed
    return time.perf_counter() - start


def reweigh(bench: Bench, network: Network, graph: nw.Graph, peer: CustomizableHierarchy) -> None:
    """Reports the mean time of a change to one weight, to a hundred and to all."""
    total = len(network.edges)
    for count, repeats in ((1, 100), (100, 5), (total, 2)):
        ours, theirs = [], []
        for _ in range(repeats):
            positions, edges = in_traffic(network, count)
            ours.append(until_indexed_answer(graph, partial(graph.update_edges, edges)))
            arcs = positions if network.directed else np.append(positions, positions + total)
            weights = np.resize(edges[:, 2], len(arcs))
            if count == total:
                update = partial(peer.metric.reset, weights[arcs.argsort()].tolist())
            else:
                update = partial(peer.update, dict(np.column_stack((arcs, weights)).tolist()))
            theirs.append(timed(update)[1])
        job = f"Graph change of {count:,} of the weights, durable, until an indexed answer"
        bench.report(job, network.name, mean(ours) * 1e3, {CCH: mean(theirs) * 1e3}, unit="ms")


def city(bench: Bench, network: Network, peer: CustomizableHierarchy) -> None:
    start = time.perf_counter()
    graph = create(bench, network)
    assert graph.wait_indexed(), graph.info().index.reason
    seconds = time.perf_counter() - start
    bench.report("Graph load and index", network.name, seconds, {CCH: peer.build_seconds}, 2, "s")
    reweigh(bench, network, graph, peer)
    pairs = random_pairs(network, PAIRS)
    row = "Graph distance, after edits", network.name, 20
    race(bench, row, graph.distances, pairs, {CCH: Peer(peer.answers("distance"))})

    some = pairs[0][:PATHS], pairs[1][:PATHS]
    assert graph.paths(*some).lengths.tolist() == peer.answers("distance")(*some)
    ours = bench.seconds(lambda: graph.paths(*some), 10, 0.5) / PATHS * 1e6
    theirs = bench.seconds(partial(peer.answers("node_path"), *some), 10, 0.5) / PATHS * 1e6
    bench.report("Graph path, indexed", network.name, ours, {CCH: theirs}, 2)

    before = bench.seconds(lambda: graph.distances(*pairs)) / PAIRS * 1e6
    ends = random.integers(0, network.node_count, (NEW_EDGES, 2))
    edges = np.column_stack((ends, graph.distances(*ends.T) // 2)).astype(int)
    seconds = until_indexed_answer(graph, partial(graph.add_edges, edges))
    bench.report(f"Graph addition of {NEW_EDGES} edges", network.name, seconds * 1e3, unit="ms")
    after = bench.seconds(lambda: graph.distances(*pairs), 3, 0.3) / PAIRS * 1e6
    answers = graph.distances(*some)
    assert graph.info().index.new_edge_count, "the next order came before the timing ended"
    while graph.info().index.new_edge_count:
        time.sleep(0.1)
    np.testing.assert_array_equal(answers, graph.distances(*some))
    job = f"Graph distance over {NEW_EDGES} new edges, while a new order is built"
    bench.report(job, network.name, after, {"ours before": before}, 1 / 10)


def town(bench: Bench, network: Network) -> None:
    graph, peer = create(bench, network), graph_peers.contraction_hierarchy(network)
    assert graph.wait_indexed()
    pairs = random_pairs(network, PAIRS_A_ROUND)
    assert graph.distances(*pairs).tolist() == list(map(peer.read, peer.run(*pairs)))

    def one_round() -> None:
        _, edges = in_traffic(network, EDITS_A_ROUND + 1)
        graph.update_edges(edges[1:])
        graph.remove_edges(edges[:1, :2])
        graph.distances(*pairs)

    ours = mean(timed(one_round)[1] for _ in range(ROUNDS)) * 1e3
    theirs = {"pandana, with no edits": bench.seconds(lambda: peer.run(*pairs)) * 1e3}
    job = f"Graph round of {EDITS_A_ROUND} weights, a closure and {PAIRS_A_ROUND:,} distances"
    bench.report(job, network.name, ours, theirs, 3, "ms")


def friendships(bench: Bench, network: Network) -> None:
    """Rounds of new friendships, and then rounds in which the same ones end."""
    graph, labels = create(bench, network), graph_peers.DynamicLandmarks(network)
    plain, pairs = graph_peers.as_networkit(network), random_pairs(network, PAIRS_A_ROUND)
    assert graph.wait_indexed()
    drawn = np.column_stack(random_pairs(network, PAIRS_A_ROUND + 1))[: ROUNDS * EDITS_A_ROUND]
    batches = [
        [tuple(pair) for pair in batch.tolist() if not plain.hasEdge(*pair)]
        for batch in np.split(drawn, ROUNDS)
    ]

    def in_networkit(edit: Callable[..., Any]) -> Callable[[Any], Any]:
        return lambda batch: [edit(*pair) for pair in batch]

    search = graph_peers.bidirectional_bfs(plain)
    adding = {
        "ours": (graph.add_edges, graph.distances),
        "NetworKit's labels": (labels.add, labels.distances),
        "NetworKit's search": (in_networkit(plain.addEdge), search),
    }
    removing = {
        "ours": (graph.remove_edges, graph.distances),
        "NetworKit's search": (in_networkit(plain.removeEdge), search),
    }
    for kind, runners in (("new", adding), ("removed", removing)):
        costs, answers = {}, []
        for name, (edit, ask) in runners.items():
            start = time.perf_counter()
            for batch in batches:
                edit(batch)
                found = ask(*pairs)
            costs[name] = (time.perf_counter() - start) / ROUNDS * 1e3
            answers.append(np.minimum(np.array(found, float), network.node_count))
            np.testing.assert_array_equal(answers[-1], answers[0], err_msg=name)
        job = f"Graph round of {EDITS_A_ROUND} {kind} edges and {PAIRS_A_ROUND:,} distances"
        bench.report(job, network.name, costs.pop("ours"), costs, 1, "ms")


def run(bench: Bench) -> None:
    warm_up(bench.client)
    largest, *others = networks.roads(bench.data)
    peer = CustomizableHierarchy(largest)  # The arcs are the same either way.
    city(bench, largest, peer)
    name = f"{largest.name}, directed"
    city(bench, replace(largest, name=name, directed=True, edges=largest.arcs), peer)
    town(bench, others[-1] if others else largest)
    friendships(bench, next(networks.social(bench.data)))
