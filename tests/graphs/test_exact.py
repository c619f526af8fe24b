"""Distances, paths and nearest nodes equal NetworkX's, with and without the index."""

import networkx as nx
import numpy as np
import pytest

from tests.graphs.model import WEIGHTS, Model, pick, weigh

DIRECTED = pytest.mark.parametrize("directed", [False, True], ids=["undirected", "directed"])


def check_all(model, random):
    nodes = list(model.local)
    for hops in (False, True):
        rows, columns = random.permutation([3, 9])
        model.check_routes(pick(random, nodes, rows), pick(random, nodes, columns), hops)
        lengths = model.lengths_from(nodes[0], hops).values()
        model.check_nearest(
            [nodes[0], *pick(random, nodes, 3)],
            k=pick(random, [None, 0, 1, 4, 1000], 1)[0],
            radius=pick(random, [None, None, *pick(random, lengths, 2)], 1)[0],
            among=pick(random, [None, None, pick(random, nodes, 12)], 1)[0],
            direction=pick(random, ["out", "in"], 1)[0],
            hops=hops,
        )


@DIRECTED
@pytest.mark.parametrize("indexed", [False, True], ids=["searched", "indexed"])
@pytest.mark.parametrize("style", WEIGHTS)
def test_random_multigraphs_under_random_edits(client, name, style, indexed, directed):
    random = np.random.default_rng([list(WEIGHTS).index(style), indexed, directed])
    numbers = random.permutation(300).tolist()
    keys = [f"{'é' * (n % 3)}{n}" for n in numbers] if indexed == directed else numbers
    budget = None if indexed else 0
    remote = client.create_graph(name, directed=directed, index_budget_bytes=budget)
    model = Model(remote, directed, exact=style != "fractions")

    def edges(count, known):
        pairs = list(zip(*(pick(random, keys[:known], count) for _ in range(2)), strict=True))
        stored = pick(random, model.local.edges(), count // 2) if model.local.edges else []
        return weigh(random, pairs + stored + pairs[:2], style)

    for known in (20, 90, 280):
        model.add(edges(known, known), nodes=keys[known : known + 2])
        for edit in pick(random, [model.add, model.set, model.remove], 6):
            edit(edges(random.integers(1, 12), known))
            model.check_routes(pick(random, model.local, 2), pick(random, model.local, 4))
        assert remote.wait_indexed() == indexed
        assert remote.distances([], [], details=True).details.indexed == indexed
        model.check_export()
        check_all(model, random)


SHAPES = {
    "grid": ("tree", lambda: nx.grid_2d_graph(18, 18)),
    "hubs": (
        "landmarks",
        lambda: nx.disjoint_union(nx.star_graph(150), nx.barabasi_albert_graph(150, 3, seed=1)),
    ),
}


@DIRECTED
@pytest.mark.parametrize("style", WEIGHTS)
@pytest.mark.parametrize("shape", SHAPES)
def test_each_way_of_building_the_index(client, name, shape, style, directed):
    random, (method, make) = np.random.default_rng(list(WEIGHTS).index(style)), SHAPES[shape]
    pairs = list(nx.convert_node_labels_to_integers(make()).edges)
    pairs += [pair[::-1] for pair in pairs if random.random() < 0.7]
    edges = weigh(random, pairs, style)
    model = Model(client.create_graph(name, edges, directed), directed, style != "fractions")
    model.local.add_weighted_edges_from(edges)
    plain = client.create_graph(f"{name}-plain", edges, directed, index_budget_bytes=0)
    assert model.remote.wait_indexed()
    assert model.remote.info().index.method == method
    nodes = list(model.local)
    model.check_routes(pick(random, nodes, 2), pick(random, nodes, 20))
    np.testing.assert_allclose(
        model.remote.matrix(nodes[::5], nodes),
        plain.matrix(nodes[::5], nodes),
        rtol=0 if model.exact else 1e-14,
    )
    for direction in ("out", "in"):
        options = {"k": 3, "among": nodes[::7], "direction": direction}
        found = model.remote.nearest_many(nodes, **options)
        assert found.details.indexed == model.exact
        assert list(map(list, found)) == list(map(list, plain.nearest_many(nodes, **options)))


def test_long_runs_of_ties_come_by_ascending_node(client, name):
    random = np.random.default_rng(0)
    model = Model(client.create_graph(name, index_budget_bytes=0), False)
    for leaves in random.permutation(3000).reshape(6, -1).tolist():
        model.add([("hub", f"{leaf:x}", 1) for leaf in leaves])
    for k in (None, 7):
        model.check_nearest(["hub", "a"], k=k, radius=2)


def test_many_single_edits_outgrow_the_pools(client, name):
    random = np.random.default_rng(0)
    model = Model(client.create_graph(name, directed=True, index_budget_bytes=0), True)
    model.add([(node, (node * 7 + 1) % 600, 1) for node in range(600)])
    for step in range(150):
        [source] = pick(random, [0, *pick(random, model.local, 1)], 1)
        edit = model.remove if step % 5 == 4 else model.set
        edit([(source, int(random.integers(600 + step)), step)])
    model.check_export()
    check_all(model, random)


def test_answers_larger_than_one_reply(client, name):
    count = 300_000
    nodes = np.arange(count)
    chain = client.create_graph(
        name, np.column_stack((nodes[:-1], nodes[1:])), index_budget_bytes=0
    )
    assert [path.nodes for path in chain.paths([0, 5], [count - 1, 3])] == [
        nodes.tolist(),
        [5, 4, 3],
    ]
    assert chain.nearest(0, radius=np.inf).ids == nodes[1:].tolist()
    assert np.array_equal(chain.matrix([0, 1], nodes), [nodes, abs(nodes - 1)])
    assert np.array_equal(chain.matrix(nodes, [0]).ravel(), nodes)
    assert np.array_equal(chain.distances(nodes[1:], nodes[:-1]), np.ones(count - 1))
    assert np.array_equal(chain.export().targets, nodes[1:])


def test_extreme_weights_are_not_narrowed(client, name):
    weights = [5e-324, 1e-300, 2**24 + 1, 1e39, 1.7e308, 1.7e308]
    chain = client.create_graph(name, [(at, at + 1, w) for at, w in enumerate(weights)])
    before = chain.matrix(range(7))
    assert chain.wait_indexed()
    assert chain.matrix(range(7)).tolist() == before.tolist()
    assert before.diagonal(1).tolist() == weights
    assert before[0, 6] == np.inf
