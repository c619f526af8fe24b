"""Chooses the kind of index that suits a graph, and builds it or reads it from disk."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from nearwise_server.graphs.index import files
from nearwise_server.graphs.index.dissection import FEW_NODES, Dissection, dissect
from nearwise_server.graphs.index.elimination_tree import build_tree
from nearwise_server.graphs.index.errors import Outdated, OverBudget
from nearwise_server.graphs.index.landmark_index import LandmarkIndex
from nearwise_server.graphs.index.tree_index import TreeIndex
from nearwise_server.graphs.structure.network import Network

DistanceIndex = TreeIndex | LandmarkIndex

# A graph is taken to have no small separators if nodes of over this degree have this share of arcs.
_BUSY_DEGREE, _BUSY_SHARE = 64, 0.1


def build_index(
    latest: Callable[[], Network], budget: int, folder: Path, earlier: Dissection | None
) -> DistanceIndex:
    """Returns the index of a recent version, or raises `OverBudget` or `Outdated`.

    `earlier` is the dissection of the index that this one replaces.
    """
    network, reasons = latest(), []
    if cached := files.load_landmarks(folder, network, budget):
        return cached
    if not _is_dominated_by_hubs(network):
        try:
            return _build_tree_index(network, budget, folder, earlier)
        except OverBudget as error:
            reasons.append(f"tree labels {error}")
    try:
        index = LandmarkIndex.build(latest(), budget, latest)
    except OverBudget as error:
        raise OverBudget("; ".join([*reasons, f"landmark labels {error}"])) from None
    files.save_landmarks(folder, index)
    return index


def _is_dominated_by_hubs(network: Network) -> bool:
    nodes = np.arange(network.node_count, dtype=np.uint32)
    degrees = np.concatenate([side.bounds_of(nodes)[1] for side in network.sides])
    busy_arcs = degrees[degrees > _BUSY_DEGREE].sum()
    return bool(len(nodes) > FEW_NODES and busy_arcs > _BUSY_SHARE * degrees.sum())


def _build_tree_index(
    network: Network, budget: int, folder: Path, earlier: Dissection | None
) -> TreeIndex:
    def labelled(dissection: Dissection) -> TreeIndex:
        return TreeIndex.build(network, dissection, build_tree(dissection, budget), budget)

    if earlier is None and (earlier := files.load_dissection(folder, network, budget)):
        with suppress(Outdated, OverBudget):
            return labelled(earlier)
    index = labelled(dissect(network, earlier))
    files.save_dissection(folder, index.dissection)
    return index
