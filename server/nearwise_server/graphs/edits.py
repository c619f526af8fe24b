"""Turns a caller's edges into a change: the final weight of each edge that differs."""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from nearwise_server.core.arrays import Floats, Ints
from nearwise_server.core.errors import InvalidInput, quote
from nearwise_server.core.hashing import ABSENT
from nearwise_server.core.keys import Keys, concatenate_keys
from nearwise_server.graphs.adjacency import Edges, concatenate_edges
from nearwise_server.graphs.graph import Graph


class Operation(Enum):
    ADD = auto()
    SET = auto()
    REMOVE = auto()


class EdgeList(NamedTuple):
    """Edges and further nodes, by the caller's keys."""

    sources: Keys
    targets: Keys
    weights: Floats
    nodes: Keys


class Change(NamedTuple):
    nodes: Keys  # New nodes, which take the next codes in this order.
    edges: (
        Edges  # Distinct. If the graph is undirected, no source has a higher code than its target.
    )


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


def plan(graph: Graph, operation: Operation, given: EdgeList) -> tuple[Change, int]:
    """Returns the change that checked edges make, and the count to report."""
    count = len(given.sources)
    keys = concatenate_keys([given.sources, given.targets, given.nodes], "node")
    removing = operation is Operation.REMOVE
    codes, new_nodes = (graph.nodes.find(keys), keys[:0]) if removing else graph.nodes.assign(keys)
    sources, targets = codes[:count], codes[count : 2 * count]
    known = np.flatnonzero((sources != ABSENT) & (targets != ABSENT))
    if not graph.directed:
        sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
    weights = np.full(count, np.inf) if removing else given.weights + 0.0  # Turns -0 into 0.
    edges = _lightest(Edges(sources.view(np.uint32), targets.view(np.uint32), weights).at(known))
    stored = graph.forward.weights_of(edges)
    differs = edges.weights < stored if operation is Operation.ADD else edges.weights != stored
    changed = edges.at(np.flatnonzero(differs))
    return Change(new_nodes, changed), len(changed.sources if removing else edges.sources)


def combined(changes: list[Change]) -> Change:
    """Returns one change that has the effect of several in turn."""
    edges = concatenate_edges([change.edges for change in changes])
    order, firsts = _group(edges)
    nodes = concatenate_keys([change.nodes for change in changes], "node")
    return Change(nodes, edges.at(np.maximum.reduceat(order, firsts)))


def _lightest(edges: Edges) -> Edges:
    order, firsts = _group(edges)
    weights = np.minimum.reduceat(edges.weights[order], firsts)
    return edges.at(order[firsts])._replace(weights=weights)


def _group(edges: Edges) -> tuple[Ints, Ints]:
    """Returns an order in which parallel edges are together, and where each group starts."""
    codes = edges.pair_codes()
    order = codes.argsort()
    return order, np.flatnonzero(np.diff(codes[order], prepend=-1))
