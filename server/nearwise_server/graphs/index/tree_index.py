"""The index of a graph with small separators, which every edit repairs."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nearwise_server.core.arrays import Bytes
from nearwise_server.graphs.index.dissection import Dissection
from nearwise_server.graphs.index.elimination_tree import Tree, build_tree, mark_shortcuts
from nearwise_server.graphs.index.errors import Outdated, OverBudget, check_size
from nearwise_server.graphs.index.labels import Labels
from nearwise_server.graphs.index.new_edges import portal_nodes, portals_of
from nearwise_server.graphs.index.pages import PagePool, Pages, PoolExhausted
from nearwise_server.graphs.index.shortcuts import REWEIGHED, SHORTCUT, TO_WEIGH, weigh_shortcuts
from nearwise_server.graphs.index.tree_labels import NeedsDoubles, label_tree
from nearwise_server.graphs.index.tree_lookups import TreeLabels
from nearwise_server.graphs.structure.edges import Edges, concatenate_edges
from nearwise_server.graphs.structure.network import Network


@dataclass(frozen=True, eq=False)
class TreeIndex:
    network: Network
    dissection: Dissection
    budget: int
    new_edges: Edges  # Those of `network` that have no shortcut in the tree.
    _labels: TreeLabels
    _shortcut_pool: PagePool
    _label_pool: PagePool
    is_stretched: bool = False  # Whether its order was made for fewer edges than its tree.

    method = "tree"

    @staticmethod
    def build(network: Network, dissection: Dissection, tree: Tree, budget: int) -> TreeIndex:
        """The network may be newer than the tree."""
        new_edges, marks = _sorted_out(tree, network.edges())
        portal_nodes(new_edges)
        number = np.float64 if network.fractional_count else np.float32
        check_size(_version_bytes(tree, len(network.sides), number), budget)
        marks[:] = TO_WEIGH
        shortcut_pool = PagePool(SHORTCUT, len(network.sides), int(tree.shortcut_starts[-1]))
        shortcuts = weigh_shortcuts(tree, network, shortcut_pool, None, marks)
        try:
            label_pool, distances = _all_labels(tree, shortcuts, number, budget)
        except NeedsDoubles:
            label_pool, distances = _all_labels(tree, shortcuts, np.float64, budget)
        labels = _with_portals(TreeLabels(tree, distances, shortcuts), network, new_edges)
        return TreeIndex(network, dissection, budget, new_edges, labels, shortcut_pool, label_pool)

    @property
    def labels(self) -> Labels:
        return Labels(of_tree=self._labels)

    @property
    def memory_bytes(self) -> int:
        """What this version takes. Pages that only older ones hold come and go."""
        tree, distances, _, portals = self._labels
        size = _version_bytes(tree, len(distances.table), distances.pool.dtype)
        return size + sum(array.nbytes for array in (*portals, *self.dissection))

    @property
    def is_worn(self) -> bool:
        """Whether a new build would answer faster."""
        return self.is_stretched or bool(len(self.new_edges.sources))

    def release_old_versions(self) -> None:
        self._shortcut_pool.release_free_pages()
        self._label_pool.release_free_pages()

    def updated(self, network: Network, edit: Edges) -> TreeIndex:
        """Returns the index of the network that an edit made of this one's."""
        try:
            return self._repaired(network, edit)
        except PoolExhausted:
            return TreeIndex.build(network, self.dissection, self._labels.tree, self.budget)

    def stretched(self, network: Network) -> TreeIndex:
        """Returns an index of a version with any number of new edges, if they are short ones."""
        dissection = self.dissection.stretched(network)
        try:
            tree = build_tree(dissection, min(2 * self.memory_bytes, self.budget))
            index = TreeIndex.build(network, dissection, tree, self.budget)
        except OverBudget as error:
            raise Outdated("too many long edges were added during the build") from error
        return replace(index, is_stretched=True)

    def _repaired(self, network: Network, edit: Edges) -> TreeIndex:
        tree, distances, shortcuts, _ = self._labels
        new_edges, marks = _sorted_out(tree, edit)
        if len(new_edges.sources):
            new_edges = concatenate_edges([self.new_edges, new_edges]).latest()
            new_edges = new_edges.at(new_edges.weights < np.inf)
            portal_nodes(new_edges)
        else:
            new_edges = self.new_edges
        shortcuts = weigh_shortcuts(tree, network, self._shortcut_pool, shortcuts, marks)
        pool = self._label_pool
        try:
            distances = label_tree(tree, shortcuts, pool, distances, marks)
        except NeedsDoubles:
            pool, distances = _all_labels(tree, shortcuts, np.float64, self.budget)
        labels = _with_portals(TreeLabels(tree, distances, shortcuts), network, new_edges)
        return replace(self, network=network, new_edges=new_edges, _labels=labels, _label_pool=pool)


def _sorted_out(tree: Tree, edges: Edges) -> tuple[Edges, Bytes]:
    """Returns the edges that have no shortcut, and marks for the rows of the others."""
    marks, is_new = np.zeros(len(tree.depths), np.uint8), np.empty(len(edges.sources), np.uint8)
    mark_shortcuts(tree, edges, TO_WEIGH, marks, is_new)
    return edges.at(is_new.view(np.bool_)), marks


def _version_bytes(tree: Tree, side_count: int, number: Any) -> int:
    labels: int = int(tree.label_starts[-1]) * np.dtype(number).itemsize
    shortcuts = int(tree.shortcut_starts[-1]) * SHORTCUT.itemsize
    return side_count * (labels + shortcuts) + sum(array.nbytes for array in tree)


def _all_labels(tree: Tree, shortcuts: Pages, number: Any, budget: int) -> tuple[PagePool, Pages]:
    side_count = len(shortcuts.table)
    check_size(_version_bytes(tree, side_count, number), budget)
    pool = PagePool(number, side_count, int(tree.label_starts[-1]))
    marks = np.full(len(tree.depths), REWEIGHED | REWEIGHED << 1, np.uint8)
    return pool, label_tree(tree, shortcuts, pool, None, marks)


def _with_portals(labels: TreeLabels, network: Network, new_edges: Edges) -> TreeLabels:
    return labels._replace(portals=portals_of(labels, network, new_edges))
