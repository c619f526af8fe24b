"""Repaired indexes equal SciPy's Dijkstra at every step, for new readers and for old ones."""

import threading
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

import nearwise as nw
from nearwise_server.core.keys import NO_KEYS
from nearwise_server.graphs.edits import EdgeList, Operation, plan
from nearwise_server.graphs.graph import Graph
from nearwise_server.graphs.index.build import build_index
from nearwise_server.graphs.queries import Router
from tests.graphs.model import WEIGHTS
from tests.support.servers import in_process

BUDGET = 1 << 30


def streets(random, side):
    """A grid with one-way streets and gaps, some of which cut parts off."""
    pairs = np.array(nx.convert_node_labels_to_integers(nx.grid_2d_graph(side, side)).edges)
    pairs = np.vstack((pairs, pairs[:, ::-1]))
    return pairs[random.random(len(pairs)) < 0.7]


def friends(random, side):
    pairs = random.integers(0, side**2, (2 * side**2, 2))
    pairs[::4, 0] = pairs[1::4, 1] = 0
    return pairs


class Reference:
    """The edges that a graph should have, and the answers that it should give."""

    def __init__(self, directed, weights=()):
        self.directed, self.weights = directed, dict(weights)

    def key(self, source, target):
        return (source, target) if self.directed or source < target else (target, source)

    def edited(self, verb, pairs, weights):
        new = Reference(self.directed, self.weights)
        for pair, weight in sorted(zip(pairs.tolist(), weights, strict=True), key=lambda e: -e[1]):
            key = self.key(*pair)
            if verb == "remove":
                new.weights.pop(key, None)
            elif verb == "add":
                new.weights[key] = min(weight, new.weights.get(key, np.inf))
            elif verb == "set" or key in new.weights:
                new.weights[key] = weight
        return new

    def matrix(self, sources, targets):
        ends = tuple(np.int32(list(self.weights)).T)
        arcs = csr_array((np.float64(list(self.weights.values())), ends), (2000, 2000))
        return dijkstra(arcs, self.directed, sources)[:, targets]

    def check(self, sources, targets, matrix, distances, paths):
        expected = self.matrix(sources, targets)
        is_exact = all(weight % 1 == 0 for weight in self.weights.values())
        lengths = [
            sum(self.weights[self.key(*step)] for step in pairwise(path)) if path else np.inf
            for path in paths
        ]
        for found in (matrix, distances, lengths):
            np.testing.assert_allclose(np.ravel(found), expected.ravel(), 0 if is_exact else 1e-14)
        for path, *ends in zip(paths, *all_pairs(sources, targets), strict=True):
            assert not path or ([path[0], path[-1]] == ends and len(set(path)) == len(path))


def all_pairs(sources, targets):
    return sources.repeat(len(targets)), np.tile(targets, len(sources))


def random_edit(random, pairs, verbs, style):
    """Mostly of the first edges, whether open or closed, but also of new edges and nodes."""
    chosen, verb = (
        pairs[random.integers(0, len(pairs), random.integers(1, 9))],
        random.choice(verbs),
    )
    if verb == "new":
        chosen, verb = random.integers(0, pairs.max() + 9, chosen.shape), "add"
    return verb, chosen, WEIGHTS[style](random, len(chosen))


def edited(graph, verb, pairs, weights):
    given = EdgeList(*pairs.T.copy(), weights, NO_KEYS)
    return graph.edited(plan(graph, Operation[verb.upper()], given)[0])


def indexed(directed, pairs, weights, folder):
    graph = edited(Graph.empty(directed, BUDGET), "add", pairs, weights)
    graph.index.current = build_index(lambda: graph.network, BUDGET, folder, None)
    return graph, Reference(directed).edited("add", pairs, weights)


def check_version(graph, reference, random):
    router, keys, count = Router.of(graph), graph.nodes.keys, len(graph.nodes)
    assert router.labels, graph.index.reason
    sources, targets = (np.uint32([*random.integers(0, count, n), count - 1]) for n in (8, 11))
    pairs = all_pairs(sources, targets)
    paths = [
        keys[path].tolist()
        for hits in router.paths(*pairs)
        for path in np.split(hits.ids, hits.counts.cumsum()[:-1])
    ]
    matrix, distances = router.matrix(sources, targets), router.distances(*pairs)
    reference.check(keys[sources], keys[targets], matrix, distances, paths)


