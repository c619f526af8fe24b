"""The life of the index, and of graphs across restarts."""

import logging
import threading
from contextlib import contextmanager
from types import SimpleNamespace

import networkx as nx
import numpy as np
import psutil
import pytest

import nearwise as nw
from nearwise_server.core.errors import Cancelled, LimitExceeded
from nearwise_server.core.parallel import caller_is_waiting, check_cancelled
from nearwise_server.graphs.index import build, dissection, landmark_index, pages
from nearwise_server.graphs.structure.edges import Edges
from nearwise_server.graphs.structure.network import Network
from nearwise_server.store.store import Store
from tests.graphs.model import Model, pick, weigh
from tests.support.servers import in_process, wait_until

GRID = nx.convert_node_labels_to_integers(nx.grid_2d_graph(45, 45))
CORNER = len(GRID) - 1
FRIENDS = nx.compose(nx.star_graph(range(600)), nx.path_graph(range(599, 1200)))


@contextmanager
def started(store):
    with in_process(store) as server, nw.connect(server.address, timeout=120) as client:
        yield client


class Builds:
    """Counts the builds of a server in this process, and can hold one up near its end."""

    def __init__(self, monkeypatch):
        self.begun = self.running = 0
        self.allowed = threading.Event()
        self.allowed.set()
        monkeypatch.setattr(build, "dissect", self._counted(build.dissect))
        monkeypatch.setattr(landmark_index, "_label_all", self._counted(landmark_index._label_all))

    def _counted(self, step):
        def run(*arguments):
            result = step(*arguments)
            self.begun += 1
            self.running += 1
            try:
                while not self.allowed.wait(0.005):
                    check_cancelled()
            finally:
                self.running -= 1
            return result

        return run


@pytest.fixture
def builds(monkeypatch):
    return Builds(monkeypatch)


def answer(graph, source, target, **options):
    found = graph.distance(source, target, details=True, **options)
    return found.value, found.details.indexed


def test_edits_never_leave_a_tree_index(tmp_path, builds):
    with started(tmp_path) as client:
        graph = client.create_graph("g", GRID)
        assert graph.wait_indexed()
        closed = list(GRID.edges)[500:1500]
        graph.set_edges([(0, 1, 0.5)])
        assert answer(graph, 0, CORNER) == (87.5, True)
        assert answer(graph, 0, CORNER, hops=True) == (88, False)
        graph.remove_edges(closed)
        assert answer(graph, 0, CORNER) == (np.inf, True)
        builds.allowed.clear()
        graph.add_edges([(0, -1, 1), (-1, CORNER, 100)])
        assert answer(graph, 0, CORNER) == (101, True)
        wait_until(lambda: builds.running)
        assert graph.info().index.new_edge_count == 2
        builds.allowed.set()
        wait_until(lambda: not graph.info().index.new_edge_count)
        graph.add_edges(closed)
        assert answer(graph, 0, CORNER) == (87.5, True), "the new order has room for closed edges"
        assert (graph.info().index.new_edge_count, builds.begun) == (0, 2)


@pytest.mark.parametrize("shape", [GRID, FRIENDS], ids=["tree", "landmarks"])
def test_a_build_catches_up_with_edits_that_never_pause(tmp_path, builds, shape):
    builds.allowed.clear()
    with started(tmp_path) as client:
        graph = client.create_graph("g", shape)
        wait_until(lambda: builds.running)
        assert (graph.info().index.state, answer(graph, 0, 1197)[1]) == ("building", False)
        graph.add_edges([(0, -1, 1), (-1, 1197, 1)])
        stop, weights = threading.Event(), [1.0]

        def edit():
            while not stop.is_set():
                weights.append(weights[-1] - 2**-12)
                graph.set_edges([(0, -1, weights[-1])])

        editor = threading.Thread(target=edit)
        editor.start()
        try:
            builds.allowed.set()
            assert graph.wait_indexed(60)
            count = len(weights)
            wait_until(lambda: len(weights) > count + 2)
        finally:
            stop.set()
            editor.join()
        assert answer(graph, 0, 1197) == (1 + weights[-1], True)


def test_a_build_takes_in_any_number_of_short_new_edges(tmp_path, builds):
    builds.allowed.clear()
    with started(tmp_path) as client:
        graph = client.create_graph("g", GRID)
        wait_until(lambda: builds.running)
        graph.add_edges([(node, node + 46) for node in range(900) if node % 45 < 44] + [(-1, 0)])
        builds.allowed.set()
        wait_until(lambda: not builds.running)
        builds.allowed.clear()
        assert graph.wait_indexed(30)
        assert answer(graph, -1, CORNER) == (69, True)
        wait_until(lambda: builds.running)  # A better order follows.


def test_landmarks_follow_additions_and_are_rebuilt_after_a_removal(tmp_path, builds, caplog):
    caplog.set_level(logging.INFO)
    with started(tmp_path) as client:
        graph = client.create_graph("g", FRIENDS)
        assert graph.wait_indexed()
        assert graph.info().index.method == "landmarks"
        graph.add_edges([(5, 1199)])
        assert answer(graph, 0, 1198) == (3, True)
        builds.allowed.clear()
        graph.remove_edges([(5, 1199)])
        assert answer(graph, 0, 1198) == (600, False)
        assert "cannot follow a removed edge" in caplog.text
        builds.allowed.set()
        assert graph.wait_indexed()
        assert answer(graph, 0, 1198) == (600, True)


