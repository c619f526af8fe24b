"""Known answers, and real graphs."""

import math

import networkx as nx
import numpy as np
import pytest

import nearwise as nw


@pytest.mark.parametrize(
    ("edges", "directed", "source", "target", "expected"),
    [
        ([("A", "B", 2), ("B", "C", 2), ("C", "D", 2)], False, "A", "D", 6),
        ([("A", "B", 2)], True, "B", "A", math.inf),
        ([("a", "b", 0), ("b", "c", 2), ("a", "c", 9)], False, "a", "c", 2),
        ([("a", "b", 3), ("a", "b", 8)], False, "a", "b", 3),
        ([("a", "b", 8), ("b", "a", 3)], False, "a", "b", 3),
        ([("a", "a", 5)], False, "a", "a", 0),
    ],
)
def test_distance(client, name, edges, directed, source, target, expected):
    graph = client.create_graph(name, edges, directed)
    assert graph.distance(source, target) == graph.path(source, target).length == expected
    assert graph.wait_indexed()
    assert graph.distance(source, target) == graph.path(source, target).length == expected


def test_a_negative_weight_is_refused(client, name):
    with pytest.raises(nw.InvalidInput, match="edge 2, from 'a' to 't', has weight -4"):
        client.create_graph(name, [("s", "t", 2), ("s", "a", 5), ("a", "t", -4)], directed=True)
    assert name not in client.graphs()


def read_graphalytics(stem):
    if stem.exists():
        rows = [list(map(int, line.split())) for line in stem.read_text().splitlines()]
        return [(row[0], other) for row in rows for other in row[1:]], [row[0] for row in rows]
    edges = np.loadtxt(stem.with_suffix(".e"), "i8,i8,f8").tolist()
    return edges, np.loadtxt(stem.with_suffix(".v"), int)


@pytest.mark.parametrize(
    ("stem", "output", "source"),
    [
        ("sssp/dir-input", "sssp/dir-output", 1),
        ("sssp/undir-input", "sssp/undir-output", 1),
        ("bfs/dir-input", "bfs/dir-output", 1),
        ("bfs/undir-input", "bfs/undir-output", 1),
        ("example/example-directed", "example/example-directed-SSSP", 1),
        ("example/example-directed", "example/example-directed-BFS", 1),
        ("example/example-undirected", "example/example-undirected-SSSP", 2),
        ("example/example-undirected", "example/example-undirected-BFS", 2),
    ],
)
def test_graphalytics(client, name, data_dir, stem, output, source):
    edges, nodes = read_graphalytics(data_dir / "graphalytics" / stem)
    targets, expected = np.loadtxt(data_dir / "graphalytics" / output, "i8,f8", unpack=True)
    expected[expected >= 2**63] = math.inf
    for budget in (0, None):
        graph = client.create_graph(
            name, edges, "undir" not in stem, nodes=nodes, index_budget_bytes=budget, replace=True
        )
        assert graph.wait_indexed() == (budget is None)
        [found] = graph.matrix([source], targets, hops="bfs" in output.lower())
        np.testing.assert_allclose(found, expected, rtol=1e-14)


@pytest.mark.parametrize(
    ("file", "directed"), [("rome99.gr", True), ("USA-road-d.NY.gr.gz", False)]
)
def test_real_roads(client, name, data_dir, file, directed):
    arcs = np.loadtxt(data_dir / "roads" / file, int, comments=["c", "p"], usecols=(1, 2, 3))
    roads = client.create_graph(name, arcs, directed)
    local = nx.DiGraph()
    local.add_weighted_edges_from(arcs[np.argsort(-arcs[:, 2])].tolist())
    lengths = nx.single_source_dijkstra_path_length(local, 1000)
    far = max(lengths, key=lengths.get)
    for _ in ("by search", "by the index"):
        assert roads.matrix([1000], list(lengths))[0].tolist() == list(lengths.values())
        assert roads.distance(1000, far) == lengths[far]
        assert nx.path_weight(local, roads.path(1000, far).nodes, "weight") == lengths[far]
        assert roads.wait_indexed()
    client.drop_graph(name)
