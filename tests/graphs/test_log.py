"""The stored form of a graph, and the logs that are refused."""

import numpy as np
import pytest

from nearwise_server.catalog.graphs.stored_graph import GRAPH
from nearwise_server.core.errors import Damaged

SETTINGS = {"directed": False, "index_budget_bytes": 0}
NODES = {"nodes": np.array(["m", "z"], object)}


def edges(sources, targets, *weights):
    chunk = {"sources": np.uint32(sources), "targets": np.uint32(targets)}
    return chunk | ({"weights": np.float64(weights)} if weights else {})


def contents(stored):
    graph = stored.graph
    keys = graph.nodes.keys
    listed = zip(*graph.network.edges(), strict=True)
    return keys[graph.live_nodes()].tolist(), [(keys[a], keys[b], w) for a, b, w in listed]


def test_the_stored_format_and_its_checkpoint():
    log = [
        NODES,
        edges([0, 1], [1, 1]),
        {"nodes": np.array(["a", "b"], object)},
        edges([0, 1, 1], [1, 1, 2], 0.5, np.inf, 0),
    ]
    assert contents(GRAPH.restore(SETTINGS, log)) == ([*"mzab"], [("m", "z", 0.5), ("z", "a", 0)])
    log += [
        edges([0], [1], np.inf),
        {"removed_nodes": np.uint32([0, 3])},
        {"restored_nodes": np.uint32([3])},
        {"renumber": b""},
        edges([0], [2], 7),
        edges([0], [1], np.inf),
        {"removed_nodes": np.uint32([1])},
    ]
    for cut in range(len(log) + 1):
        stored = GRAPH.restore(SETTINGS, GRAPH.restore(SETTINGS, log[:cut]).checkpoint())
        assert contents(stored.advanced(log[cut:])) == (["z", "b"], [("z", "b", 7)])


@pytest.mark.parametrize(
    ("chunk", "fault"),
    [
        (edges([0], [2]), "node number 2 in `targets`"),
        (edges([0], [1], -1), "negative or NaN"),
        (edges([0], [1], np.nan), "negative or NaN"),
        (edges([0], [1], 1, 2), "lengths differ"),
        (edges([0, 0], [1]), "lengths differ"),
        (edges([1], [0]), "out of order"),
        (edges([0], [1]) | {"sources": np.int32([-1])}, "`sources` of the wrong type"),
        (edges([0], [1]) | {"weights": b"12345678"}, "`weights` of the wrong type"),
        ({"sources": np.uint32([0])}, "the fields"),
        ({}, "the fields"),
        ({"nodes": np.array(["m"], object)}, "twice"),
        ({"nodes": np.array(["q", "q"], object)}, "twice"),
        ({"nodes": np.array([5])}, "both strings and integers"),
        ({"nodes": np.array([0.5])}, "wrong type"),
        ({"nodes": np.array([["a"], ["b"]], object)}, "wrong type"),
        ({"nodes": np.array([None], object)}, "neither an integer nor text"),
        ({"nodes": np.array(["\ud800"], object)}, "neither an integer nor text"),
        ({"nodes": np.array(["x" * 5000], object)}, "longer than"),
        ({"removed_nodes": np.uint32([2])}, "node number 2"),
        ({"removed_nodes": np.uint32([1])}, "an edge to a removed node"),
    ],
)
def test_an_impossible_log_is_refused(chunk, fault):
    start = [NODES, edges([0], [1])]
    with pytest.raises(Damaged, match=fault):
        GRAPH.restore(SETTINGS, [*start, chunk])
    with pytest.raises(Damaged, match=fault):
        GRAPH.restore(SETTINGS, start).advanced([chunk])


@pytest.mark.parametrize("wrong", [{"directed": None}, {"index_budget_bytes": -1}])
def test_impossible_settings_are_refused(wrong):
    with pytest.raises(Damaged, match="settings"):
        GRAPH.restore(SETTINGS | wrong, [])