def test_too_many_new_edges_give_the_index_up_until_the_next_build(tmp_path, builds):
    with started(tmp_path) as client:
        graph = client.create_graph("g", [(0, 1)])
        assert graph.wait_indexed()
        builds.allowed.clear()
        graph.add_edges(GRID)
        assert answer(graph, 0, CORNER) == (88, False)
        assert "new edges touch" in graph.info().index.reason
        builds.allowed.set()
        assert graph.wait_indexed()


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


def test_a_cancelled_ordering_leaves_no_process():
    network = Network(True).edited(len(GRID), Edges(*np.uint32(GRID.edges).T.copy(), np.ones(3960)))
    before, during = set(psutil.Process().children()), set()
    token = caller_is_waiting.set(lambda: during.update(psutil.Process().children()))
    try:
        with pytest.raises(Cancelled):
            dissection.dissect(network, None)
    finally:
        caller_is_waiting.reset(token)
    assert [child.is_running() for child in during - before] == [False]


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


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) * 3 // 4] ^= 1
    path.write_bytes(content)


def point_past_the_nodes(path):
    arrays = dict(np.load(path))
    arrays["hubs" if "hubs" in arrays else "highs"][7] = 2**31
    np.savez(path, **arrays)


@pytest.mark.embedded
@pytest.mark.parametrize("shape", [GRID, FRIENDS], ids=["tree", "landmarks"])
def test_the_index_is_cached_and_checked(tmp_path, builds, caplog, shape):
    def builds_at_restart(distance):
        builds.begun = 0
        with started(tmp_path) as client:
            graph = client.graph("g")
            assert graph.wait_indexed()
            assert answer(graph, 0, 1199) == (distance, True)
            return builds.begun

    distance = nx.shortest_path_length(shape, 0, 1199)
    with started(tmp_path) as client:
        assert client.create_graph("g", shape).wait_indexed()
    assert builds_at_restart(distance) == 0
    for damage in (flip_a_bit, point_past_the_nodes):
        caplog.clear()
        damage(*tmp_path.glob("cache/*/labels-*"))
        assert builds_at_restart(distance) == 1
        assert "damaged" in caplog.text
    with started(tmp_path) as client:
        client.graph("g").set_edges([(0, other, 3) for other in shape[0]])
    assert builds_at_restart(distance + 2) == (shape is FRIENDS), "an order suits any weights"


def test_over_budget_search_answers_and_the_log_says_why(tmp_path, caplog):
    with started(tmp_path) as client:
        graph = client.create_graph("g", GRID, index_budget_bytes=1_000_000)
        assert not graph.wait_indexed()
        index = graph.info().index
        assert (index.state, index.memory_bytes) == ("over_budget", 0)
        assert "MiB" in index.reason
        assert index.reason in caplog.text
        assert answer(graph, 0, CORNER) == (88, False)
        graph.remove_edges(list(GRID.edges)[20:])
        assert graph.wait_indexed()


def test_the_memory_limit_gives_an_index_up_and_the_edit_stands(tmp_path, monkeypatch, caplog):
    def refuse(size):
        raise LimitExceeded("no room")

    with started(tmp_path) as client:
        graph = client.create_graph("g", GRID)
        assert graph.wait_indexed()
        monkeypatch.setattr(pages, "budget", SimpleNamespace(require=refuse))
        graph.set_edges([(0, 1, 0.5)])
        assert answer(graph, 0, CORNER) == (87.5, False)
        assert not graph.wait_indexed()
        assert "memory limit" in caplog.text


def test_a_random_graph_is_given_up_early(tmp_path, monkeypatch):
    stops, searches = [], landmark_index.searches_from_hubs
    monkeypatch.setattr(
        landmark_index, "searches_from_hubs", lambda *a: stops.append(a[2]) or searches(*a)
    )
    edges = np.random.default_rng(0).integers(0, 20_000, (100_000, 2))
    with started(tmp_path) as client:
        graph = client.create_graph("random", edges)
        assert not graph.wait_indexed()
        assert "small separators" in graph.info().index.reason
        assert answer(graph, *edges[0].tolist()) == (1, False)
    assert max(stops) <= 128


@pytest.mark.parametrize(("directed", "key"), [(False, str), (True, int)])
def test_edits_survive_restarts_and_checkpoints(tmp_path, monkeypatch, directed, key):
    checkpoints, checkpoint = [], Store.checkpoint
    monkeypatch.setattr(Store, "checkpoint", lambda *a: checkpoints.append(checkpoint(*a)))
    random, model = np.random.default_rng(0), Model(None, directed, exact=False)
    for known in (30, 60, 90):
        with started(tmp_path) as client:
            model.remote = client.create_graph("g", directed=directed, exist_ok=True)
            model.check_export()
            model.add([], nodes=[key(-known)])
            for edit in pick(random, [model.add, model.set, model.remove], 20):
                pairs = [tuple(map(key, pair)) for pair in random.integers(0, known, (40, 2))]
                edit(weigh(random, pairs, pick(random, ["unit", "fractions"], 1)[0]))
            model.remove_nodes(pick(random, model.local, 3))
            if known == 30:
                wait_until(lambda: checkpoints)
            if known == 60:  # Removing so many nodes renumbers the rest.
                model.add([], nodes=(passing := list(map(key, range(-2000, -100)))))
                model.remove_nodes(passing)
                model.add([(key(1), passing[0], 2.5)])
    with started(tmp_path) as client:
        model.remote = client.graph("g")
        model.check_export()
        model.check_routes(pick(random, model.local, 5), pick(random, model.local, 9))