@pytest.mark.parametrize("directed", [False, True], ids=["undirected", "directed"])
@pytest.mark.parametrize("style", WEIGHTS)
@pytest.mark.parametrize(
    ("shape", "method", "verbs"),
    [(streets, "tree", ["set", "update", "remove", "new"]), (friends, "landmarks", ["add", "new"])],
    ids=["tree", "landmarks"],
)
def test_every_version_keeps_its_answers(tmp_path, shape, method, verbs, style, directed):
    random = np.random.default_rng([list(WEIGHTS).index(style), directed])
    pairs = shape(random, 26)
    versions = [indexed(directed, pairs, WEIGHTS[style](random, len(pairs)), tmp_path)]
    assert versions[0][0].index.current.method == method
    for step in range(10):
        edit = random_edit(random, pairs, verbs, "fractions" if step == 8 else style)
        graph, reference = versions[-1]
        if step % 3 == 0:
            edited(graph, *random_edit(random, pairs, verbs, style))  # As if its commit failed.
        versions.append((edited(graph, *edit), reference.edited(*edit)))
        check_version(*versions[-1], random)
    for version in versions[:-1:4]:
        check_version(*version, random)


def test_versions_share_their_pages_and_free_ones_are_reused(tmp_path):
    random = np.random.default_rng(0)
    pairs = streets(random, 44)
    first = graph, reference = indexed(True, pairs, np.ones(len(pairs)), tmp_path)
    tables = []
    for weight in range(2, 40):
        tables.append(graph.index.labels.of_tree.distances.table.copy())
        graph = edited(graph, "set", pairs[:1], np.float64([weight]))
    assert np.mean([(before == after).mean() for before, after in pairwise(tables)]) > 0.5
    assert np.max(tables) < 3 * tables[0].size

    held = [first]
    for weight in range(2, 10):  # More whole versions than a pool has room for.
        edit = "set", pairs, np.full(len(pairs), float(weight))
        graph, reference = edited(graph, *edit), reference.edited(*edit)
        held.append((graph, reference))
    del held[1:3]
    held[1][0].index.current.release_old_versions()
    assert (
        held[1][0].index.labels.of_tree.distances.pool
        is not graph.index.labels.of_tree.distances.pool
    )
    for version in held[::2]:
        check_version(*version, random)


@pytest.mark.parametrize(("directed", "style"), [(True, "ties and zeros"), (False, "fractions")])
def test_edits_restarts_and_concurrent_readers(tmp_path, directed, style):
    random = np.random.default_rng(directed)
    pairs = streets(random, 33)
    weights, known = WEIGHTS[style](random, len(pairs)), np.unique(pairs)
    reference, by_revision, seen = Reference(directed).edited("add", pairs, weights), {}, []
    sources, targets = random.choice(known, 3), random.choice(known, 8)

    def read(graph, stop):
        while not stop.wait(0.01):
            found = graph.matrix(sources, targets, details=True)
            seen.append((found.revision, found.value))

    for start in range(3):
        with in_process(tmp_path) as server, nw.connect(server.address, timeout=120) as client:
            columns = {"source": pairs[:, 0], "target": pairs[:, 1], "weight": weights}
            graph = client.create_graph("g", columns, directed, exist_ok=True)
            assert start == 1 or graph.wait_indexed()
            by_revision[graph.info().revision], stop = reference, threading.Event()
            readers = [threading.Thread(target=read, args=(graph, stop)) for _ in range(2)]
            for reader in readers:
                reader.start()
            try:
                for _ in range(8):
                    edit = random_edit(random, pairs, ["set", "update", "remove", "new"], style)
                    verb, chosen, new = edit
                    edges = [(*p, w) for p, w in zip(chosen.tolist(), new.tolist(), strict=True)]
                    getattr(graph, f"{verb}_edges")(chosen if verb == "remove" else edges)
                    reference, ends = reference.edited(*edit), all_pairs(sources, targets)
                    found = graph.matrix(sources, targets, details=True)
                    by_revision[found.revision] = reference
                    assert start == 1 or found.details.indexed
                    paths = [path.nodes for path in graph.paths(*ends)]
                    reference.check(sources, targets, found.value, graph.distances(*ends), paths)
            finally:
                stop.set()
                for reader in readers:
                    reader.join()
    expected = {revision: each.matrix(sources, targets) for revision, each in by_revision.items()}
    assert len({revision for revision, _ in seen}) > 3
    for revision, matrix in seen:
        np.testing.assert_allclose(matrix, expected[revision], 1e-14)
