"""Known answers, and real graphs."""

import math
from itertools import islice, pairwise

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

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


@pytest.mark.parametrize("file", ["rome99.gr", "USA-road-d.NY.gr.gz"])
def test_real_directed_roads_are_indexed_by_default(client, name, data_dir, file):
    arcs = np.loadtxt(data_dir / "roads" / file, int, comments=["c", "p"], usecols=(1, 2, 3))
    roads = client.create_graph(name, arcs, directed=True)
    arcs = arcs[arcs[:, 2].argsort()]
    arcs = arcs[np.unique(arcs[:, 0] << 32 | arcs[:, 1], return_index=True)[1]]
    local = csr_array((arcs[:, 2].astype(float), tuple(np.int32(arcs[:, :2].T))))

    def check():
        lengths = dijkstra(local, indices=1000)
        nodes = np.flatnonzero(lengths < np.inf)
        far = int(nodes[lengths[nodes].argmax()])
        assert np.array_equal(roads.matrix([1000], nodes)[0], lengths[nodes])
        path = roads.path(1000, far).nodes
        assert roads.distance(1000, far) == local[path[:-1], path[1:]].sum() == lengths[far]
        return path

    check()
    assert roads.wait_indexed()
    for step in islice(pairwise(check()), 0, None, 10):
        local[step] *= 9
        roads.update_edges([(*step, local[step])])
    check()
    assert roads.distance(1, 2, details=True).details.indexed
    client.drop_graph(name)
