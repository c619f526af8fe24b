"""Creating and editing graphs, and what is refused."""

import math

import numpy as np
import polars as pl
import pytest

import nearwise as nw
from nearwise._transport.steps import Upload
from nearwise.v1 import graph_service_pb2 as pb

EDGES = [("a", "b", 2.0), ("b", "c", 3.0)]


def call(client, request):
    """Sends a message as a client in another language would."""

    def steps():
        return (yield request)

    return client._driver.run(steps(), None)


def edges_of(graph):
    return sorted(graph.to_networkx().edges(data="weight"))


def plain(source, target, **weight):
    return {"source": {"text": source}, "target": {"text": target}, **weight}


@pytest.fixture
def graph(client, name):
    return client.create_graph(name, EDGES, index_budget_bytes=0)


def test_names(client, name, graph):
    with pytest.raises(nw.AlreadyExists):
        client.create_graph(name)
    with pytest.raises(nw.AlreadyExists, match="`directed`"):
        client.create_graph(name, directed=True, exist_ok=True)
    assert edges_of(client.create_graph(name, [("x", "y")], exist_ok=True)) == EDGES
    assert edges_of(client.create_graph(name, [(1, 2)], True, replace=True)) == [(1, 2, 1)]
    assert name in client.graphs()
    assert name not in client.collections()
    client.drop_graph(name)
    with pytest.raises(nw.NotFound):
        graph.distance(1, 2)


def test_an_empty_graph_and_empty_queries(client, name):
    graph = client.create_graph(name)
    assert graph.wait_indexed()
    assert len(graph.to_networkx()) == len(graph.distances([], [])) == 0
    assert len(graph.paths([], [])) == len(graph.nearest_many([])) == 0
    assert len(graph.similar_many([])) == 0
    assert graph.remove_edges([(1, 2)]) == 0
    graph.add_edges(nodes=["alone", "apart"])
    assert graph.wait_indexed()
    assert graph.matrix(["alone", "apart"]).tolist() == [[0, math.inf], [math.inf, 0]]
    assert graph.matrix(["alone"], []).shape == (1, 0)
    assert graph.path("alone", "apart").nodes == graph.nearest("alone", among=[]).ids == []


def test_counts(graph):
    assert graph.add_edges([("b", "a", 9), ("a", "b", 7), ("c", "d", 1)]) == 2
    assert graph.set_edges([("c", "b", 9), ("b", "c", 8)]) == 1
    assert graph.remove_edges([("d", "c"), ("c", "d"), ("a", "c"), ("a", "unknown")]) == 1
    assert edges_of(graph) == [("a", "b", 2), ("b", "c", 8)]
    assert graph.info().node_count == 4


def test_an_update_adds_and_reopens_nothing(graph):
    graph.remove_edges([("a", "b")])
    assert graph.update_edges([("a", "b", 1), ("c", "b", 9), ("c", "new", 1)]) == 1
    assert edges_of(graph) == [("b", "c", 9)]
    assert graph.info().node_count == 3


@pytest.mark.parametrize("directed", [False, True])
def test_a_removed_node_is_gone_until_it_is_added_again(client, name, directed):
    graph = client.create_graph(name, [*EDGES, ("b", "b", 1), ("a", "c", 9)], directed)
    assert graph.wait_indexed()
    assert graph.remove_nodes(["b", "b", "unknown"]) == 1
    assert graph.remove_nodes(["b"]) == graph.update_edges(EDGES) == 0
    assert (graph.export().nodes.tolist(), edges_of(graph)) == (["a", "c"], [("a", "c", 9)])
    assert (graph.info().node_count, graph.info().edge_count) == (2, 1)
    assert graph.distance("a", "c", details=True).details.indexed
    assert (graph.distance("a", "c"), graph.suggest("a").ids) == (9, [])
    assert len(graph.cluster(k=1, symmetrize="min").ids) == 2
    with pytest.raises(nw.NotFound, match="'b'"):
        graph.distance("a", "b")
    graph.add_edges([("b", "c", 1)])
    assert (graph.distance("b", "c"), graph.info().edge_count) == (1, 2)


