"""Turns a caller's edges and nodes into a change: the final weight of each edge that differs."""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from nearwise_server.core.arrays import Floats
from nearwise_server.core.errors import InvalidInput, quote
from nearwise_server.core.hashing import ABSENT
from nearwise_server.core.keys import NO_KEYS, Keys, concatenate_keys
from nearwise_server.graphs.graph import Graph, GraphChange
from nearwise_server.graphs.structure.edges import NO_NODES, Edges, concatenate_edges


class Operation(Enum):
    ADD = auto()
    SET = auto()
    UPDATE = auto()
    REMOVE = auto()
    REMOVE_NODES = auto()


class EdgeList(NamedTuple):
    """Edges and further nodes, by the caller's keys."""

    sources: Keys
    targets: Keys
    weights: Floats
    nodes: Keys


def concatenate_lists(parts: list[EdgeList]) -> EdgeList:
    sources, targets, weights, nodes = map(list, zip(*parts, strict=True))
    return EdgeList(
        concatenate_keys(sources, "node"),
        concatenate_keys(targets, "node"),
        np.concatenate(weights),
        concatenate_keys(nodes, "node"),
    )


def check_weights(given: EdgeList, first_position: int = 0) -> None:
    valid = (given.weights >= 0) & (given.weights < np.inf)
    if not valid.all():
        at = int(valid.argmin())
        raise InvalidInput(
            f"edge {first_position + at}, from {quote(given.sources[at])} to "
            f"{quote(given.targets[at])}, has weight {given.weights[at]:g}; "
            "a weight must be finite and not negative"
        )


def plan(graph: Graph, operation: Operation, given: EdgeList) -> tuple[GraphChange, int]:
    """Returns the change that checked edges make, and the count to report."""
    if operation is Operation.REMOVE_NODES:
        return _plan_node_removal(graph, given.nodes)
    count = len(given.sources)
    keys = concatenate_keys([given.sources, given.targets, given.nodes], "node")
    if operation in (Operation.ADD, Operation.SET):
        codes, new_nodes = graph.nodes.assign(keys)
        restored = graph.removed[np.isin(graph.removed, codes)] if len(graph.removed) else NO_NODES
    else:
        codes, new_nodes, restored = graph.nodes.find(keys), NO_KEYS, NO_NODES
    sources, targets = codes[:count], codes[count : 2 * count]
    known = (sources != ABSENT) & (targets != ABSENT)
    if not graph.directed:
        sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
    weights = given.weights + 0.0  # Turns -0 into 0.
    edges = Edges(sources.view(np.uint32), targets.view(np.uint32), weights).at(known).lightest()
    stored = graph.network.forward.weights_of(edges)
    if operation in (Operation.UPDATE, Operation.REMOVE):
        edges, stored = edges.at(stored < np.inf), stored[stored < np.inf]
    if operation is Operation.REMOVE:
        edges = edges.removed()
    differs = edges.weights < stored if operation is Operation.ADD else edges.weights != stored
    return GraphChange(new_nodes, edges.at(differs), restored_nodes=restored), len(edges.sources)


def _plan_node_removal(graph: Graph, keys: Keys) -> tuple[GraphChange, int]:
    codes = graph.codes_of(keys)
    nodes = np.unique(codes[codes != ABSENT]).view(np.uint32)
    edges = graph.network.edges_touching(nodes).removed()
    return GraphChange(edges=edges, removed_nodes=nodes), len(nodes)


def combined(changes: list[GraphChange]) -> GraphChange:
    """Returns one change that has the effect of several in turn."""
    is_removed: dict[int, bool] = {}
    for change in changes:
        is_removed |= dict.fromkeys(change.restored_nodes.tolist(), False)
        is_removed |= dict.fromkeys(change.removed_nodes.tolist(), True)
    nodes = np.fromiter(is_removed, np.uint32)
    removed = np.fromiter(is_removed.values(), np.bool_)
    return GraphChange(
        concatenate_keys([change.nodes for change in changes], "node"),
        concatenate_edges([change.edges for change in changes]).latest(),
        nodes[removed],
        nodes[~removed],
    )
