"""The life of the index, and of graphs across restarts."""

import threading
import time
from contextlib import contextmanager

import networkx as nx
import numpy as np
import pytest

import nearwise as nw
from nearwise_server.catalog.graphs import indexer
from nearwise_server.core.parallel import check_cancelled
from nearwise_server.graphs.index import labeling
from tests.graphs.model import Model, pick, weigh
from tests.support.servers import in_process, wait_until

GRID = nx.convert_node_labels_to_integers(nx.grid_2d_graph(45, 45))
CORNER = len(GRID) - 1


@contextmanager
def started(store):
    with in_process(store) as server, nw.connect(server.address, timeout=120) as client:
        yield client


class Builds:
    """Counts the builds of a server in this process, and can hold them up."""

    def __init__(self):
        self.begun = self.running = 0
        self.allowed = threading.Event()
        self.allowed.set()

    def __call__(self, graph, budget):
        self.begun += 1
        self.running += 1
        try:
            while not self.allowed.wait(0.005):
                check_cancelled()
            return labeling.build_labels(graph, budget)
        finally:
            self.running -= 1


@pytest.fixture
def builds(monkeypatch):
    monkeypatch.setattr(indexer, "build_labels", counter := Builds())
    return counter


def answer(graph, source, target, **options):
    found = graph.distance(source, target, details=True, **options)
    return found.value, found.details.indexed


def test_an_edit_shows_at_once_and_stops_the_build(tmp_path, builds):
    with started(tmp_path) as client:
        graph = client.create_graph("g", [("a", "b", 2), ("b", "c", 2)])
        assert graph.wait_indexed()
        assert graph.info().index.memory_bytes > 0
        assert answer(graph, "a", "c") == (4, True)
        assert answer(graph, "a", "c", hops=True) == (2, False)
        graph.add_edges([("a", "b", 5)])
        assert answer(graph, "a", "c") == (4, True), "an edit that changes nothing keeps the index"
        builds.allowed.clear()
        graph.set_edges([("a", "b", 5)])
        assert answer(graph, "a", "c") == (7, False)
        wait_until(lambda: builds.begun == 2)
        assert graph.info().index.state == "building"
        graph.set_edges([("a", "b", 6)])
        wait_until(lambda: builds.begun == 3)
        assert answer(graph, "a", "c") == (8, False)
        builds.allowed.set()
        assert graph.wait_indexed()
        assert answer(graph, "a", "c") == (8, True)


def test_a_drop_and_a_shutdown_stop_the_build(tmp_path, builds):
    builds.allowed.clear()
    with started(tmp_path) as client:
        client.create_graph("dropped", [(1, 2)])
        wait_until(lambda: builds.running)
        client.drop_graph("dropped")
        wait_until(lambda: not builds.running)
        client.create_graph("kept", [(1, 2)])
        wait_until(lambda: builds.running)
    assert not builds.running


def test_a_stream_of_edits_causes_few_builds(tmp_path, builds):
    builds.allowed.clear()
    with started(tmp_path) as client:
        graph = client.create_graph("g", [("a", "b", 0)])
        wait_until(lambda: builds.running)
        time.sleep(0.6)
        # Each pause would be long enough to start the build of a graph that builds quickly.
        for weight in range(1, 7):
            graph.set_edges([("a", "b", weight)])
            assert answer(graph, "a", "b") == (weight, False)
            time.sleep(0.15)
        assert builds.begun == 1
        builds.allowed.set()
        assert graph.wait_indexed()


def test_queries_see_whole_edits_while_they_stream_in(client, name):
    graph = client.create_graph(name, [(at, at + 1, 1) for at in range(300)])

    def edit():
        for weight in range(2, 40):
            graph.set_edges([(at, at + 1, weight) for at in range(300)])

    editor, seen = threading.Thread(target=edit), [1]
    editor.start()
    while editor.is_alive() or (seen[-1] < 39 and len(seen) < 10_000):
        [row] = graph.matrix([0], range(301))
        assert row.tolist() == [row[1] * at for at in range(301)]
        assert row[1] >= seen[-1]
        seen.append(row[1])
    assert seen[-1] == 39


def test_the_index_is_cached_and_checked(tmp_path, builds, caplog):
    def restart():
        with started(tmp_path) as client:
            graph = client.graph("grid")
            assert graph.wait_indexed()
            return answer(graph, 0, CORNER), builds.begun

    with started(tmp_path) as client:
        assert client.create_graph("grid", GRID).wait_indexed()
    assert restart() == ((88, True), 1)

    [cached] = tmp_path.glob("cache/*/labels-*")
    damaged = bytearray(cached.read_bytes())
    damaged[len(damaged) * 3 // 4] ^= 1
    cached.write_bytes(damaged)
    assert restart() == ((88, True), 2)
    assert "damaged" in caplog.text

    builds.allowed.clear()
    with started(tmp_path) as client:
        client.graph("grid").add_edges([(1, CORNER)])
    builds.begun = 0
    builds.allowed.set()
    assert restart() == ((2, True), 1), "the labels of an earlier revision must not be used"
    [replacement] = tmp_path.glob("cache/*/labels-*")
    assert replacement != cached


def test_over_budget_search_answers(client, name):
    graph = client.create_graph(name, GRID, index_budget_bytes=1_000_000)
    assert not graph.wait_indexed()
    assert (graph.info().index.state, graph.info().index.memory_bytes) == ("over_budget", 0)
    assert answer(graph, 0, CORNER) == (88, False)
    graph.remove_edges(list(GRID.edges)[20:])
    assert graph.wait_indexed()


def test_a_random_graph_is_given_up_early(tmp_path, monkeypatch):
    ranks, label_core = [], labeling._label_core
    monkeypatch.setattr(labeling, "_label_core", lambda *a: ranks.append(a[2]) or label_core(*a))
    edges = np.random.default_rng(0).integers(0, 20_000, (100_000, 2))
    with started(tmp_path) as client:
        graph = client.create_graph("random", edges)
        assert not graph.wait_indexed()
        assert answer(graph, *edges[0].tolist()) == (1, False)
    assert max(ranks) <= 128


@pytest.mark.parametrize(("directed", "key"), [(False, str), (True, int)])
def test_edits_survive_restarts_and_checkpoints(tmp_path, directed, key):
    random, model = np.random.default_rng(0), Model(None, directed, exact=False)
    for known in (30, 60, 90):
        with started(tmp_path) as client:
            model.remote = client.create_graph("g", directed=directed, exist_ok=True)
            model.check_export()
            model.add([], nodes=[key(-known)])
            for edit in pick(random, [model.add, model.set, model.remove], 20):
                pairs = [tuple(map(key, pair)) for pair in random.integers(0, known, (40, 2))]
                edit(weigh(random, pairs, pick(random, ["unit", "fractions"], 1)[0]))
            time.sleep(0.7 if known == 30 else 0)  # So long a log is checkpointed after a pause.
    with started(tmp_path) as client:
        model.remote = client.graph("g")
        model.check_export()
        model.check_routes(pick(random, model.local, 5), pick(random, model.local, 9))