@pytest.mark.parametrize("weight", [-1e-300, math.inf, -math.inf, math.nan])
@pytest.mark.parametrize("verb", ["add_edges", "set_edges", "update_edges"])
def test_a_bad_weight_stores_nothing(graph, verb, weight):
    with pytest.raises(nw.InvalidInput, match="edge 1, from 'new' to 'c', has weight"):
        getattr(graph, verb)([("a", "b", 1), ("new", "c", weight)])
    assert edges_of(graph) == EDGES
    assert graph.info().node_count == 3


def test_a_bad_weight_late_in_a_large_write(client, name):
    nodes = np.arange(400_000)
    frame = pl.DataFrame({"source": nodes, "target": nodes + 1, "weight": 399_998 - nodes})
    with pytest.raises(nw.InvalidInput, match="edge 399999, from 399999 to 400000"):
        client.create_graph(name, frame)
    assert name not in client.graphs()


@pytest.mark.parametrize(
    ("ask", "error", "message"),
    [
        (lambda g: g.distance("a", "zed"), nw.NotFound, "`targets`: node 'zed'"),
        (lambda g: g.path("zed", "a"), nw.NotFound, "`sources`: node 'zed'"),
        (lambda g: g.matrix(["a"], ["b", "zed"]), nw.NotFound, "'zed'"),
        (lambda g: g.nearest("a", among=["zed"]), nw.NotFound, "`among`: node 'zed'"),
        (lambda g: g.similar("zed"), nw.NotFound, "'zed'"),
        (lambda g: g.distance(1, 2), nw.InvalidInput, "nodes here are strings"),
        (lambda g: g.add_edges([(1, 2)]), nw.InvalidInput, "nodes here are strings"),
        (lambda g: g.nearest("a", k=-1), nw.InvalidInput, "`k`"),
        (lambda g: g.nearest("a", radius=-1), nw.InvalidInput, "`radius`"),
        (lambda g: g.nearest("a", radius=math.nan), nw.InvalidInput, "`radius`"),
        (lambda g: g.matrix(["a"] * 40_000), nw.LimitExceeded, "matrix cells"),
    ],
)
def test_refusals(graph, ask, error, message):
    with pytest.raises(error, match=message):
        ask(graph)


def test_the_plain_form_and_a_repeated_request(client, name, graph):
    edges = {"list": [plain("c", "d"), plain("d", "e", weight=0)]}
    request = pb.AddEdgesRequest(graph=name, edges=edges, request_id="once")
    first = call(client, request)
    assert graph.distance("c", "e") == 1
    graph.remove_edges([("c", "d")])
    assert call(client, request) == first
    assert graph.distance("c", "e") == math.inf


A, AB = {"strings": ["a"]}, {"strings": ["a", "b"]}


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        (pb.AddEdgesRequest(edges={"sources": AB, "targets": A}), "2 sources but 1 targets"),
        (pb.AddEdgesRequest(edges={"sources": A, "targets": A, "weights": [1, 2]}), "2 weights"),
        (pb.AddEdgesRequest(edges={"sources": A, "targets": {"integers": [1]}}), "all strings"),
        (pb.SetEdgesRequest(edges={"list": [plain("a", "b")], "sources": A}), "one form"),
        (pb.SetEdgesRequest(edges={"list": [{"source": {"text": "a"}}]}), "`target` of edge 0"),
        (pb.RemoveEdgesRequest(edges={"list": [plain("a", "b", weight=2)]}), "no weights"),
        (pb.CreateGraphRequest(index_budget_bytes=-1, replace=True), "`index_budget_bytes`"),
        (pb.DistancesRequest(sources=AB, targets=A), "2 sources but 1 targets"),
        (pb.NearestNodesRequest(sources=A, direction=9), "`direction`"),
    ],
)
def test_malformed_requests(client, name, graph, request_, message):
    request_.graph = name
    with pytest.raises(nw.InvalidInput, match=message):
        call(client, request_)
    assert edges_of(graph) == EDGES


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ([], "without a part marked `last`"),
        ([{"remove": {}, "last": True}], "one operation"),
        ([{"create": {}, "last": True}], "one operation"),
        ([{"add": {"graph": "another"}, "last": True}], "one graph"),
    ],
)
def test_a_faulty_stream_stores_nothing(client, name, graph, rest, message):
    first = {"add": {"graph": name, "edges": {"list": [plain("x", "y")]}}}
    with pytest.raises(nw.InvalidInput, match=message):
        call(client, Upload([pb.BulkWriteGraphRequest(**part) for part in [first, *rest]]))
    assert edges_of(graph) == EDGES
